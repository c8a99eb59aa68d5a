// Read-only memory, filled from files of one hexadecimal word a line. It is read as irdc_ram is.
//
// FILE holds the lowest column that irdc_memory_shape_pkg gives, and that is usually the whole word.
// The column that starts at bit n is in the file <n>_<FILE>, with bits counted from FIRST.
// Such a name is formed inside $readmemh, as in FINN, since Vivado refuses parameters of type string.
// In block RAM the depth, and so each file, is filled out to a power of two.
`default_nettype none

module irdc_rom
  import irdc_memory_shape_pkg::*;
#(
    parameter int unsigned WIDTH   = 8,          // bits in a word
    parameter int unsigned DEPTH   = 32,         // words
    parameter bit          BLOCK   = 0,          // 1: block RAM, 0: LUTs
    parameter              FILE    = "rom.mem",  // contents
    parameter int unsigned FIRST   = 0,          // for ROMs that share a FILE: the bits in those before
    parameter int unsigned LATENCY = 1,          // see irdc_ram
    parameter bit          EARLY   = 0,          // 1: raddr_i comes a cycle early, and each column registers it
    localparam int unsigned AW = DEPTH > 1 ? $clog2(DEPTH) : 1
) (
    input  wire              clk_i,
    input  wire              re_i,
    input  wire  [AW-1:0]    raddr_i,
    output logic [WIDTH-1:0] rdata_o
);
  localparam int unsigned Column = BLOCK ? block_column(WIDTH, AW) : lut_column(DEPTH);

  logic [WIDTH-1:0] word;

  for (genvar low = 0; low < WIDTH; low += Column) begin : g_column
    localparam int unsigned Bits = low + Column < WIDTH ? Column : WIDTH - low;
    localparam int unsigned Start = FIRST + low;

    logic [AW-1:0] address;

    if (EARLY) begin : g_early
      irdc_copies #(.WIDTH(AW), .COPIES(1)) u_address (.clk_i, .in_i(raddr_i), .out_o(address));
    end else begin : g_on_time
      assign address = raddr_i;
    end

    if (BLOCK) begin : g_block
      (* rom_style = "block" *) logic [Bits-1:0] mem[2**AW];
      if (Start == 0) begin : g_first
        initial $readmemh(FILE, mem);
      end else begin : g_later
        initial $readmemh($sformatf("%0d_%s", Start, FILE), mem);
      end
      always_ff @(posedge clk_i) if (re_i) word[low+:Bits] <= mem[address];
`ifdef __slang__
    end else if (DEPTH > 32) begin : g_yosys_lut
      // Vivado stores 64 bits of ROM in a LUT. Yosys takes up to four LUTs for them unless they are
      // RAM, so it is shown a write port that never writes.
      (* ram_style = "distributed" *) logic [Bits-1:0] mem[DEPTH];
      wire never;
      LUT6 #(.INIT('0)) u_never (.I0(1'b0), .I1(1'b0), .I2(1'b0), .I3(1'b0), .I4(1'b0), .I5(1'b0), .O(never));
      if (Start == 0) begin : g_first
        initial $readmemh(FILE, mem);
      end else begin : g_later
        initial $readmemh($sformatf("%0d_%s", Start, FILE), mem);
      end
      always @(posedge clk_i) if (never) mem[address] <= '0;
      assign word[low+:Bits] = mem[address];
`endif
    end else begin : g_lut
      // rom_block is how Yosys is told the same.
      (* rom_block = "logic", rom_style = "distributed" *) logic [Bits-1:0] mem[DEPTH];
      if (Start == 0) begin : g_first
        initial $readmemh(FILE, mem);
      end else begin : g_later
        initial $readmemh($sformatf("%0d_%s", Start, FILE), mem);
      end
      assign word[low+:Bits] = mem[address];
    end
  end

  irdc_read_registers #(.WIDTH(WIDTH), .BLOCK(BLOCK), .LATENCY(LATENCY)) u_read (
      .clk_i, .step_i(re_i), .in_i(word), .out_o(rdata_o)
  );
endmodule

`default_nettype wire
