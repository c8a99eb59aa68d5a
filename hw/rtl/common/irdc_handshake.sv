// The rule of every AXI channel and stream: a word on offer stays, unchanged, until it is taken.
`default_nettype none

module irdc_handshake #(
    parameter int unsigned WIDTH  = 1,  // bits in a word
    parameter bit          ASSUME = 0   // 1: a proof may rely on the rule, rather than check it
) (
    input wire             clk_i,
    input wire             rst_ni,
    input wire [WIDTH-1:0] data_i,
    input wire             valid_i,
    input wire             ready_i
);
  logic [WIDTH-1:0] data_q;
  /* verilator lint_off PROCASSINIT */
  logic stalled_q = 1'b0;  // A proof needs a known start.
  /* verilator lint_on PROCASSINIT */

  wire obeyed = !rst_ni || !stalled_q || (valid_i && data_i == data_q);

  always_ff @(posedge clk_i) begin
    data_q    <= data_i;
    stalled_q <= rst_ni && valid_i && !ready_i;
    if (ASSUME) assume (obeyed);
    else assert (obeyed);
  end
endmodule

`default_nettype wire
