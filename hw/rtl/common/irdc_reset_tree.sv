// Hands a reset to LEAVES parts of a design, each from a flip-flop that can be placed beside it.
//
// Every leaf of every tree follows rst_ni two cycles later, so parts that exchange streams enter
// and leave reset together if their trees have the same root. Leaves start up in reset.
`default_nettype none

module irdc_reset_tree #(
    parameter int unsigned LEAVES = 2  // parts
) (
    input  wire               clk_i,
    input  wire               rst_ni,
    output logic [LEAVES-1:0] rst_no
);
  localparam int unsigned Twigs = 16;  // leaves on a branch
  localparam int unsigned Branches = (LEAVES + Twigs - 1) / Twigs;

  // These are active high, as a slice's reset pin is.
  logic [Branches-1:0] branches;
  logic [LEAVES-1:0] leaves;

  irdc_copies #(.COPIES(Branches)) u_branches (.clk_i, .in_i(!rst_ni), .out_o(branches));

  for (genvar b = 0; b < Branches; b++) begin : g_branch
    localparam int unsigned Count = b + 1 < Branches ? Twigs : LEAVES - b * Twigs;
    irdc_copies #(.COPIES(Count)) u_leaves (.clk_i, .in_i(branches[b]), .out_o(leaves[b*Twigs+:Count]));
  end

  assign rst_no = ~leaves;
endmodule

`default_nettype wire
