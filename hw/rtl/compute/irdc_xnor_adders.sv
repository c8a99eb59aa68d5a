// A row of N full adders. Adder n counts the k for which a_i[k][n] equals w_i[k][n].
//
// With PARITY, w_i[2] holds the parity of the three weights instead of the third.
// Each output is one LUT. Left to itself, a synthesiser takes three for the pair.
`default_nettype none

module irdc_xnor_adders #(
    parameter int unsigned N      = 1,  // adders
    parameter bit          PARITY = 0   // see above
) (
    input  wire [2:0][N-1:0] a_i,
    input  wire [2:0][N-1:0] w_i,
    output wire [N-1:0]      sum_o,
    output wire [N-1:0]      carry_o
);
`ifdef SYNTHESIS
  // The truth tables of a LUT's own inputs.
  localparam logic [63:0] A0 = {32{2'b10}}, A1 = {16{4'hC}}, A2 = {8{8'hF0}};
  localparam logic [63:0] W0 = {4{16'hFF00}}, W1 = {2{32'hFFFF0000}}, W2 = 64'hFFFFFFFF00000000;
  localparam logic [63:0] X = A0 ~^ W0, Y = A1 ~^ W1, Z = A2 ~^ (PARITY ? W0 ^ W1 ^ W2 : W2);

  for (genvar n = 0; n < N; n++) begin : g_cell
    LUT6 #(.INIT(X ^ Y ^ Z)) u_sum (
        .I0(a_i[0][n]), .I1(a_i[1][n]), .I2(a_i[2][n]),
        .I3(w_i[0][n]), .I4(w_i[1][n]), .I5(w_i[2][n]), .O(sum_o[n])
    );
    LUT6 #(.INIT(X & Y | Z & (X | Y))) u_carry (
        .I0(a_i[0][n]), .I1(a_i[1][n]), .I2(a_i[2][n]),
        .I3(w_i[0][n]), .I4(w_i[1][n]), .I5(w_i[2][n]), .O(carry_o[n])
    );
  end
`else
  wire [N-1:0] x = a_i[0] ~^ w_i[0];
  wire [N-1:0] y = a_i[1] ~^ w_i[1];
  wire [N-1:0] z = a_i[2] ~^ (PARITY ? w_i[0] ^ w_i[1] ^ w_i[2] : w_i[2]);

  assign sum_o   = x ^ y ^ z;
  assign carry_o = x & y | z & (x | y);
`endif
endmodule

`default_nettype wire
