// One DSP slice: sum_o += (a_i + d_i) * b_i, four cycles later.
// With clear_i, which comes two cycles after the operands, their product starts the sum.
`default_nettype none

module irdc_looped_mac
  import irdc_looped_pkg::*;
(
    input  wire                          clk_i,
    input  wire  signed [FactorBits-1:0] a_i,
    input  wire  signed [8:0]            d_i,
    input  wire  signed [8:0]            b_i,
    input  wire                          clear_i,
    output logic signed [ArrayBits:0]    sum_o
);
  logic signed [FactorBits-1:0] a_q;
  logic signed [FactorBits:0] joined_q;
  logic signed [8:0] d_q, early_q, b_q;
  (* use_dsp = "yes" *) logic signed [FactorBits+9:0] product_q;
  logic clear_q;

  wire signed [ArrayBits:0] kept = clear_q ? '0 : sum_o;

  always_ff @(posedge clk_i) begin
    a_q       <= a_i;
    d_q       <= d_i;
    early_q   <= b_i;
    joined_q  <= $bits(joined_q)'(a_q) + $bits(joined_q)'(d_q);
    b_q       <= early_q;
    product_q <= joined_q * b_q;
    clear_q   <= clear_i;
    sum_o     <= kept + $bits(sum_o)'(product_q);
  end
endmodule

`default_nettype wire
