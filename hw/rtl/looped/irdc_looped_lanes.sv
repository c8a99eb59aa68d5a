// The XNOR lanes of one row. counts_o[f] is the number of lanes in which the pixel agrees with
// filter f, and the last count is the pixel's zeros. They come LaneCycles after the pixel.
//
// As irdc_xnor_popcount has them, the weights come a cycle after the pixel, and their last third
// holds parities. A simulator counts whole words, and only while enable_i says that it matters.
`default_nettype none

module irdc_looped_lanes
  import irdc_looped_pkg::*;
(
    input  wire                 clk_i,
    input  wire                 enable_i,
    input  wire  [Lanes-1:0]    pixel_i,
    input  wire  [Lanes-1:0]    weights_i[Block],
    output logic [Block:0][7:0] counts_o
);
`ifdef SYNTHESIS
  logic [Lanes-1:0][Block:0] weights;
  wire unused = enable_i;

  for (genvar i = 0; i < Lanes; i++) begin : g_lane
    for (genvar f = 0; f < Block; f++) begin : g_filter
      assign weights[i][f] = weights_i[f][i];
    end
    assign weights[i][Block] = 1'b0;
  end

  irdc_xnor_popcount #(.SIMD(Lanes), .PE(Block + 1)) u_popcount (
      .clk_i, .rst_ni(1'b1), .activations_i(pixel_i), .weights_i(weights), .tag_i(1'b0),
      .count_o(counts_o), .tag_o()
  );
`else
  localparam int unsigned Third = Lanes / 3;

  logic [Lanes-1:0] pixel_q;
  logic [Block:0][7:0] counts_q[LaneCycles-1];

  function automatic logic [7:0] agreeing(logic [Lanes-1:0] pixel, logic [Lanes-1:0] stored);
    logic [Third-1:0] parity = stored[0+:Third] ^ stored[Third+:Third];
    return 8'($countones(pixel ~^ stored ^ Lanes'({parity, (2 * Third)'(0)})));
  endfunction

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      pixel_q <= pixel_i;
      for (int k = LaneCycles - 2; k > 0; k--) counts_q[k] <= counts_q[k-1];
      for (int f = 0; f < Block; f++) counts_q[0][f] <= agreeing(pixel_q, weights_i[f]);
      counts_q[0][Block] <= 8'($countones(~pixel_q));
    end
  end

  assign counts_o = counts_q[LaneCycles-2];
`endif
endmodule

`default_nettype wire
