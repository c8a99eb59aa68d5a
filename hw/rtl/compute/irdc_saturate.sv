// out_o = min(max(in_i, LOW), HIGH)
`default_nettype none

module irdc_saturate #(
    parameter int unsigned IN_BITS  = 16,    // of a signed number
    parameter int unsigned OUT_BITS = 8,     // enough for LOW and HIGH
    parameter int          LOW      = -128,  // least result
    parameter int          HIGH     = 127    // greatest result
) (
    input  wire signed [IN_BITS-1:0]  in_i,
    output logic       [OUT_BITS-1:0] out_o
);
  localparam bit Signed = LOW < 0;
  localparam int unsigned Magnitude = OUT_BITS - 32'(Signed);
  localparam int unsigned Bits = (IN_BITS > OUT_BITS ? IN_BITS : OUT_BITS) + 1;
  localparam bit FullRange = HIGH == 2 ** Magnitude - 1 && LOW == (Signed ? -HIGH - 1 : 0);

  wire signed [Bits-1:0] value = Bits'(in_i);
  wire negative = value[Bits-1];
  logic below, above;

  if (FullRange) begin : g_top_bits
    assign below = negative && !(Signed && &value[Bits-1:Magnitude]);
    assign above = !negative && |value[Bits-1:Magnitude];
  end else begin : g_compare
    // Only the lowest bits go through a carry chain. The others just say whether they matter.
    wire signed [OUT_BITS:0] low_bits = value[OUT_BITS:0];
    wire is_small = &value[Bits-1:OUT_BITS] || ~|value[Bits-1:OUT_BITS];
    assign below = is_small ? low_bits < (OUT_BITS + 1)'(LOW) : negative;
    assign above = is_small ? low_bits > (OUT_BITS + 1)'(HIGH) : !negative;
  end

  assign out_o = below ? OUT_BITS'(LOW) : above ? OUT_BITS'(HIGH) : value[OUT_BITS-1:0];
endmodule

`default_nettype wire
