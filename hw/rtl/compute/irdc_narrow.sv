// out_o = in_i / 2**SHIFT, rounded half up and saturated to a signed byte, two steps later.
`default_nettype none

module irdc_narrow #(
    parameter int unsigned BITS  = 16,  // of a signed number
    parameter int unsigned SHIFT = 4    // less than 31
) (
    input  wire                   clk_i,
    input  wire                   step_i,
    input  wire signed [BITS-1:0] in_i,
    output logic       [7:0]      out_o
);
  localparam int unsigned Bits = (BITS > SHIFT ? BITS : SHIFT) + 1;

  logic signed [Bits-1:0] rounded_q;
  logic [7:0] saturated;

  irdc_saturate #(.IN_BITS(Bits)) u_saturate (.in_i(rounded_q), .out_o(saturated));

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      rounded_q <= (Bits'(in_i) + $signed(Bits'(2 ** SHIFT / 2))) >>> SHIFT;
      out_o     <= saturated;
    end
  end
endmodule

`default_nettype wire
