// The end of a requantiser, for a block: y = clip(total >> shift, low, high), five cycles later.
//
// The shift rounds down, since the bias holds the half. One that drops only zeros was then a tie,
// which `even` rounds to even. With COARSE, the shift is 8 more than it says and a multiple of 8,
// and y comes a cycle sooner.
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
  // The shift is by whole bytes, and then by up to Fine bits. At each, the bits that are dropped
  // show whether it was a tie, and those above the result whether it is beyond every limit.
  localparam int unsigned Fine = COARSE ? 0 : 7, Kept = BITS + Fine;

  typedef struct packed {logic negative, tie, beyond;} flags_t;

  wire [1:0] bytes = limit_i.shift[4:3];
  wire [2:0] fine = COARSE ? '0 : limit_i.shift[2:0];
  wire signed [BITS-1:0] low = limit_i.low[BITS-1:0], high = limit_i.high[BITS-1:0];

  logic [3:0] dropped_bytes_q;
  logic [7:0] sign_bytes_q, dropped_bits_q;
  wire unused = &dropped_bits_q;  // with COARSE

  always_ff @(posedge clk_i) begin
    dropped_bytes_q <= ~('1 << bytes << COARSE);
    sign_bytes_q    <= '1 << bytes << COARSE;
    dropped_bits_q  <= ~('1 << fine);
  end

  for (genvar c = 0; c < Block; c++) begin : g_channel
    wire negative = totals_i[c][47];
    wire [63:0] total = {{16{negative}}, totals_i[c]};
    wire [63:0] unlike_sign = (total ^ {64{negative}}) >> Kept - 1;

    logic [3:0] nonzero;
    logic [7:0] unlike;
    logic [Kept-1:0] coarse_q;
    logic signed [BITS-1:0] shifted, shifted_q, value_q;
    (* keep = "true", shreg_extract = "no" *) logic signed [BITS-1:0] y_q;
    flags_t coarse_flags_q, flags;
    logic negative_q, beyond_q, under_q, over_q;

    always_comb begin
      for (int k = 0; k < 4; k++) nonzero[k] = total[8*k+:8] != '0;
      for (int k = 0; k < 8; k++) unlike[k] = unlike_sign[8*k+:8] != '0;
    end

    if (COARSE) begin : g_bytes
      assign {shifted, flags} = {coarse_q, coarse_flags_q};
    end else begin : g_bits
      logic [BITS:0] halfway_q;
      wire [7:0] top_unlike_sign = coarse_q[BITS-1+:8] ^ {8{coarse_flags_q.negative}};

      always_ff @(posedge clk_i) begin
        halfway_q <= (BITS + 1)'(coarse_q >> {fine[2:1], 1'b0});
        flags     <= coarse_flags_q;
        if ((coarse_q[7:0] & dropped_bits_q) != '0) flags.tie <= 1'b0;
        if ((top_unlike_sign & ~dropped_bits_q) != '0) flags.beyond <= 1'b1;
      end
      assign shifted = BITS'(halfway_q >> fine[0]);
    end

    always_ff @(posedge clk_i) begin
      coarse_q       <= Kept'(total >> 8 * COARSE >> {bytes, 3'd0});
      coarse_flags_q <= '{
          negative: negative, tie: limit_i.even && (nonzero & dropped_bytes_q) == '0,
          beyond: (unlike & sign_bytes_q) != '0
      };
      shifted_q  <= shifted & ~BITS'(flags.tie);
      negative_q <= flags.negative;
      beyond_q   <= flags.beyond;
      value_q    <= shifted_q;
      under_q    <= beyond_q ? negative_q : shifted_q < low;
      over_q     <= beyond_q ? !negative_q : shifted_q > high;
      y_q        <= under_q ? low : over_q ? high : value_q;
    end
    assign y_o[c] = y_q;
  end
endmodule

`default_nettype wire
