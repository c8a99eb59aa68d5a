// The sign activation: y[c] = x[c] >= threshold[c].
//
// A memory word holds the LANES thresholds of a beat, each IN_BITS + 1 bits and signed if x is.
`default_nettype none

module irdc_threshold #(
    parameter int unsigned CHANNELS  = 8,  // in a pixel
    parameter int unsigned LANES     = 2,  // channels in a beat; divides CHANNELS
    parameter int unsigned IN_BITS   = 6,  // of x
    parameter bit          IN_SIGNED = 0,  // whether x is two's complement
    parameter bit          THRESHOLDS_BLOCK = 0,                 // 1: block RAM, 0: LUTs
    parameter              THRESHOLDS_FILE  = "thresholds.mem"   // contents
) (
    input  wire                           clk_i,
    input  wire                           rst_ni,
    input  wire  [LANES-1:0][IN_BITS-1:0] in_tdata_i,
    input  wire                           in_tvalid_i,
    output logic                          in_tready_o,
    output logic [LANES-1:0]              out_tdata_o,
    output logic                          out_tvalid_o,
    input  wire                           out_tready_i
);
  if (CHANNELS % LANES != 0) begin : g_bad_lanes
    $error("LANES must divide CHANNELS");
  end

  logic [LANES-1:0][IN_BITS:0] thresholds;
  logic [LANES-1:0][IN_BITS-1:0] x;
  logic [LANES-1:0] y_q;

  irdc_constants #(
      .WIDTH(LANES * (IN_BITS + 1)), .BEATS(CHANNELS / LANES),
      .BLOCK(THRESHOLDS_BLOCK), .FILE(THRESHOLDS_FILE)
  ) u_thresholds (.clk_i, .rst_ni, .valid_i(in_tvalid_i), .advance_i(in_tready_o), .word_o(thresholds));

  irdc_delay #(.WIDTH(LANES * IN_BITS), .STEPS(2)) u_x (
      .clk_i, .rst_ni(1'b1), .step_i(in_tready_o), .in_i(in_tdata_i), .out_o(x)
  );

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    wire signed [IN_BITS+1:0] value = {{2{IN_SIGNED && x[i][IN_BITS-1]}}, x[i]};
    wire signed [IN_BITS+1:0] limit = {IN_SIGNED && thresholds[i][IN_BITS], thresholds[i]};
    always_ff @(posedge clk_i) if (in_tready_o) y_q[i] <= value >= limit;
  end

  irdc_pipeline #(.WIDTH(LANES), .STAGES(3)) u_pipeline (
      .valid_i(in_tvalid_i), .advance_o(in_tready_o), .result_i(y_q), .*
  );
endmodule

`default_nettype wire
