// A register with too many loads, as COPIES registers that can each be placed beside their own.
// Each tool is told not to merge them. They start up as all ones.
`default_nettype none

module irdc_copies #(
    parameter int unsigned WIDTH  = 1,  // bits in a word
    parameter int unsigned COPIES = 2   // registers
) (
    input  wire                          clk_i,
    input  wire  [WIDTH-1:0]             in_i,
    output logic [COPIES-1:0][WIDTH-1:0] out_o
);
  for (genvar i = 0; i < COPIES; i++) begin : g_copy
    /* verilator lint_off PROCASSINIT */
    (* dont_touch = "true" *) logic [WIDTH-1:0] copy_q = '1;
    /* verilator lint_on PROCASSINIT */
    (* keep *) always_ff @(posedge clk_i) copy_q <= in_i;
    assign out_o[i] = copy_q;
  end
endmodule

`default_nettype wire
