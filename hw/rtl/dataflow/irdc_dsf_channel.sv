// The channel factor of irdc_dsf, which leaves as the frame's last pixel arrives. Never stalls.
//
//   m[c] = narrow(sum of u[c] over the frame, MEAN_SHIFT)
//   a[c] = narrow(LEFT * m[c-1] + CENTRE * m[c] + RIGHT * m[c+1], SHIFT), with m = 0 beyond the ends
`default_nettype none

module irdc_dsf_channel #(
    parameter int unsigned PIXELS     = 4,  // in a frame
    parameter int unsigned BEATS      = 4,  // in a pixel
    parameter int unsigned LANES      = 2,  // channels in a beat
    parameter int unsigned MEAN_SHIFT = 2,  // see above
    parameter int          LEFT       = 3,  // a signed byte
    parameter int          CENTRE     = 5,  // likewise
    parameter int          RIGHT      = 7,  // likewise
    parameter int unsigned SHIFT      = 4,  // see above
    parameter bit          BLOCK      = 0   // 1: block RAM, 0: LUTs
) (
    input  wire                   clk_i,
    input  wire                   rst_ni,
    input  wire  [LANES-1:0][7:0] u_i,
    input  wire                   valid_i,
    input  wire                   last_beat_i,  // of its pixel
    output logic [LANES-1:0][7:0] a_o,
    output logic                  valid_o
);
  localparam int unsigned SumBits = 8 + $clog2(PIXELS);
  localparam int Taps[3] = '{LEFT, CENTRE, RIGHT};

  logic [LANES-1:0][SumBits-1:0] u, held, sum, sum_q;
  logic [LANES-1:0][7:0] mean, mean_q;
  logic [7:0] left_q;
  logic last_pixel, first_q, mean_valid, mean_last, last_q;

  irdc_extend #(.LANES(LANES), .IN_BITS(8), .OUT_BITS(SumBits)) u_wide (.in_i(u_i), .out_o(u));
  irdc_counter #(.COUNT(PIXELS)) u_pixel (
      .clk_i, .rst_ni, .step_i(valid_i && last_beat_i), .value_o(), .last_o(last_pixel)
  );
  irdc_line #(.WIDTH(LANES * SumBits), .STEPS(BEATS - 1), .BLOCK(BLOCK)) u_sums (
      .clk_i, .rst_ni, .step_i(valid_i), .in_i(sum_q), .out_o(held)
  );
  irdc_delay #(.WIDTH(2), .STEPS(3)) u_mean (
      .clk_i, .rst_ni, .step_i(1'b1),
      .in_i({valid_i && last_pixel, last_beat_i}), .out_o({mean_valid, mean_last})
  );

  // A beat waits in mean_q for its right-hand neighbour, unless it is the last.
  logic waiting_q;
  wire [LANES+1:0][7:0] row = {last_q ? 8'd0 : mean[0], mean_q, left_q};
  wire leaves = waiting_q && (last_q || mean_valid);

  always_ff @(posedge clk_i) begin
    if (valid_i) sum_q <= sum;
    if (mean_valid) begin
      mean_q <= mean;
      left_q <= last_q ? '0 : mean_q[LANES-1];
    end
    if (!rst_ni) begin
      first_q   <= 1'b1;
      last_q    <= 1'b1;
      waiting_q <= 1'b0;
    end else begin
      if (valid_i && last_beat_i) first_q <= last_pixel;
      if (mean_valid) last_q <= mean_last;
      waiting_q <= mean_valid || (waiting_q && !leaves);
    end
  end

  logic [LANES+1:0][7:0] row_q;
  always_ff @(posedge clk_i) row_q <= row;

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    logic signed [15:0] products[3];
    logic signed [15:0] centre_q;
    logic signed [16:0] sides_q;
    logic signed [17:0] total_q;

    assign sum[i] = (first_q ? '0 : held[i]) + u[i];

    for (genvar t = 0; t < 3; t++) begin : g_tap
      irdc_multiply u_product (
          .clk_i, .step_i(1'b1), .a_i(row_q[i+t]), .b_i(8'(Taps[t])), .product_o(products[t])
      );
    end

    always_ff @(posedge clk_i) begin
      centre_q <= products[1];
      sides_q  <= 17'(products[0]) + 17'(products[2]);
      total_q  <= 18'(sides_q) + 18'(centre_q);
    end

    irdc_narrow #(.BITS(SumBits), .SHIFT(MEAN_SHIFT)) u_mean (
        .clk_i, .step_i(1'b1), .in_i(sum_q[i]), .out_o(mean[i])
    );
    irdc_narrow #(.BITS(18), .SHIFT(SHIFT)) u_factor (.clk_i, .step_i(1'b1), .in_i(total_q), .out_o(a_o[i]));
  end

  irdc_delay #(.STEPS(7)) u_valid (.clk_i, .rst_ni, .step_i(1'b1), .in_i(leaves), .out_o(valid_o));
endmodule

`default_nettype wire
