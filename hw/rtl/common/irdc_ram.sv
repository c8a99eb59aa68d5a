// Simple dual-port RAM, in the form that Vivado and Yosys infer.
//
// A word passes through LATENCY registers, which move when re_i is high. Block RAM has one of its
// own, and needs a second: either here, or as the very next thing that rdata_o meets.
// Reading an address in the cycle that writes it gives an undefined word.
// Block RAM gets a depth that is a power of two, so that both tools use the same amount.
`default_nettype none

module irdc_ram
  import irdc_memory_shape_pkg::*;
#(
    parameter int unsigned WIDTH   = 8,   // bits in a word
    parameter int unsigned DEPTH   = 32,  // words
    parameter bit          BLOCK   = 0,   // 1: block RAM, 0: LUTs
    parameter bit          ULTRA   = 0,   // 1: UltraRAM instead of either
    parameter int unsigned LATENCY = 1,   // 1 or 2, or in LUTs also 0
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
  logic [WIDTH-1:0] word;

  if (ULTRA) begin : g_ultra
    (* ram_style = "ultra", no_rw_check *) logic [WIDTH-1:0] mem[2**AW];
    always_ff @(posedge clk_i) if (we_i) mem[waddr_i] <= wdata_i;
    always_ff @(posedge clk_i) if (re_i) word <= mem[raddr_i];
  end else if (BLOCK) begin : g_block
    localparam int unsigned Column = block_column(WIDTH, AW);
    for (genvar low = 0; low < WIDTH; low += Column) begin : g_column
      localparam int unsigned Bits = low + Column < WIDTH ? Column : WIDTH - low;
      (* ram_style = "block", no_rw_check *) logic [Bits-1:0] mem[2**AW];
      always_ff @(posedge clk_i) if (we_i) mem[waddr_i] <= wdata_i[low+:Bits];
      always_ff @(posedge clk_i) if (re_i) word[low+:Bits] <= mem[raddr_i];
    end
  end else begin : g_lut
    (* ram_style = "distributed" *) logic [WIDTH-1:0] mem[DEPTH];
    always_ff @(posedge clk_i) if (we_i) mem[waddr_i] <= wdata_i;
    assign word = mem[raddr_i];
  end

  irdc_read_registers #(.WIDTH(WIDTH), .BLOCK(BLOCK || ULTRA), .LATENCY(LATENCY)) u_read (
      .clk_i, .step_i(re_i), .in_i(word), .out_o(rdata_o)
  );
endmodule

`default_nettype wire
