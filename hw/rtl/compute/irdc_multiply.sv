// product_o = a_i * b_i, two steps later, which fills a DSP slice's M and P registers.
`default_nettype none

module irdc_multiply #(
    parameter int unsigned A_BITS       = 8,               // at most 25
    parameter int unsigned B_BITS       = 8,               // at most 18
    parameter int unsigned PRODUCT_BITS = A_BITS + B_BITS  // enough for every product
) (
    input  wire                            clk_i,
    input  wire                            step_i,
    input  wire  signed [A_BITS-1:0]       a_i,
    input  wire  signed [B_BITS-1:0]       b_i,
    output logic signed [PRODUCT_BITS-1:0] product_o
);
  (* use_dsp = "yes" *) logic signed [PRODUCT_BITS-1:0] m_q, p_q;

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      m_q <= a_i * b_i;
      p_q <= m_q;
    end
  end

  assign product_o = p_q;
endmodule

`default_nettype wire
