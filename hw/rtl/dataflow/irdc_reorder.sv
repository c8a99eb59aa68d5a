// Stores a block of beats, and then sends them in whatever order address_i asks for.
//
// There are two banks, so one block arrives while the one before it is read. Whoever drives
// address_i and last_i moves them on at each step_o.
`default_nettype none

module irdc_reorder #(
    parameter int unsigned WIDTH       = 8,  // bits in a beat
    parameter int unsigned BEATS       = 4,  // in a block
    parameter bit          BANKS_BLOCK = 0,  // 1: block RAM, 0: LUTs
    localparam int unsigned AW = BEATS > 1 ? $clog2(BEATS) : 1
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire  [WIDTH-1:0] in_tdata_i,
    input  wire              in_tvalid_i,
    output logic             in_tready_o,
    output logic [WIDTH-1:0] out_tdata_o,
    output logic             out_tvalid_o,
    input  wire              out_tready_i,
    input  wire  [AW-1:0]    address_i,  // the beat of the block to send next
    input  wire              last_i,     // and it is the last that this block gives
    output logic             step_o      // it is read now
);
  localparam int unsigned RamBits = $clog2(2 * BEATS);
  localparam int unsigned Latency = BANKS_BLOCK ? 2 : 1;

  logic [1:0] full_q;
  logic [AW-1:0] written;
  logic [WIDTH-1:0] word;
  logic write_bank_q, read_bank_q, last_written, advance;

  wire write = in_tvalid_i && in_tready_o;

  assign in_tready_o = !full_q[write_bank_q];
  assign step_o      = full_q[read_bank_q] && advance;

  irdc_counter #(.COUNT(BEATS)) u_written (
      .clk_i, .rst_ni, .step_i(write), .value_o(written), .last_o(last_written)
  );

  always_ff @(posedge clk_i) begin
    if (write && last_written) {full_q[write_bank_q], write_bank_q} <= {1'b1, !write_bank_q};
    if (step_o && last_i) {full_q[read_bank_q], read_bank_q} <= {1'b0, !read_bank_q};
    if (!rst_ni) {full_q, write_bank_q, read_bank_q} <= '0;
  end

  irdc_ram #(.WIDTH(WIDTH), .DEPTH(2 * BEATS), .BLOCK(BANKS_BLOCK), .LATENCY(Latency)) u_banks (
      .clk_i,
      .we_i(write), .waddr_i(RamBits'({written, write_bank_q})), .wdata_i(in_tdata_i),
      .re_i(advance), .raddr_i(RamBits'({address_i, read_bank_q})), .rdata_o(word)
  );
  irdc_pipeline #(.WIDTH(WIDTH), .STAGES(Latency)) u_pipeline (
      .valid_i(full_q[read_bank_q]), .advance_o(advance), .result_i(word), .*
  );
endmodule

`default_nettype wire
