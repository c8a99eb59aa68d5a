// The run unit's loops, which give the array one step a cycle:
//
//   for each turn of the banks (ROWS pixels), for each block, for each tap in the list,
//     for `count` channels, pairs or words, and with XNOR for each plane of the weights and of the map.
//
// Weights are read in order. They start again for each turn, and for each place in a pool's window.
// Sums may leave only when the last have left and the store unit's ring has room, so nothing after
// this module ever stalls.
`default_nettype none

module irdc_looped_sequencer
  import irdc_looped_pkg::*;
(
    input  wire        clk_i,
    input  wire        rst_ni,
    input  wire        start_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire run_t  run_i,
    input  wire fill_t fill_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire  [5:0] freed_i,  // blocks of the ring, in this cycle
    output step_t      step_o,
    output logic       done_o
);
  typedef struct packed {
    logic        valid;
    logic [11:0] word;
    logic [11:0] side_word;
    logic [4:0]  block;
    logic        ends_turn;
    logic        ends_run;
  } visit_t;

  // The outer loops read the list.
  logic [11:0] turns_q, base_q, side_base_q;
  logic [8:0] index_q, again_q, before_last_q;
  logic [4:0] block_q;
  logic looping_q, last_tap_q, last_block_q, last_turn_q, one_tap_q, advance;
  visit_t read_q, ahead_q;
  tap_t ahead_tap;

  wire reads = advance && looping_q;
  wire ends_turn = last_tap_q && last_block_q;
  wire ends_run = ends_turn && last_turn_q;

  irdc_ram #(.WIDTH($bits(tap_t)), .DEPTH(TapEntries), .BLOCK(1), .LATENCY(2)) u_taps (
      .clk_i, .we_i(fill_i.targets[TAPS]), .waddr_i(fill_i.word[8:0]), .wdata_i(fill_i.data[31:0]),
      .re_i(advance), .raddr_i(index_q), .rdata_o(ahead_tap)
  );

  always_ff @(posedge clk_i) begin
    again_q       <= run_i.first_tap + 9'(run_i.gate);  // A turn has one spatial factor.
    one_tap_q     <= again_q == run_i.last_tap;
    before_last_q <= run_i.last_tap - 1'b1;
    if (start_i || (reads && ends_turn)) begin
      turns_q      <= start_i ? run_i.turns : turns_q - 1'b1;
      last_turn_q  <= start_i ? run_i.turns == 12'd1 : turns_q == 12'd2;
      base_q       <= start_i ? run_i.word : base_q + run_i.stride;
      side_base_q  <= start_i ? run_i.side_word : side_base_q + run_i.side_stride;
      index_q      <= run_i.first_tap;
      last_tap_q   <= one_tap_q && !run_i.gate;
      block_q      <= '0;
      last_block_q <= run_i.last_block == '0;
    end else if (reads && last_tap_q) begin
      index_q      <= again_q;
      last_tap_q   <= one_tap_q;
      block_q      <= block_q + 1'b1;
      last_block_q <= block_q + 1'b1 == run_i.last_block;
    end else if (reads) begin
      index_q    <= index_q + 1'b1;
      last_tap_q <= index_q == before_last_q;
    end
    if (advance) begin
      read_q <= '{
          valid: looping_q, word: base_q, side_word: side_base_q, block: block_q,
          ends_turn: ends_turn, ends_run: ends_run
      };
      ahead_q           <= read_q;
      ahead_q.word      <= read_q.word + (run_i.kind == DEPTHWISE ? 12'(read_q.block) : '0);
      ahead_q.side_word <= read_q.side_word + 12'(read_q.block);
    end
    looping_q <= rst_ni && (start_i || (looping_q && !(advance && ends_run)));
    if (!rst_ni) {read_q.valid, ahead_q.valid} <= '0;
  end

  // The inner loops work through one tap.
  visit_t visit_q;
  tap_t tap_q;
  logic [11:0] offset_q;
  logic [3:0] channel_q;
  logic [2:0] plane_q, weight_q, cooling_q, back_q;
  logic last_plane_q, last_weight_q, last_count_q, ends_word_q, may_leave_q;

  wire last_step = last_plane_q && last_weight_q && last_count_q;
  wire step = visit_q.valid && !(last_step && tap_q.waits && !may_leave_q);
  wire ends_tap = step && last_step;
  wire drains = ends_tap && tap_q.drain;
  wire rewinds = last_plane_q && !last_weight_q;
  wire unused = &{tap_q.word, visit_q.side_word};
  assign advance = !visit_q.valid || ends_tap;

  // Only a tap's last step can wait, so the others need not ask.
  always_ff @(posedge clk_i) begin
    back_q <= -run_i.last_plane;
    if (advance) begin
      visit_q       <= ahead_q;
      visit_q.word  <= ahead_tap.word + (ahead_tap.side ? ahead_q.side_word : ahead_q.word);
      tap_q         <= ahead_tap;
      last_plane_q  <= ahead_tap.side || run_i.last_plane == '0;
      last_weight_q <= ahead_tap.side || run_i.last_weight == '0;
      last_count_q  <= ahead_tap.count == 12'd1;
      ends_word_q   <= run_i.kind != DENSE;
      {offset_q, channel_q, plane_q, weight_q} <= '0;
    end else if (!last_step) begin
      offset_q     <= offset_q + (rewinds ? {{9{|back_q}}, back_q} : 12'(ends_word_q));
      plane_q      <= last_plane_q ? '0 : plane_q + 1'b1;
      last_plane_q <= (last_plane_q ? '0 : plane_q + 1'b1) == run_i.last_plane;
      if (last_plane_q) begin
        weight_q      <= last_weight_q ? '0 : weight_q + 1'b1;
        last_weight_q <= (last_weight_q ? '0 : weight_q + 1'b1) == run_i.last_weight;
      end
      if (last_plane_q && last_weight_q) begin
        tap_q.count  <= tap_q.count - 1'b1;
        last_count_q <= tap_q.count == 12'd2;
        channel_q    <= channel_q + (run_i.pairs ? 4'd2 : 4'd1);
        ends_word_q  <= run_i.kind != DENSE || channel_q == (run_i.pairs ? 4'd12 : 4'd14);
      end
    end
    if (!rst_ni) visit_q.valid <= 1'b0;
  end

  // The place in the weights follows the steps as they come out.
  logic [14:0] mark_q;
  logic [3:0] onward_q;
  logic restarts_q;

  wire [14:0] next_slot = step_o.slot + 15'(onward_q);
  wire again = step_o.action.drain && !step_o.action.commit && !step_o.action.spatial;

  always_ff @(posedge clk_i) begin
    onward_q   <= !step || tap_q.side || !last_plane_q ? '0 : run_i.kind == XNOR ? 4'(Slots) : 4'd1;
    restarts_q <= start_i || (ends_tap && visit_q.ends_turn);
    if (restarts_q) mark_q <= {run_i.weights, 3'd0};
    else if (step_o.action.drain && !again) mark_q <= next_slot;

    step_o <= '{
        side: step && tap_q.side, bank: tap_q.bank, word: visit_q.word + offset_q,
        stride: tap_q.side ? run_i.side_stride : run_i.stride, channel: channel_q,
        slot: restarts_q ? {run_i.weights, 3'd0} : again ? mark_q : next_slot,
        action: '{
            multiply: step && !tap_q.side, negative: last_weight_q && !run_i.odd,
            exponent: 5'(plane_q) + 5'(weight_q) + 5'(run_i.exponent),
            drain: drains, commit: tap_q.commit, spatial: tap_q.spatial, block: visit_q.block
        }
    };
    if (!rst_ni) {step_o.action.multiply, step_o.action.drain} <= '0;
  end

  // Sums leave at least a block's beats apart, so room_q has time to follow them.
  logic [$clog2(RunCycles):0] flushing_q;
  logic [6:0] room_q;
  wire cools = ends_tap && tap_q.waits;
  wire commits = step_o.action.drain && step_o.action.commit;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {cooling_q, flushing_q, may_leave_q, done_o} <= '0;
      room_q <= 7'(RingBlocks);
    end else begin
      if (cools) cooling_q <= 3'(Beats - 2);
      else if (cooling_q != '0) cooling_q <= cooling_q - 1'b1;
      may_leave_q <= !cools && cooling_q == '0 && room_q != '0;
      room_q      <= room_q + 7'(freed_i) - 7'(commits);

      if (ends_tap && visit_q.ends_run) flushing_q <= $bits(flushing_q)'(RunCycles);
      else if (flushing_q != '0) flushing_q <= flushing_q - 1'b1;
      done_o <= flushing_q == 1;
    end
  end
endmodule

`default_nettype wire
