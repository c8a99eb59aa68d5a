// Adds branches that have scales of their own, and rounds once, as irdc_round says:
//
//   y[c] = min(max((a[c] * a_gain[c] + b[c] * b_gain[c] + bias[c]) >> SHIFT, LOW), HIGH)
//
// Stream a is the low part of each port. A memory word holds the LANES triples
// {bias, b_gain, a_gain} of a beat, all signed, with each bias a word late as in irdc_requant.
// Each lane is two irdc_multiply_add in a row. If only one stream needs two DSP slices it should
// be b, since one slice cannot add to so wide a sum.
`default_nettype none

module irdc_scaled_add #(
    parameter int unsigned CHANNELS  = 8,     // after which the gains and biases repeat
    parameter int unsigned LANES     = 2,     // channels in a beat; divides CHANNELS
    parameter int unsigned A_BITS    = 6,     // of a
    parameter bit          A_SIGNED  = 0,     // whether a is two's complement
    parameter int unsigned B_BITS    = 8,     // of b
    parameter bit          B_SIGNED  = 1,     // whether b is two's complement
    parameter int unsigned GAIN_BITS = 12,    // at most 18
    parameter int unsigned BIAS_BITS = 20,    // of a bias
    parameter int unsigned SHIFT     = 10,    // fractional bits of gains and bias
    parameter bit          EVEN      = 0,     // whether ties round to even, or up
    parameter int unsigned OUT_BITS  = 8,     // of y
    parameter int          LOW       = -128,  // least y
    parameter int          HIGH      = 127,   // greatest y
    parameter bit          SCALES_BLOCK = 0,            // 1: block RAM, 0: LUTs
    parameter              SCALES_FILE  = "scales.mem"  // contents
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
  if (CHANNELS % LANES != 0) begin : g_bad_lanes
    $error("LANES must divide CHANNELS");
  end

  localparam int unsigned ABits = A_BITS + 32'(!A_SIGNED);
  localparam int unsigned BBits = B_BITS + 32'(!B_SIGNED);
  localparam int unsigned PartialBits = (ABits + GAIN_BITS > BIAS_BITS ? ABits + GAIN_BITS : BIAS_BITS) + 1;
  localparam int unsigned SumBits = (BBits + GAIN_BITS > PartialBits ? BBits + GAIN_BITS : PartialBits) + 1;
  // b's product is added to a's sum, so it starts this many stages later.
  localparam int unsigned Lag = ABits > 25 ? 2 : 1;

  logic [LANES-1:0][BIAS_BITS+2*GAIN_BITS-1:0] scales;
  logic [LANES-1:0][A_BITS-1:0] a;
  logic [LANES-1:0][B_BITS-1:0] b;
  logic [LANES-1:0][OUT_BITS-1:0] y, y_q;
  logic valid, advance;

  irdc_join u_join (.in_tvalid_i, .in_tready_o, .out_tvalid_o(valid), .out_tready_i(advance));

  irdc_constants #(
      .WIDTH($bits(scales)), .BEATS(CHANNELS / LANES), .BLOCK(SCALES_BLOCK), .FILE(SCALES_FILE)
  ) u_scales (.clk_i, .rst_ni, .valid_i(valid), .advance_i(advance), .word_o(scales));

  irdc_delay #(.WIDTH($bits(in_tdata_i)), .STEPS(2)) u_x (
      .clk_i, .rst_ni(1'b1), .step_i(advance), .in_i(in_tdata_i), .out_o({b, a})
  );

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    wire signed [GAIN_BITS-1:0] a_gain = scales[i][0+:GAIN_BITS];
    wire signed [BIAS_BITS-1:0] bias = scales[i][2*GAIN_BITS+:BIAS_BITS];
    wire signed [ABits-1:0] a_value = ABits'(a[i]);
    logic signed [GAIN_BITS-1:0] b_gain;
    logic signed [BBits-1:0] b_value;
    logic signed [PartialBits-1:0] partial;
    logic signed [SumBits-1:0] sum;

    irdc_delay #(.WIDTH(GAIN_BITS + BBits), .STEPS(Lag)) u_b (
        .clk_i, .rst_ni(1'b1), .step_i(advance),
        .in_i({scales[i][GAIN_BITS+:GAIN_BITS], BBits'(b[i])}), .out_o({b_gain, b_value})
    );
    irdc_multiply_add #(
        .VALUE_BITS(ABits), .GAIN_BITS(GAIN_BITS), .ADDEND_BITS(BIAS_BITS), .SUM_BITS(PartialBits)
    ) u_partial (.clk_i, .step_i(advance), .value_i(a_value), .gain_i(a_gain), .addend_i(bias), .sum_o(partial));
    irdc_multiply_add #(
        .VALUE_BITS(BBits), .GAIN_BITS(GAIN_BITS), .ADDEND_BITS(PartialBits), .SUM_BITS(SumBits)
    ) u_sum (.clk_i, .step_i(advance), .value_i(b_value), .gain_i(b_gain), .addend_i(partial), .sum_o(sum));
    irdc_round #(
        .IN_BITS(SumBits), .SHIFT(SHIFT), .EVEN(EVEN), .OUT_BITS(OUT_BITS), .LOW(LOW), .HIGH(HIGH)
    ) u_round (.in_i(sum), .out_o(y[i]));
  end

  always_ff @(posedge clk_i) if (advance) y_q <= y;

  irdc_pipeline #(.WIDTH(LANES * OUT_BITS), .STAGES(Lag + (BBits > 25 ? 6 : 5))) u_pipeline (
      .valid_i(valid), .advance_o(advance), .result_i(y_q), .*
  );
endmodule

`default_nettype wire
