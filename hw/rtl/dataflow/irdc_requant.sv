// Requantiser: y[c] = min(max((x[c] * gain[c] + bias[c]) >> SHIFT, LOW), HIGH).
//
// irdc_round says how it rounds. A memory word holds the LANES pairs {bias, gain} of a beat, both
// signed. A bias is needed a step after its gain, so it is in the next beat's word.
// Each lane is one DSP slice, or two if x takes more than 25 signed bits.
`default_nettype none

module irdc_requant #(
    parameter int unsigned CHANNELS  = 8,     // after which the gains and biases repeat
    parameter int unsigned LANES     = 2,     // channels in a beat; divides CHANNELS
    parameter int unsigned IN_BITS   = 12,    // of x, at most 32
    parameter bit          IN_SIGNED = 0,     // whether x is two's complement
    parameter int unsigned GAIN_BITS = 12,    // at most 18
    parameter int unsigned BIAS_BITS = 20,    // of a bias
    parameter int unsigned SHIFT     = 10,    // fractional bits of gain and bias
    parameter bit          EVEN      = 0,     // whether ties round to even, or up
    parameter int unsigned OUT_BITS  = 8,     // of y
    parameter int          LOW       = -128,  // least y
    parameter int          HIGH      = 127,   // greatest y
    parameter bit          SCALES_BLOCK = 0,            // 1: block RAM, 0: LUTs
    parameter              SCALES_FILE  = "scales.mem"  // contents
) (
    input  wire                           clk_i,
    input  wire                           rst_ni,
    input  wire  [LANES-1:0][IN_BITS-1:0] in_tdata_i,
    input  wire                           in_tvalid_i,
    output logic                          in_tready_o,
    output logic [LANES*OUT_BITS-1:0]     out_tdata_o,
    output logic                          out_tvalid_o,
    input  wire                           out_tready_i
);
  if (CHANNELS % LANES != 0) begin : g_bad_lanes
    $error("LANES must divide CHANNELS");
  end

  localparam int unsigned ValueBits = IN_BITS + 32'(!IN_SIGNED);
  localparam int unsigned ProductBits = ValueBits + GAIN_BITS;
  localparam int unsigned SumBits = (ProductBits > BIAS_BITS ? ProductBits : BIAS_BITS) + 1;

  logic [LANES-1:0][BIAS_BITS+GAIN_BITS-1:0] scales;
  logic [LANES-1:0][IN_BITS-1:0] x;
  logic [LANES-1:0][OUT_BITS-1:0] y, y_q;

  irdc_constants #(
      .WIDTH(LANES * (BIAS_BITS + GAIN_BITS)), .BEATS(CHANNELS / LANES),
      .BLOCK(SCALES_BLOCK), .FILE(SCALES_FILE)
  ) u_scales (.clk_i, .rst_ni, .valid_i(in_tvalid_i), .advance_i(in_tready_o), .word_o(scales));

  irdc_delay #(.WIDTH(LANES * IN_BITS), .STEPS(2)) u_x (
      .clk_i, .rst_ni(1'b1), .step_i(in_tready_o), .in_i(in_tdata_i), .out_o(x)
  );

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    wire signed [ValueBits-1:0] value = ValueBits'(x[i]);
    wire signed [GAIN_BITS-1:0] gain = scales[i][0+:GAIN_BITS];
    wire signed [BIAS_BITS-1:0] bias = scales[i][GAIN_BITS+:BIAS_BITS];
    logic signed [SumBits-1:0] sum;

    irdc_multiply_add #(
        .VALUE_BITS(ValueBits), .GAIN_BITS(GAIN_BITS), .ADDEND_BITS(BIAS_BITS), .SUM_BITS(SumBits)
    ) u_sum (.clk_i, .step_i(in_tready_o), .value_i(value), .gain_i(gain), .addend_i(bias), .sum_o(sum));
    irdc_round #(
        .IN_BITS(SumBits), .SHIFT(SHIFT), .EVEN(EVEN), .OUT_BITS(OUT_BITS), .LOW(LOW), .HIGH(HIGH)
    ) u_round (.in_i(sum), .out_o(y[i]));
  end

  always_ff @(posedge clk_i) if (in_tready_o) y_q <= y;

  irdc_pipeline #(.WIDTH(LANES * OUT_BITS), .STAGES(ValueBits > 25 ? 6 : 5)) u_pipeline (
      .valid_i(in_tvalid_i), .advance_o(in_tready_o), .result_i(y_q), .*
  );
endmodule

`default_nettype wire
