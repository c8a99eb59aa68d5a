// Where a shortcut joins: y = min(max(a + b, LOW), HIGH). Stream a is the low part of each port.
`default_nettype none

module irdc_add #(
    parameter int unsigned LANES    = 2,   // channels in a beat
    parameter int unsigned A_BITS   = 6,   // of a
    parameter bit          A_SIGNED = 0,   // whether a is two's complement
    parameter int unsigned B_BITS   = 8,   // of b
    parameter bit          B_SIGNED = 1,   // whether b is two's complement
    parameter int unsigned OUT_BITS = 6,   // of y
    parameter int          LOW      = 0,   // least y
    parameter int          HIGH     = 63   // greatest y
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
  localparam int unsigned SumBits = (A_BITS > B_BITS ? A_BITS : B_BITS) + 2;

  logic [LANES-1:0][A_BITS-1:0] a_q;
  logic [LANES-1:0][B_BITS-1:0] b_q;
  logic [LANES-1:0][OUT_BITS-1:0] y;
  logic valid, advance;

  irdc_join u_join (.in_tvalid_i, .in_tready_o, .out_tvalid_o(valid), .out_tready_i(advance));

  always_ff @(posedge clk_i) if (advance) {b_q, a_q} <= in_tdata_i;

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    wire signed [A_BITS:0] a = {A_SIGNED && a_q[i][A_BITS-1], a_q[i]};
    wire signed [B_BITS:0] b = {B_SIGNED && b_q[i][B_BITS-1], b_q[i]};
    logic signed [SumBits-1:0] sum_q;

    always_ff @(posedge clk_i) if (advance) sum_q <= SumBits'(a) + SumBits'(b);

    irdc_saturate #(.IN_BITS(SumBits), .OUT_BITS(OUT_BITS), .LOW(LOW), .HIGH(HIGH)) u_saturate (
        .in_i(sum_q), .out_o(y[i])
    );
  end

  irdc_pipeline #(.WIDTH(LANES * OUT_BITS), .STAGES(2)) u_pipeline (
      .valid_i(valid), .advance_o(advance), .result_i(y), .*
  );
endmodule

`default_nettype wire
