// The spatial factor of irdc_dsf, one for each pixel. Never stalls.
//
//   p = narrow(sum over c of kernel[c] * u[c], SHIFT)
`default_nettype none

module irdc_dsf_spatial #(
    parameter int unsigned BEATS = 4,            // in a pixel
    parameter int unsigned LANES = 2,            // channels in a beat
    parameter int unsigned SHIFT = 4,            // see above
    parameter bit          BLOCK = 0,            // 1: block RAM, 0: LUTs
    parameter              FILE  = "kernel.mem"  // LANES signed bytes a word
) (
    input  wire                   clk_i,
    input  wire                   rst_ni,
    input  wire  [LANES-1:0][7:0] u_i,
    input  wire                   valid_i,
    input  wire                   last_beat_i,  // of its pixel
    output logic [7:0]            p_o,
    output logic                  valid_o
);
  localparam int unsigned Levels = $clog2(LANES);
  localparam int unsigned Leaves = 2 ** Levels;

  typedef logic signed [15+$clog2(BEATS*LANES):0] sum_t;

  logic [LANES-1:0][7:0] kernel, u;
  sum_t tree[1:2*Leaves-1];  // node n adds nodes 2n and 2n + 1
  sum_t running_q, total_q;
  logic valid, last;

  irdc_constants #(.WIDTH(LANES * 8), .BEATS(BEATS), .BLOCK(BLOCK), .FILE(FILE)) u_kernel (
      .clk_i, .rst_ni, .valid_i, .advance_i(1'b1), .word_o(kernel)
  );
  irdc_delay #(.WIDTH(LANES * 8), .STEPS(2)) u_u (.clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(u_i), .out_o(u));
  irdc_delay #(.WIDTH(2), .STEPS(4 + Levels)) u_flags (
      .clk_i, .rst_ni, .step_i(1'b1), .in_i({valid_i, last_beat_i}), .out_o({valid, last})
  );

  for (genvar n = 1; n < 2 * Leaves; n++) begin : g_node
    if (n < Leaves) begin : g_sum
      sum_t sum_q;
      always_ff @(posedge clk_i) sum_q <= tree[2*n] + tree[2*n+1];
      assign tree[n] = sum_q;
    end else if (n < Leaves + LANES) begin : g_product
      logic signed [15:0] product;
      irdc_multiply u_product (
          .clk_i, .step_i(1'b1), .a_i(kernel[n-Leaves]), .b_i(u[n-Leaves]), .product_o(product)
      );
      irdc_extend #(.IN_BITS(16), .OUT_BITS($bits(sum_t))) u_wide (.in_i(product), .out_o(tree[n]));
    end else begin : g_empty
      assign tree[n] = '0;
    end
  end

  always_ff @(posedge clk_i) begin
    total_q <= running_q + tree[1];
    if (!rst_ni || (valid && last)) running_q <= '0;
    else if (valid) running_q <= running_q + tree[1];
  end

  irdc_narrow #(.BITS($bits(sum_t)), .SHIFT(SHIFT)) u_factor (.clk_i, .step_i(1'b1), .in_i(total_q), .out_o(p_o));
  irdc_delay #(.STEPS(3)) u_valid (.clk_i, .rst_ni, .step_i(1'b1), .in_i(valid && last), .out_o(valid_o));
endmodule

`default_nettype wire
