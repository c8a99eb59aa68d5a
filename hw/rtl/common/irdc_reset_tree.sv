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

  // The registers are active high, as a slice's reset pin is. Each tool is told not to merge them.
  /* verilator lint_off PROCASSINIT */
  for (genvar b = 0; b * Twigs < LEAVES; b++) begin : g_branch
    (* dont_touch = "true" *) logic branch_q = 1'b1;
    (* keep *) always_ff @(posedge clk_i) branch_q <= !rst_ni;

    for (genvar i = b * Twigs; i < (b + 1) * Twigs && i < LEAVES; i++) begin : g_leaf
      (* dont_touch = "true" *) logic leaf_q = 1'b1;
      (* keep *) always_ff @(posedge clk_i) leaf_q <= branch_q;
      assign rst_no[i] = !leaf_q;
    end
  end
  /* verilator lint_on PROCASSINIT */
endmodule

`default_nettype wire
