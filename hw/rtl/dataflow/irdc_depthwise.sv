// Depthwise product: y[c] = sum over t of x[t][c] * weight[t][c], for a pixel of TAPS taps.
//
// A memory word holds the signed weights of a beat. Each product has a DSP slice, unless x is a bit.
`default_nettype none

module irdc_depthwise #(
    parameter int unsigned TAPS        = 9,   // in an input pixel
    parameter int unsigned BEATS       = 4,   // in a tap, and in an output pixel
    parameter int unsigned LANES       = 2,   // channels in a beat
    parameter int unsigned BEAT_TAPS   = 1,   // taps in an input beat; see irdc_reduce
    parameter int unsigned IN_BITS     = 4,   // of x, at most 24
    parameter bit          IN_SIGNED   = 0,   // whether x is two's complement
    parameter int unsigned WEIGHT_BITS = 4,   // at most 18
    parameter int unsigned OUT_BITS    = 12,  // of y, which is two's complement
    parameter bit          HELD_BLOCK    = 0,             // 1: block RAM, 0: LUTs
    parameter bit          WEIGHTS_BLOCK = 0,             // likewise
    parameter              WEIGHTS_FILE  = "weights.mem"  // contents
) (
    input  wire                                     clk_i,
    input  wire                                     rst_ni,
    input  wire  [BEAT_TAPS*LANES-1:0][IN_BITS-1:0] in_tdata_i,
    input  wire                                     in_tvalid_i,
    output logic                                    in_tready_o,
    output logic [LANES*OUT_BITS-1:0]               out_tdata_o,
    output logic                                    out_tvalid_o,
    input  wire                                     out_tready_i
);
  localparam int unsigned Terms = BEAT_TAPS * LANES;
  localparam int unsigned ValueBits = IN_BITS + 32'(!IN_SIGNED);
  localparam bit Multiplies = IN_BITS > 1 || IN_SIGNED;

  logic [Terms-1:0][WEIGHT_BITS-1:0] weights;
  logic [Terms-1:0][IN_BITS-1:0] x;
  logic [Terms-1:0][OUT_BITS-1:0] terms;
  logic terms_valid;

  irdc_constants #(
      .WIDTH(Terms * WEIGHT_BITS), .BEATS(TAPS / BEAT_TAPS * BEATS), .BLOCK(WEIGHTS_BLOCK), .FILE(WEIGHTS_FILE)
  ) u_weights (.clk_i, .rst_ni, .valid_i(in_tvalid_i), .advance_i(in_tready_o), .word_o(weights));

  irdc_delay #(.WIDTH(Terms * IN_BITS), .STEPS(2)) u_x (
      .clk_i, .rst_ni(1'b1), .step_i(in_tready_o), .in_i(in_tdata_i), .out_o(x)
  );
  irdc_delay #(.STEPS(Multiplies ? 5 : 3)) u_valid (
      .clk_i, .rst_ni, .step_i(in_tready_o), .in_i(in_tvalid_i), .out_o(terms_valid)
  );

  for (genvar i = 0; i < Terms; i++) begin : g_term
    if (Multiplies) begin : g_dsp
      logic signed [ValueBits-1:0] value_q;
      logic signed [WEIGHT_BITS-1:0] weight_q;
      logic signed [ValueBits+WEIGHT_BITS-1:0] product;

      always_ff @(posedge clk_i) if (in_tready_o) {value_q, weight_q} <= {ValueBits'(x[i]), weights[i]};

      irdc_multiply #(.A_BITS(ValueBits), .B_BITS(WEIGHT_BITS)) u_product (
          .clk_i, .step_i(in_tready_o), .a_i(value_q), .b_i(weight_q), .product_o(product)
      );
      irdc_extend #(.IN_BITS(ValueBits + WEIGHT_BITS), .OUT_BITS(OUT_BITS)) u_term (
          .in_i(product), .out_o(terms[i])
      );
    end else begin : g_bit
      logic [WEIGHT_BITS-1:0] term_q;
      always_ff @(posedge clk_i) if (in_tready_o) term_q <= x[i][0] ? weights[i] : '0;
      irdc_extend #(.IN_BITS(WEIGHT_BITS), .OUT_BITS(OUT_BITS)) u_term (.in_i(term_q), .out_o(terms[i]));
    end
  end

  irdc_reduce #(
      .RULE(2), .LANES(LANES), .BITS(OUT_BITS), .SIGNED(1),
      .STRIDE(BEATS), .LENGTH(TAPS), .SIZE(TAPS), .BEAT_TAPS(BEAT_TAPS), .HELD_BLOCK(HELD_BLOCK)
  ) u_sum (.in_tdata_i(terms), .in_tvalid_i(terms_valid), .*);
endmodule

`default_nettype wire
