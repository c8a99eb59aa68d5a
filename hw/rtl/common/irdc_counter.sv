// Counts 0, 1, ..., COUNT - 1, 0, ... on each step_i. Nested loops chain counters on last_o.
`default_nettype none

module irdc_counter #(
    parameter int unsigned COUNT = 4,  // steps in a round
    localparam int unsigned W = COUNT > 1 ? $clog2(COUNT) : 1
) (
    input  wire          clk_i,
    input  wire          rst_ni,
    input  wire          step_i,
    output logic [W-1:0] value_o,
    output logic         last_o    // value_o is COUNT - 1
);
  if (COUNT == 1) begin : g_constant
    wire unused = &{clk_i, rst_ni, step_i};
    assign value_o = '0;
    assign last_o  = 1'b1;
  end else begin : g_count
    localparam bit Wraps = COUNT == 2 ** W;
    always_ff @(posedge clk_i) begin
      if (!rst_ni || (!Wraps && step_i && last_o)) begin
        value_o <= '0;
        last_o  <= 1'b0;
      end else if (step_i) begin
        value_o <= value_o + 1'b1;
        last_o  <= value_o == W'(COUNT - 2);
      end
    end
  end
endmodule

`default_nettype wire
