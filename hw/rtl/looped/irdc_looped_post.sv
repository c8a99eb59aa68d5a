// The post-processor, which takes a block of sums x every cycle and never stalls:
//
//   t = limit(x * gain1 + bias1, first), then table[t] with `lookup`
//   y = limit(t * gain2 + bias2 + side * side_gain, second), the greatest in a pool's window
//   z = limit(y * gain3 + bias3, third)
//
// The gate puts the spatial factor in the place of x, and has the channel factors for gain1 and a
// sigmoid for the table. Its gain2 is 2 * (x - 128), and `narrow` saturates that product.
//
// The constants are {gain1, bias1}, {side_gain, gain2}, bias2 and {bias3, gain3}.
`default_nettype none

module irdc_looped_post
  import irdc_looped_pkg::*;
#(
    parameter int unsigned ROWS = 8  // pixels at once
) (
    input  wire                       clk_i,
    input  wire                       rst_ni,
    input  wire run_t                 run_i,
    input  wire fill_t                fill_i,
    input  wire step_t                step_i,
    input  wire  [Lanes-1:0]          pixels_i[ROWS],
    input  wire token_t               token_i,
    input  wire  signed [SumBits-1:0] sums_i[Block],
    output logic [4:0]                tally_slot_o,
    input  wire tally_t               tallies_i[Block],  // two cycles later
    output logic [Block-1:0][15:0]    results_o,
    output logic                      valid_o            // for eight beats of a block
);
  // The cycles after its token at which a beat is in each register.
  localparam int unsigned Sum = 9;
  localparam int unsigned First = Sum + 1;    // the first multiplier's operands
  localparam int unsigned T = First + 7;
  localparam int unsigned Second = T + 4;     // the second multiplier's
  localparam int unsigned Y = Second + 7;
  localparam int unsigned Third = Y + 2;      // the third multiplier's
  localparam int unsigned Z = Third + 6;
  localparam int unsigned Reading = 10;       // how long constants take
  localparam int unsigned Needed[4] = '{First, Second + 1, Second + 1, Third + 1};

  token_t tokens[Z+1];

  assign tokens[0] = token_i;
  for (genvar k = 1; k <= Z; k++) begin : g_token
    (* keep = "true", shreg_extract = "no" *) token_t token_q;
    always_ff @(posedge clk_i) begin
      token_q       <= tokens[k-1];
      token_q.valid <= tokens[k-1].valid && rst_ni;
    end
    assign tokens[k] = token_q;
  end

  /* verilator lint_off UNUSEDSIGNAL */
  logic [71:0] constants[4][Block];
  /* verilator lint_on UNUSEDSIGNAL */
  logic signed [47:0] first_totals[Block], second_totals[Block], third_totals[Block];
  logic signed [16:0] t[Block], y[Block];
  logic signed [8:0] z[Block];
  logic [Block-1:0][15:0] side;
  logic [7:0] spatial;

  for (genvar k = 0; k < 4; k++) begin : g_constants
    irdc_looped_constants #(.INDEX(2'(k))) u_constants (
        .clk_i, .fill_i, .token_i(tokens[Needed[k]-Reading]), .first_i(run_i.constants),
        .recent_o(constants[k])
    );
  end

  irdc_looped_spatial u_spatial (
      .clk_i, .run_i, .token_i(tokens[Sum]), .sums_i, .factor_o(spatial)
  );
  irdc_looped_side #(.ROWS(ROWS), .DELAY(Second + 1)) u_side (
      .clk_i, .rst_ni, .run_i, .step_i, .pixels_i, .side_o(side)
  );
  irdc_looped_limit u_first (.clk_i, .limit_i(run_i.first), .totals_i(first_totals), .y_o(t));
  irdc_looped_limit #(.COARSE(1)) u_second (
      .clk_i, .limit_i(run_i.second), .totals_i(second_totals), .y_o(y)
  );
  irdc_looped_limit #(.BITS(9), .COARSE(1)) u_third (
      .clk_i, .limit_i(run_i.third), .totals_i(third_totals), .y_o(z)
  );

  // The greatest so far in each row's window.
  logic [Block-1:0][8:0] held, greatest;

  irdc_ram #(.WIDTH(9 * Block), .DEPTH(Beats)) u_held (
      .clk_i, .we_i(tokens[Third].valid),
      .waddr_i(tokens[Third].row), .wdata_i(greatest),
      .re_i(1'b1), .raddr_i(tokens[Y-1].row), .rdata_o(held)
  );

  typedef enum logic [1:0] {SUM, FACTOR, TALLY, COARSE_TALLY} source_e;
  source_e source_q;

  always_ff @(posedge clk_i) begin
    source_q <= run_i.gate ? FACTOR : !run_i.tallies ? SUM : run_i.coarse ? COARSE_TALLY : TALLY;
  end

  assign tally_slot_o = tokens[Sum-2].block;
  always_ff @(posedge clk_i) valid_o <= rst_ni && tokens[Z].valid && tokens[Z].commit;

  for (genvar c = 0; c < Block; c++) begin : g_channel
    logic signed [SumBits-1:0] x_q;
    logic signed [17:0] gain1_q;
    logic signed [45:0] bias1_q;
    (* use_dsp = "yes" *) logic signed [SumBits+17:0] product1_q;
    (* use_dsp = "yes" *) logic signed [47:0] total1_q;
    wire [3:0][SumBits-1:0] sources = {
      {1'b0, tallies_i[c][CoarseBits+:SumBits-1]}, {1'b0, tallies_i[c][0+:SumBits-1]},
      {{SumBits - 8{spatial[7]}}, spatial}, sums_i[c]
    };

    always_ff @(posedge clk_i) begin
      if (tokens[First-1].starts) gain1_q <= constants[0][c][8+46+:18];
      if (tokens[First].starts) bias1_q <= constants[0][c][0+:46];
      x_q        <= sources[source_q];
      product1_q <= x_q * gain1_q;
      total1_q   <= 48'(product1_q) + 48'(bias1_q);
    end
    assign first_totals[c] = total1_q;

    logic [9:0] index_q;
    logic [15:0] entry;
    logic [2:0][16:0] bypass_q;
    logic [Second-Sum-2:0][7:0] gated_q;
    wire [7:0] u = gated_q[Second-Sum-2];

    irdc_ram #(.WIDTH(16), .DEPTH(TableEntries), .BLOCK(1), .LATENCY(2)) u_table (
        .clk_i, .we_i(fill_i.targets[TABLE]),
        .waddr_i(fill_i.word[9:0]), .wdata_i(fill_i.data[15:0]),
        .re_i(1'b1), .raddr_i(index_q), .rdata_o(entry)
    );

    always_ff @(posedge clk_i) begin
      index_q  <= t[c][9:0] + run_i.table_base;
      bypass_q <= {bypass_q[1:0], t[c]};
      gated_q  <= {gated_q[Second-Sum-3:0], sums_i[c][7:0]};
    end

    logic signed [16:0] t_q;
    logic signed [24:0] gain2_q, side_gain_q;
    (* use_dsp = "yes" *) logic signed [41:0] product2_q, side_product_q;
    (* use_dsp = "yes" *) logic signed [47:0] scaled_q, total2_q;
    logic signed [47:0] bias2_q;
    wire signed [16:0] side_value = {1'b0, side[c]};
    wire saturates = run_i.narrow && scaled_q[16] != scaled_q[15];
    wire signed [47:0] gated = {
      scaled_q[47:16], saturates ? {scaled_q[16], {7{scaled_q[15]}}} : scaled_q[15:8], scaled_q[7:0]
    };

    always_ff @(posedge clk_i) begin
      if (run_i.gate || tokens[Second-1].starts) begin
        gain2_q <= run_i.gate ? {{17{!u[7]}}, u[6:0], 1'b0} : constants[1][c][16+:25];
      end
      if (tokens[Second].starts) side_gain_q <= constants[1][c][8+32+:25];
      if (tokens[Second].starts) bias2_q <= constants[2][c][8+:48];
      t_q            <= run_i.lookup ? {entry[15], entry} : bypass_q[2];
      product2_q     <= gain2_q * t_q;
      scaled_q       <= 48'(product2_q) + bias2_q;
      side_product_q <= side_gain_q * side_value;
      total2_q       <= 48'(side_product_q) + gated;
    end
    assign second_totals[c] = total2_q;

    logic signed [16:0] y_q, pooled_q;
    logic signed [24:0] gain3_q;
    logic signed [38:0] bias3_q;
    (* use_dsp = "yes" *) logic signed [41:0] product3_q;
    (* use_dsp = "yes" *) logic signed [47:0] total3_q;
    logic [Z-Third-1:0][15:0] results_q;
    logic [8:0] held_q;
    logic keeps_q;
    wire [15:0] result = results_q[Z-Third-1];

    always_ff @(posedge clk_i) begin
      if (tokens[Third-1].starts) gain3_q <= constants[3][c][16+:25];
      if (tokens[Third].starts) bias3_q <= constants[3][c][8+25+:39];
      keeps_q      <= !tokens[Y].opens && $signed(held[c]) > $signed(y[c][8:0]);
      y_q          <= y[c];
      held_q       <= held[c];
      pooled_q     <= keeps_q ? {{8{held_q[8]}}, held_q} : y_q;
      product3_q   <= gain3_q * pooled_q;
      total3_q     <= 48'(product3_q) + 48'(bias3_q);
      results_q    <= {results_q[Z-Third-2:0], pooled_q[15:0] + run_i.zero};
      results_o[c] <= run_i.wide ? result : {8'(z[c][7:0] + run_i.third_zero), result[7:0]};
    end
    assign third_totals[c] = total3_q;
    assign greatest[c] = pooled_q[8:0];
  end
endmodule

`default_nettype wire
