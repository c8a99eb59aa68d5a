// out_o is in_i as it was STEPS steps ago. Tie rst_ni high for data that needs no reset.
`default_nettype none

module irdc_delay #(
    parameter int unsigned WIDTH = 1,  // bits in a word
    parameter int unsigned STEPS = 1   // registers; 0 is a wire
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire              step_i,
    input  wire  [WIDTH-1:0] in_i,
    output logic [WIDTH-1:0] out_o
);
  if (STEPS == 0) begin : g_wire
    wire unused = &{clk_i, rst_ni, step_i};
    assign out_o = in_i;
  end else begin : g_shift
    logic [STEPS-1:0][WIDTH-1:0] stages_q;
    always_ff @(posedge clk_i) begin
      if (!rst_ni) stages_q <= '0;
      else if (step_i) stages_q <= (STEPS * WIDTH)'({stages_q, in_i});
    end
    assign out_o = stages_q[STEPS-1];
  end
endmodule

`default_nettype wire
