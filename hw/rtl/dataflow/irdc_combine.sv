// Combines two beats, lane by lane. With alone_i, b_i does not count and the result is a_i.
//
// RULE 0 keeps the greater. RULE 1 keeps the signed value of greater magnitude, the positive one
// in a tie. RULE 2 adds them, modulo 2**BITS.
`default_nettype none

module irdc_combine #(
    parameter int unsigned RULE   = 0,  // as above
    parameter int unsigned LANES  = 2,  // channels in a beat
    parameter int unsigned BITS   = 6,  // of a value
    parameter bit          SIGNED = 0   // whether values are two's complement
) (
    input  wire  [LANES-1:0][BITS-1:0] a_i,
    input  wire  [LANES-1:0][BITS-1:0] b_i,
    input  wire                        alone_i,
    output logic [LANES-1:0][BITS-1:0] result_o
);
  if (RULE > 2 || (RULE == 1 && !SIGNED)) begin : g_bad_rule
    $error("RULE must be 0, 2, or for signed values 1");
  end

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    if (RULE == 2) begin : g_sum
      assign result_o[i] = a_i[i] + (alone_i ? '0 : b_i[i]);
    end else begin : g_choose
      wire signed [BITS:0] a = {SIGNED && a_i[i][BITS-1], a_i[i]};
      wire signed [BITS:0] b = {SIGNED && b_i[i][BITS-1], b_i[i]};
      // Of two values whose sum is negative, the lesser has the greater magnitude.
      wire lesser_wins = RULE == 1 && a + b < 0;
      assign result_o[i] = alone_i || (a > b) != lesser_wins ? a_i[i] : b_i[i];
    end
  end
endmodule

`default_nettype wire
