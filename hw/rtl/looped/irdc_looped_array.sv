// ROWS x 16 sums, each in a DSP slice behind 128 XNOR lanes. A row is a pixel, and a column a
// filter. irdc_looped_row has the arithmetic.
//
// Each row works a cycle behind the one before, so finished sums leave a row at a time with no
// copy of them. A token comes 2 + lag(kind) cycles after its step, and sums_o nine after that.
`default_nettype none

module irdc_looped_array
  import irdc_looped_pkg::*;
#(
    parameter int unsigned ROWS  = 8,  // pixels at once
    parameter bit          FLOPS = 0   // see irdc_looped_row
) (
    input  wire                       clk_i,
    input  wire                       rst_ni,
    input  wire run_t                 run_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire step_t                step_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire  [Lanes-1:0]          pixels_i[ROWS],    // three cycles after step_i
    output logic [Lanes-1:0]          pixels_o[ROWS],    // four
    input  wire  [Lanes-1:0]          weights_i[Block],  // four, or three for DEPTHWISE
    output token_t                    token_o,
    output logic signed [SumBits-1:0] sums_o[Block]
);
  // An action meets its operands 4 + lag(kind) cycles after its step.
  action_t [lag(XNOR)-1:0] waiting_q;
  action_t action_q;
  logic planar_q, depthwise_q, pairs_q, opens_q, fresh_q;

  always_ff @(posedge clk_i) begin
    planar_q    <= run_i.kind == XNOR;
    depthwise_q <= run_i.kind == DEPTHWISE;
    pairs_q     <= run_i.pairs;
    waiting_q   <= {waiting_q[lag(XNOR)-2:0], step_i.action};
    action_q    <= planar_q ? waiting_q[lag(XNOR)-1] : depthwise_q ? step_i.action : waiting_q[0];
    fresh_q     <= action_q.drain || (fresh_q && !action_q.multiply);

    token_o.row    <= token_o.row + 1'b1;
    token_o.starts <= action_q.drain;
    if (&token_o.row) token_o.valid <= 1'b0;
    if (action_q.drain) begin
      token_o <= '{
          valid: 1'b1, starts: 1'b1, row: '0, block: action_q.block, opens: opens_q,
          commit: action_q.commit, spatial: action_q.spatial
      };
      opens_q <= action_q.commit || action_q.spatial;
    end
    if (!rst_ni) begin
      for (int k = 0; k < lag(XNOR); k++) {waiting_q[k].multiply, waiting_q[k].drain} <= '0;
      {action_q.multiply, action_q.drain, token_o.valid, opens_q, fresh_q} <= 5'b00011;
    end
  end

  logic [4:0] exponent;
  logic [3:0] channel;
  logic [2:0] slot, slot_q;
  logic multiply, negative, stepping;

  irdc_delay #(.WIDTH(7), .STEPS(2)) u_action (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1),
      .in_i({action_q.multiply, action_q.negative, action_q.exponent}),
      .out_o({multiply, negative, exponent})
  );
  irdc_delay #(.WIDTH(8), .STEPS(3)) u_step (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1),
      .in_i({step_i.action.multiply, step_i.channel, step_i.slot[2:0]}),
      .out_o({stepping, channel, slot})
  );

  // What the columns multiply by moves down the rows.
  logic signed [FactorBits-1:0] factors[ROWS][Block+1], worth_q;
  logic [Block-1:0][7:0] lows;
  (* keep = "true", shreg_extract = "no" *) logic [ROWS+3:0] clear_q;
  logic [2:0] early_slot;
  logic whole_q, high_q;

  irdc_delay #(.WIDTH(3), .STEPS(2)) u_slot (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(step_i.slot[2:0]), .out_o(early_slot)
  );

  always_ff @(posedge clk_i) begin
    slot_q  <= depthwise_q ? early_slot : slot;
    worth_q <= multiply && planar_q ? (negative ? '1 : FactorBits'(1)) << exponent : '0;
    whole_q <= multiply && !planar_q && !pairs_q;
    high_q  <= multiply && pairs_q;
    clear_q <= {clear_q[ROWS+2:0], fresh_q};
  end

  assign factors[0][Block] = worth_q;
  for (genvar f = 0; f < Block; f++) begin : g_weight
    logic [15:0] weight_q;

    always_ff @(posedge clk_i) weight_q <= weights_i[f][16*slot_q+:16];
    assign lows[f] = weight_q[7:0];
    assign factors[0][f] = worth_q | (whole_q ? {weight_q[15], weight_q, 1'b0} : '0)
        | (high_q ? {{FactorBits - 9{weight_q[15]}}, weight_q[15:8], 1'b0} : '0);
  end

  logic signed [ArrayBits:0] sums[ROWS][Block+1];

  for (genvar r = 0; r < ROWS; r++) begin : g_row
    if (r > 0) begin : g_behind
      logic signed [FactorBits-1:0] factors_q[Block+1];
      always_ff @(posedge clk_i) factors_q <= factors[r-1];
      assign factors[r] = factors_q;
    end

    irdc_looped_row #(.ROW(r), .FLOPS(FLOPS)) u_row (
        .clk_i, .run_i, .pixel_i(pixels_i[r]), .channel_i(channel), .multiply_i(stepping),
        .pixel_o(pixels_o[r]), .weights_i, .m_i(lows), .factors_i(factors[r]),
        .clear_i(clear_q[4+r]), .sums_o(sums[r])
    );
  end

  // The sums leave. A LUT picks one of four rows, and the subtraction's LUT picks between those.
  logic [ArrayBits:0] last_q;
  logic [2:0] row, row_q;

  irdc_delay #(.WIDTH(3), .STEPS(5)) u_row (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(token_o.row), .out_o(row)
  );

  always_ff @(posedge clk_i) begin
    row_q  <= row;
    last_q <= ~sums[32'(row_q)%ROWS][Block];
  end

  // A sum that does not fit becomes one near the end of the range, which the compiler has shown to
  // give the same result.
  function automatic logic [SumBits-1:0] squeeze(logic [ArrayBits-1:0] sum);
    logic fits = &sum[ArrayBits-1:SumBits-1] || ~|sum[ArrayBits-1:SumBits-1];
    logic sign = sum[ArrayBits-1];
    return {sign, fits ? sum[SumBits-2-:3] : {3{!sign}}, sum[SumBits-5:0]};
  endfunction

  for (genvar f = 0; f < Block; f++) begin : g_drain
    logic [1:0][ArrayBits:0] picked_q;
    logic [ArrayBits-1:0] sum_q;
    logic [2:0] own_row;  // a copy for each column's loads
    logic upper_q;

    irdc_copies #(.WIDTH(3), .COPIES(1)) u_row (.clk_i, .in_i(row), .out_o(own_row));

    always_ff @(posedge clk_i) begin
      for (int k = 0; k < 2; k++) picked_q[k] <= sums[(4*k+32'(own_row[1:0]))%ROWS][f];
      upper_q   <= own_row[2];
      sum_q     <= ArrayBits'((last_q - ~picked_q[upper_q]) >> 1);
      sums_o[f] <= squeeze(sum_q);
    end
  end
endmodule

`default_nettype wire
