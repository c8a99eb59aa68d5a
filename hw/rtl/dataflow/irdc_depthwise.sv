// Depthwise product: y[c] = sum over t of x[t][c] * weight[t][c], for a pixel of TAPS taps.
//
// A memory word holds the LANES signed weights of a beat. A lane is a DSP slice, unless x is a bit.
`default_nettype none

module irdc_depthwise #(
    parameter int unsigned TAPS        = 9,   // in an input pixel
    parameter int unsigned BEATS       = 4,   // in a tap, and in an output pixel
    parameter int unsigned LANES       = 2,   // channels in a beat
    parameter int unsigned IN_BITS     = 4,   // of x, at most 24
    parameter bit          IN_SIGNED   = 0,   // whether x is two's complement
    parameter int unsigned WEIGHT_BITS = 4,   // at most 18
    parameter int unsigned OUT_BITS    = 12,  // of y, which is two's complement
    parameter bit          HELD_BLOCK    = 0,             // 1: block RAM, 0: LUTs
    parameter bit          WEIGHTS_BLOCK = 0,             // likewise
    parameter              WEIGHTS_FILE  = "weights.mem"  // contents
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
  localparam int unsigned ValueBits = IN_BITS + 32'(!IN_SIGNED);

  logic [LANES-1:0][WEIGHT_BITS-1:0] weights;
  logic [LANES-1:0][IN_BITS-1:0] x;
  logic [LANES-1:0][OUT_BITS-1:0] terms;
  logic terms_valid;

  irdc_constants #(
      .WIDTH(LANES * WEIGHT_BITS), .BEATS(TAPS * BEATS), .BLOCK(WEIGHTS_BLOCK), .FILE(WEIGHTS_FILE)
  ) u_weights (.clk_i, .rst_ni, .valid_i(in_tvalid_i), .advance_i(in_tready_o), .word_o(weights));

  irdc_delay #(.WIDTH(LANES * IN_BITS), .STEPS(2)) u_x (
      .clk_i, .rst_ni(1'b1), .step_i(in_tready_o), .in_i(in_tdata_i), .out_o(x)
  );
  irdc_delay #(.STEPS(3)) u_valid (
      .clk_i, .rst_ni, .step_i(in_tready_o), .in_i(in_tvalid_i), .out_o(terms_valid)
  );

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    wire signed [WEIGHT_BITS-1:0] weight = weights[i];

    if (IN_BITS == 1 && !IN_SIGNED) begin : g_bit
      logic signed [WEIGHT_BITS-1:0] product_q;
      always_ff @(posedge clk_i) if (in_tready_o) product_q <= x[i][0] ? weight : '0;
      irdc_extend #(.IN_BITS(WEIGHT_BITS), .OUT_BITS(OUT_BITS)) u_term (.in_i(product_q), .out_o(terms[i]));
    end else begin : g_dsp
      wire signed [ValueBits-1:0] value = ValueBits'(x[i]);
      (* use_dsp = "yes" *) logic signed [ValueBits+WEIGHT_BITS-1:0] product_q;
      always_ff @(posedge clk_i) if (in_tready_o) product_q <= value * weight;
      irdc_extend #(.IN_BITS(ValueBits + WEIGHT_BITS), .OUT_BITS(OUT_BITS)) u_term (
          .in_i(product_q), .out_o(terms[i])
      );
    end
  end

  irdc_reduce #(
      .RULE(2), .LANES(LANES), .BITS(OUT_BITS), .SIGNED(1),
      .STRIDE(BEATS), .LENGTH(TAPS), .SIZE(TAPS), .HELD_BLOCK(HELD_BLOCK)
  ) u_sum (.in_tdata_i(terms), .in_tvalid_i(terms_valid), .*);
endmodule

`default_nettype wire
