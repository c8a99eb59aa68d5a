// Read-only memory with a registered read, filled from a file of one hexadecimal word a line.
// In block RAM the depth, and so the file, is filled out to a power of two.
`default_nettype none

module irdc_rom #(
    parameter int unsigned WIDTH = 8,         // bits in a word
    parameter int unsigned DEPTH = 32,        // words
    parameter bit          BLOCK = 0,         // 1: block RAM, 0: LUTs
    parameter              FILE  = "rom.mem", // contents
    localparam int unsigned AW = DEPTH > 1 ? $clog2(DEPTH) : 1
) (
    input  wire              clk_i,
    input  wire              re_i,
    input  wire  [AW-1:0]    raddr_i,
    output logic [WIDTH-1:0] rdata_o
);
  if (BLOCK) begin : g_block
    (* rom_style = "block" *) logic [WIDTH-1:0] mem[2**AW];
    initial $readmemh(FILE, mem);
    always_ff @(posedge clk_i) if (re_i) rdata_o <= mem[raddr_i];
`ifdef __slang__
  end else if (DEPTH > 32) begin : g_yosys_lut
    // Vivado stores 64 bits of ROM in a LUT. Yosys takes up to four LUTs for them unless they are
    // RAM, so it is shown a write port that never writes.
    (* ram_style = "distributed" *) logic [WIDTH-1:0] mem[DEPTH];
    wire never;
    LUT6 #(.INIT('0)) u_never (.I0(1'b0), .I1(1'b0), .I2(1'b0), .I3(1'b0), .I4(1'b0), .I5(1'b0), .O(never));
    initial $readmemh(FILE, mem);
    always @(posedge clk_i) if (never) mem[raddr_i] <= '0;
    always_ff @(posedge clk_i) if (re_i) rdata_o <= mem[raddr_i];
`endif
  end else begin : g_lut
    // rom_block is how Yosys is told the same.
    (* rom_block = "logic", rom_style = "distributed" *) logic [WIDTH-1:0] mem[DEPTH];
    initial $readmemh(FILE, mem);
    always_ff @(posedge clk_i) if (re_i) rdata_o <= mem[raddr_i];
  end
endmodule

`default_nettype wire
