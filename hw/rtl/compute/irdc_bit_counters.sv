// A row of N counters. Counter n counts the ones among bits_i[0..INPUTS-1][n].
//
// A full adder (INPUTS = 3) is one LUT. A 7:3 counter is two LUTs and half a carry cell:
//   the first LUT gives the parity of bits 0 to 4, and that parity plus bit 5;
//   the second gives the two carries that adding bits 0 to 4 leaves;
//   the carry chain adds these up with bit 6.
// No synthesiser finds that mapping, so it is written in primitives. The equations beside them are
// the same function, and let a simulator handle a machine word of counters at once.
`default_nettype none

module irdc_bit_counters #(
    parameter int unsigned N      = 1,  // counters
    parameter int unsigned INPUTS = 7,  // of each: 3 or 7
    localparam int unsigned Outputs = INPUTS == 3 ? 2 : 3
) (
    input  wire [INPUTS-1:0][N-1:0]  bits_i,
    output wire [Outputs-1:0][N-1:0] count_o
);
  if (INPUTS != 3 && INPUTS != 7) begin : g_bad_inputs
    $error("INPUTS must be 3 or 7");
  end

`ifdef SYNTHESIS
  // The truth tables of a LUT's own inputs. O5 reads the lower half of INIT, and O6 with I5 tied
  // high reads the upper half.
  localparam logic [31:0] I0 = 32'hAAAAAAAA, I1 = 32'hCCCCCCCC, I2 = 32'hF0F0F0F0;
  localparam logic [31:0] I3 = 32'hFF00FF00, I4 = 32'hFFFF0000;
  localparam logic [31:0] Sum3 = I0 ^ I1 ^ I2, Carry3 = I0 & I1 | I2 & (I0 | I1);
  localparam logic [31:0] Sum5 = Sum3 ^ I3 ^ I4, Carry5 = I3 & I4 | Sum3 & (I3 | I4);

  for (genvar n = 0; n < N; n++) begin : g_cell
    if (INPUTS == 3) begin : g_three
      LUT6_2 #(.INIT({Sum3, Carry3})) u_add (
          .I0(bits_i[0][n]), .I1(bits_i[1][n]), .I2(bits_i[2][n]), .I3(1'b0), .I4(1'b0), .I5(1'b1),
          .O6(count_o[0][n]), .O5(count_o[1][n])
      );
    end else begin : g_seven
      wire [1:0] differ, operand;
      wire [3:0] sum, carry;
      LUT6_2 #(.INIT({~Sum5, Sum5})) u_ones (
          .I0(bits_i[0][n]), .I1(bits_i[1][n]), .I2(bits_i[2][n]), .I3(bits_i[3][n]),
          .I4(bits_i[4][n]), .I5(bits_i[5][n]), .O6(differ[0]), .O5(operand[0])
      );
      LUT6_2 #(.INIT({Carry3 ^ Carry5, Carry3})) u_twos (
          .I0(bits_i[0][n]), .I1(bits_i[1][n]), .I2(bits_i[2][n]), .I3(bits_i[3][n]),
          .I4(bits_i[4][n]), .I5(1'b1), .O6(differ[1]), .O5(operand[1])
      );
      CARRY4 u_chain (
          .CI(1'b0), .CYINIT(bits_i[6][n]), .S({2'b00, differ}), .DI({2'b00, operand}),
          .O(sum), .CO(carry)
      );
      assign {count_o[2][n], count_o[1][n], count_o[0][n]} = {carry[1], sum[1:0]};
    end
  end
`else
  wire [N-1:0] sum3 = bits_i[0] ^ bits_i[1] ^ bits_i[2];
  wire [N-1:0] carry3 = bits_i[0] & bits_i[1] | bits_i[2] & (bits_i[0] | bits_i[1]);

  if (INPUTS == 3) begin : g_three
    assign count_o = {carry3, sum3};
  end else begin : g_seven
    wire [N-1:0] sum5 = sum3 ^ bits_i[3] ^ bits_i[4];
    wire [N-1:0] carry5 = bits_i[3] & bits_i[4] | sum3 & (bits_i[3] | bits_i[4]);
    wire [N-1:0] carry7 = bits_i[5] & bits_i[6] | sum5 & (bits_i[5] | bits_i[6]);
    assign count_o = {
      carry3 & carry5 | carry7 & (carry3 | carry5),
      carry3 ^ carry5 ^ carry7,
      sum5 ^ bits_i[5] ^ bits_i[6]
    };
  end
`endif
endmodule

`default_nettype wire
