// The gate's spatial factor of each row: a beat's sums added up, and narrowed to a signed byte.
// It is ready seven cycles after that beat, and so before the row's next.
`default_nettype none

module irdc_looped_spatial
  import irdc_looped_pkg::*;
(
    input  wire                       clk_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire run_t                 run_i,
    input  wire token_t               token_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire  signed [SumBits-1:0] sums_i[Block],
    output logic [7:0]                factor_o  // of token_i's row
);
  localparam int unsigned Levels = $clog2(Block);

  for (genvar level = 0; level <= Levels; level++) begin : g_level
    logic signed [SumBits+level-1:0] sums[Block>>level];
    if (level == 0) begin : g_leaves
      assign sums = sums_i;
    end else begin : g_adders
      always_ff @(posedge clk_i) begin
        if (run_i.gate) begin
          foreach (sums[n]) sums[n] <= g_level[level-1].sums[2*n] + g_level[level-1].sums[2*n+1];
        end
      end
    end
  end

  logic signed [SumBits+Levels-1:0] total_q, shifted_q;
  logic [7:0] factor, factors_q[Beats];
  logic [2:0] row;
  logic valid;

  irdc_saturate #(.IN_BITS(SumBits + Levels)) u_saturate (.in_i(shifted_q), .out_o(factor));
  irdc_delay #(.WIDTH(4), .STEPS(Levels + 2)) u_token (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1),
      .in_i({token_i.valid && token_i.spatial, token_i.row}), .out_o({valid, row})
  );

  always_ff @(posedge clk_i) begin
    total_q   <= g_level[Levels].sums[0] + run_i.spatial_bias;
    shifted_q <= total_q >>> run_i.spatial_shift;
    if (valid) factors_q[row] <= factor;
  end

  assign factor_o = factors_q[token_i.row];
endmodule

`default_nettype wire
