// Picks channels: beat j of an output pixel is beat order[j] of the input pixel.
`default_nettype none

module irdc_channel_gather #(
    parameter int unsigned WIDTH       = 8,  // bits in a beat
    parameter int unsigned IN_BEATS    = 4,  // in an input pixel
    parameter int unsigned OUT_BEATS   = 3,  // in an output pixel
    parameter bit          BANKS_BLOCK = 0,  // 1: block RAM, 0: LUTs
    parameter bit          ORDER_BLOCK = 0,  // likewise
    parameter              ORDER_FILE  = "order.mem"  // a word for each output beat
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire  [WIDTH-1:0] in_tdata_i,
    input  wire              in_tvalid_i,
    output logic             in_tready_o,
    output logic [WIDTH-1:0] out_tdata_o,
    output logic             out_tvalid_o,
    input  wire              out_tready_i
);
  localparam int unsigned AW = IN_BEATS > 1 ? $clog2(IN_BEATS) : 1;

  logic [AW-1:0] address;
  logic step, last, primed, ready;

  // The order is read two beats ahead, so after a reset the input waits for the first to arrive.
  irdc_delay #(.STEPS(2)) u_primed (.clk_i, .rst_ni, .step_i(1'b1), .in_i(1'b1), .out_o(primed));
  irdc_constants #(.WIDTH(AW), .BEATS(OUT_BEATS), .BLOCK(ORDER_BLOCK), .FILE(ORDER_FILE)) u_order (
      .clk_i, .rst_ni, .valid_i(1'b1), .advance_i(step || !primed), .word_o(address)
  );
  irdc_counter #(.COUNT(OUT_BEATS)) u_beat (.clk_i, .rst_ni, .step_i(step), .value_o(), .last_o(last));
  irdc_reorder #(.WIDTH(WIDTH), .BEATS(IN_BEATS), .BANKS_BLOCK(BANKS_BLOCK)) u_reorder (
      .in_tvalid_i(in_tvalid_i && primed), .in_tready_o(ready),
      .address_i(address), .last_i(last), .step_o(step), .*
  );

  assign in_tready_o = ready && primed;
endmodule

`default_nettype wire
