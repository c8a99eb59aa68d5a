// ROWS x 16 accumulators, each a DSP slice behind 128 XNOR lanes. A row is a pixel, and a column
// a filter. What a slice multiplies depends on the run's kind:
//
//   XNOR       its lanes' count, by the worth of the two bit planes
//   DENSE      a channel of the pixel, by the weights of one filter or of two
//   DEPTHWISE  the column's own channel, by its weight
//
// Planes of ±1 give count - 64. For planes of 0 and 1, count + ones - 128 is twice the lanes in
// which both are 1, less a constant. So XNOR sums are halved as they leave, and the compiler moves
// the constants into the bias.
//
// Each row works a cycle behind the one before, so finished sums leave a row at a time with no
// copy of them. sums_o comes nine cycles after token_o.
`default_nettype none

module irdc_looped_array
  import irdc_looped_pkg::*;
#(
    parameter int unsigned ROWS = 8  // pixels at once
) (
    input  wire                       clk_i,
    input  wire                       rst_ni,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire run_t                 run_i,
    input  wire step_t                step_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire  [Lanes-1:0]          pixels_i[ROWS],   // four cycles after step_i
    input  wire  [Lanes-1:0]          weights_i[Block],  // likewise
    output token_t                    token_o,
    output logic signed [SumBits-1:0] sums_o[Block]
);
  logic planar_q, depthwise_q, fresh_q, opens_q, pair_q;
  logic [3:0] channel;
  logic [2:0] slot;
  action_t early, late, action_q;

  // An action meets its operands five cycles after its step, or later if they pass the lanes.
  irdc_delay #(.WIDTH($bits(action_t) + 7), .STEPS(4)) u_early (
      .clk_i, .rst_ni, .step_i(1'b1),
      .in_i({step_i.action, step_i.channel, step_i.slot[2:0]}), .out_o({early, channel, slot})
  );
  irdc_delay #(.WIDTH($bits(action_t)), .STEPS(LaneCycles - 1)) u_late (
      .clk_i, .rst_ni, .step_i(1'b1), .in_i(early), .out_o(late)
  );

  always_ff @(posedge clk_i) begin
    planar_q    <= run_i.kind == XNOR;
    depthwise_q <= run_i.kind == DEPTHWISE;
    action_q    <= !rst_ni ? '0 : planar_q ? late : early;
    fresh_q     <= !rst_ni || action_q.drain || (fresh_q && !action_q.multiply);

    token_o.row <= token_o.row + 1'b1;
    if (action_q.drain) begin
      token_o <= '{
          valid: 1'b1, half: 1'b0, row: '0, block: action_q.block, opens: opens_q,
          commit: action_q.commit, spatial: action_q.spatial
      };
      opens_q <= action_q.commit || action_q.spatial;
    end else if (&token_o.row) begin
      token_o.valid    <= token_o.valid && pair_q && !token_o.half;
      token_o.half     <= 1'b1;
      token_o.block[0] <= 1'b1;
    end
    if (action_q.drain) pair_q <= action_q.pair;
    if (!rst_ni) {token_o.valid, opens_q} <= 2'b01;
  end

  // What the columns multiply by moves down the rows.
  logic [Lanes-1:0] weights_q[Block];
  logic [ROWS-1:0] clear_q;
  (* shreg_extract = "no" *) logic signed [24:0] factors_q[ROWS][Block];

  wire [24:0] worth = (action_q.negative ? '1 : 25'd1) << action_q.exponent;

  always_ff @(posedge clk_i) clear_q <= ROWS'({clear_q, fresh_q});

  for (genvar f = 0; f < Block; f++) begin : g_column
    logic [15:0] weight_q;
    wire [8:0] high = {weight_q[15], weight_q[15:8]} - 9'(weight_q[7]);

    always_ff @(posedge clk_i) begin
      weights_q[f] <= weights_i[f];
      weight_q     <= weights_i[f][16*slot+:16];
      if (!action_q.multiply) factors_q[0][f] <= '0;
      else if (planar_q) factors_q[0][f] <= worth;
      else if (run_i.pairs) factors_q[0][f] <= {high, {8{weight_q[7]}}, weight_q[7:0]};
      else factors_q[0][f] <= {{9{weight_q[15]}}, weight_q};
      for (int r = 1; r < ROWS; r++) factors_q[r][f] <= factors_q[r-1][f];
    end
  end

  logic signed [SpillBits+31:0] sums[Block][ROWS];
  logic [SpillBits-1:0] spills[Block][ROWS];

  for (genvar r = 0; r < ROWS; r++) begin : g_row
    logic [Block:0][7:0] counts;
    logic [Block-1:0][7:0] pixel_q;
    logic [7:0] channel_q;

    irdc_looped_lanes u_lanes (
        .clk_i, .enable_i(planar_q), .pixel_i(pixels_i[r]), .weights_i(weights_q), .counts_o(counts)
    );

    wire [7:0] ones = run_i.odd ? 8'(Lanes / 2) : counts[Block];
    wire [8:0] shared = planar_q ? {{2{!ones[7]}}, ones[6:0]} : {1'b0, channel_q};
    wire [8:0] below = shared - 1'b1;

    always_ff @(posedge clk_i) begin
      pixel_q   <= pixels_i[r];
      channel_q <= depthwise_q ? '0 : pixels_i[r][8*channel+:8];
    end

    for (genvar f = 0; f < Block; f++) begin : g_column
      wire [7:0] own = planar_q ? counts[f] : depthwise_q ? pixel_q[f] : '0;
      // There are more flip-flops to spare than LUTs to make shift registers of.
      (* keep = "true", shreg_extract = "no" *) logic [r:0][8:0] values_q;

      // This is shared + own. As a difference, each bit's multiplexer and adder share a LUT.
      always_ff @(posedge clk_i) values_q <= (9 * r + 9)'({values_q, 9'(below - ~{1'b0, own})});

      irdc_looped_mac u_mac (
          .clk_i, .a_i(factors_q[r][f]), .b_i(values_q[r]), .clear_i(clear_q[r]),
          .sum_o(sums[f][r]), .spill_o(spills[f][r])
      );
    end
  end

  // The sums leave.
  localparam int unsigned RowBits = ROWS > 1 ? $clog2(ROWS) : 1;

  logic [RowBits-1:0] row, row_q;
  logic half;

  irdc_delay #(.WIDTH(RowBits), .STEPS(3)) u_row (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(token_o.row[RowBits-1:0]), .out_o(row)
  );
  irdc_delay #(.STEPS(8)) u_half (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(token_o.half), .out_o(half)
  );
  always_ff @(posedge clk_i) row_q <= row;

  // A sum that does not fit becomes one near the end of the range, which the compiler has shown to
  // give the same result.
  function automatic logic [SumBits-1:0] squeeze(logic [33:0] sum);
    logic fits = &sum[33:SumBits-1] || ~|sum[33:SumBits-1];
    return {sum[33], fits ? sum[SumBits-2-:3] : {3{!sum[33]}}, sum[SumBits-5:0]};
  endfunction

  for (genvar f = 0; f < Block; f++) begin : g_drain
    (* keep = "true", shreg_extract = "no" *) logic [SpillBits+31:0] picked_q, waited_q, whole_q;
    logic [SpillBits-1:0] spill_q, upper_q;
    (* keep = "true", shreg_extract = "no" *) logic [SpillBits+15:0] high_q;
    logic [33:0] low_q;
    logic [SumBits-1:0] first_q;
    (* keep = "true", shreg_extract = "no" *) logic [Beats:0][SumBits-1:0] second_q;

    always_ff @(posedge clk_i) begin
      picked_q <= sums[f][row];
      waited_q <= picked_q;
      spill_q  <= spills[f][row_q];
      whole_q  <= waited_q;
      upper_q  <= spill_q + SpillBits'(!waited_q[15]);
      high_q   <= whole_q[16+:SpillBits+16] - {{16{upper_q[SpillBits-1]}}, upper_q};
      low_q    <= run_i.pairs ? {{18 - SpillBits{upper_q[SpillBits-1]}}, upper_q, whole_q[15:0]}
                : planar_q ? whole_q[34:1] : whole_q[33:0];
      first_q  <= squeeze(low_q);
      for (int k = Beats; k > 0; k--) second_q[k] <= second_q[k-1];
      second_q[0] <= squeeze({{18 - SpillBits{high_q[SpillBits+15]}}, high_q});
      sums_o[f]   <= half ? second_q[Beats] : first_q;
    end
  end
endmodule

`default_nettype wire
