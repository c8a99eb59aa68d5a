// Concatenation: each output pixel is the channels of stream a, then those of stream b.
// Stream a is the low part of each port.
`default_nettype none

module irdc_concat #(
    parameter int unsigned LANES    = 2,  // channels in a beat
    parameter int unsigned A_BEATS  = 2,  // in a pixel of a
    parameter int unsigned A_BITS   = 6,  // of a value of a
    parameter bit          A_SIGNED = 0,  // whether a is two's complement
    parameter int unsigned B_BEATS  = 3,  // in a pixel of b
    parameter int unsigned B_BITS   = 8,  // of a value of b
    parameter bit          B_SIGNED = 1,  // whether b is two's complement
    parameter int unsigned OUT_BITS = 8   // enough for both
) (
    input  wire                              clk_i,
    input  wire                              rst_ni,
    input  wire  [LANES*(A_BITS+B_BITS)-1:0] in_tdata_i,
    input  wire  [1:0]                       in_tvalid_i,
    output logic [1:0]                       in_tready_o,
    output logic [LANES*OUT_BITS-1:0]        out_tdata_o,
    output logic                             out_tvalid_o,
    input  wire                              out_tready_i
);
  logic [LANES*OUT_BITS-1:0] a, b;
  logic [$clog2(A_BEATS+B_BEATS)-1:0] beat;
  logic advance, last, from_b_q;

  wire valid = in_tvalid_i[from_b_q];
  wire step = valid && advance;

  assign in_tready_o = {advance && from_b_q, advance && !from_b_q};

  irdc_counter #(.COUNT(A_BEATS + B_BEATS)) u_beat (
      .clk_i, .rst_ni, .step_i(step), .value_o(beat), .last_o(last)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (step && last)) from_b_q <= 1'b0;
    else if (step && 32'(beat) == A_BEATS - 1) from_b_q <= 1'b1;
  end

  irdc_extend #(.LANES(LANES), .IN_BITS(A_BITS), .SIGNED(A_SIGNED), .OUT_BITS(OUT_BITS)) u_a (
      .in_i(in_tdata_i[0+:LANES*A_BITS]), .out_o(a)
  );
  irdc_extend #(.LANES(LANES), .IN_BITS(B_BITS), .SIGNED(B_SIGNED), .OUT_BITS(OUT_BITS)) u_b (
      .in_i(in_tdata_i[LANES*A_BITS+:LANES*B_BITS]), .out_o(b)
  );
  irdc_pipeline #(.WIDTH(LANES * OUT_BITS), .STAGES(0)) u_pipeline (
      .valid_i(valid), .advance_o(advance), .result_i(from_b_q ? b : a), .*
  );
endmodule

`default_nettype wire
