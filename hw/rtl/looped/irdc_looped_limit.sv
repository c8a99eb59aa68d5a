// The end of a requantiser, for a block: y = clip(total >> shift, low, high), four cycles later.
//
// The shift rounds down, since the bias holds the half. One that drops only zeros was then a tie,
// which `even` rounds to even. With COARSE, the shift is 8 more than it says and a multiple of 8.
`default_nettype none

module irdc_looped_limit
  import irdc_looped_pkg::*;
#(
    parameter int unsigned BITS   = 17,  // of y, which is signed
    parameter bit          COARSE = 0    // see above
) (
    input  wire                    clk_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire limit_t            limit_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire  signed [47:0]     totals_i[Block],
    output logic signed [BITS-1:0] y_o[Block]
);
  wire [2:0] fine = COARSE ? '0 : limit_i.shift[2:0];
  wire [5:0] shift = {1'b0, limit_i.shift[4:3], fine} + (COARSE ? 6'd8 : 6'd0);
  wire signed [BITS-1:0] low = limit_i.low[BITS-1:0], high = limit_i.high[BITS-1:0];

  logic [47:0] above_q, below_q;  // the bits that only repeat y's sign, and those that are dropped

  always_ff @(posedge clk_i) begin
    above_q <= '1 << BITS - 1 << shift;
    below_q <= ~('1 << shift);
  end

  for (genvar c = 0; c < Block; c++) begin : g_channel
    wire negative = totals_i[c][47];
    wire [63:0] total = {{16{negative}}, totals_i[c]} >> (COARSE ? 8 : 0);

    logic [BITS+6:0] coarse_q;
    logic signed [BITS-1:0] shifted_q, value_q;
    logic [1:0] negative_q, beyond_q;
    logic tie_q, under_q, over_q;

    always_ff @(posedge clk_i) begin
      coarse_q   <= (BITS + 7)'(total >> {limit_i.shift[4:3], 3'd0});
      tie_q      <= limit_i.even && (totals_i[c][31:0] & below_q[31:0]) == '0;
      negative_q <= {negative_q[0], negative};
      beyond_q   <= {beyond_q[0], ((totals_i[c] ^ {48{negative}}) & above_q) != '0};
      shifted_q  <= BITS'(coarse_q >> fine) & ~BITS'(tie_q);
      value_q    <= shifted_q;
      under_q    <= beyond_q[1] ? negative_q[1] : shifted_q < low;
      over_q     <= beyond_q[1] ? !negative_q[1] : shifted_q > high;
      y_o[c]     <= under_q ? low : over_q ? high : value_q;
    end
  end
  wire unused = &below_q[47:32];
endmodule

`default_nettype wire
