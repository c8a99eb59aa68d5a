// out_o = min(max(in_i >> SHIFT, LOW), HIGH).
//
// The shift rounds down; the half that rounds to nearest is already in in_i. A shift that drops
// only zeros was then a tie, which EVEN rounds to even.
`default_nettype none

module irdc_round #(
    parameter int unsigned IN_BITS  = 24,    // of a signed number
    parameter int unsigned SHIFT    = 10,    // its fractional bits
    parameter bit          EVEN     = 0,     // whether ties round to even, or up
    parameter int unsigned OUT_BITS = 8,     // enough for LOW and HIGH
    parameter int          LOW      = -128,  // least result
    parameter int          HIGH     = 127    // greatest result
) (
    input  wire signed [IN_BITS-1:0]  in_i,
    output logic       [OUT_BITS-1:0] out_o
);
  wire tie = EVEN && (in_i & ~({IN_BITS{1'b1}} << SHIFT)) == '0;
  wire signed [IN_BITS-1:0] shifted = in_i >>> SHIFT;

  logic [OUT_BITS-1:0] plain, even;

  // A tie takes long to find, and changes the lowest bit at most. So it only picks that bit.
  irdc_saturate #(.IN_BITS(IN_BITS), .OUT_BITS(OUT_BITS), .LOW(LOW), .HIGH(HIGH)) u_plain (
      .in_i(shifted), .out_o(plain)
  );
  irdc_saturate #(.IN_BITS(IN_BITS), .OUT_BITS(OUT_BITS), .LOW(LOW), .HIGH(HIGH)) u_even (
      .in_i({shifted[IN_BITS-1:1], 1'b0}), .out_o(even)
  );

  assign out_o = plain & ~OUT_BITS'(tie && (even & OUT_BITS'(1)) == '0);
endmodule

`default_nettype wire
