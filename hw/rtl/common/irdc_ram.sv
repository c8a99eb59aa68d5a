// Simple dual-port RAM with a registered read, in the form that Vivado and Yosys infer.
//
// rdata_o holds the word at raddr_i one cycle after re_i, and keeps it until the next read.
// Reading an address in the cycle that writes it gives an undefined word.
// Block RAM gets a depth that is a power of two, so that both tools use the same amount.
`default_nettype none

module irdc_ram #(
    parameter int unsigned WIDTH = 8,   // bits in a word
    parameter int unsigned DEPTH = 32,  // words
    parameter bit          BLOCK = 0,   // 1: block RAM, 0: LUTs
    parameter bit          ULTRA = 0,   // 1: UltraRAM instead of either
    localparam int unsigned AW = DEPTH > 1 ? $clog2(DEPTH) : 1
) (
    input  wire              clk_i,
    input  wire              we_i,
    input  wire  [AW-1:0]    waddr_i,
    input  wire  [WIDTH-1:0] wdata_i,
    input  wire              re_i,
    input  wire  [AW-1:0]    raddr_i,
    output logic [WIDTH-1:0] rdata_o
);
  if (ULTRA) begin : g_ultra
    (* ram_style = "ultra", no_rw_check *) logic [WIDTH-1:0] mem[2**AW];
    always_ff @(posedge clk_i) if (we_i) mem[waddr_i] <= wdata_i;
    always_ff @(posedge clk_i) if (re_i) rdata_o <= mem[raddr_i];
  end else if (BLOCK) begin : g_block
    (* ram_style = "block", no_rw_check *) logic [WIDTH-1:0] mem[2**AW];
    always_ff @(posedge clk_i) if (we_i) mem[waddr_i] <= wdata_i;
    always_ff @(posedge clk_i) if (re_i) rdata_o <= mem[raddr_i];
  end else begin : g_lut
    (* ram_style = "distributed" *) logic [WIDTH-1:0] mem[DEPTH];
    always_ff @(posedge clk_i) if (we_i) mem[waddr_i] <= wdata_i;
    always_ff @(posedge clk_i) if (re_i) rdata_o <= mem[raddr_i];
  end
endmodule

`default_nettype wire
