// The run unit's loops, which give the array one step a cycle:
//
//   for each turn of the banks (ROWS pixels), for each block, for each tap in the list,
//     for `count` channels or words, and with XNOR for each plane of the weights and of the map.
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
    logic        pair;
    logic        ends_turn;
    logic        ends_run;
  } visit_t;

  // The outer loops read the list.
  logic [11:0] turns_q, base_q, side_base_q;
  logic [8:0] index_q;
  logic [4:0] block_q;
  logic looping_q, advance;
  visit_t read_q, ahead_q;
  tap_t read_tap, ahead_tap_q;

  wire last_tap = index_q == run_i.last_tap;
  wire last_block = block_q == run_i.last_block;
  wire ends_turn = last_tap && last_block;
  wire ends_run = ends_turn && turns_q == 12'd1;

  irdc_ram #(.WIDTH($bits(tap_t)), .DEPTH(TapEntries), .BLOCK(1)) u_taps (
      .clk_i, .we_i(fill_i.targets[TAPS]), .waddr_i(fill_i.word[8:0]), .wdata_i(fill_i.data[31:0]),
      .re_i(advance), .raddr_i(index_q), .rdata_o(read_tap)
  );

  always_ff @(posedge clk_i) begin
    if (start_i || (advance && looping_q && ends_turn)) begin
      turns_q     <= start_i ? run_i.turns : turns_q - 1'b1;
      base_q      <= start_i ? run_i.word : base_q + run_i.stride;
      side_base_q <= start_i ? run_i.side_word : side_base_q + run_i.side_stride;
      index_q     <= run_i.first_tap;
      block_q     <= '0;
    end else if (advance && looping_q) begin
      index_q <= last_tap ? run_i.first_tap + 9'(run_i.gate) : index_q + 1'b1;
      if (last_tap) block_q <= block_q + (run_i.pairs ? 5'd2 : 5'd1);
    end
    if (advance) begin
      read_q <= '{
          valid: looping_q, word: base_q, side_word: side_base_q, block: block_q,
          pair: run_i.pairs && !(last_block && run_i.lone), ends_turn: ends_turn, ends_run: ends_run
      };
      ahead_q     <= read_q;
      ahead_tap_q <= read_tap;
    end
    looping_q <= rst_ni && (start_i || (looping_q && !(advance && ends_run)));
    if (!rst_ni) {read_q.valid, ahead_q.valid} <= '0;
  end

  // The inner loops work through one tap.
  visit_t visit_q;
  tap_t tap_q;
  logic [14:0] slot_q, rewind_q;
  logic [6:0] room_q;
  logic [3:0] channel_q, cooling_q;
  logic [2:0] plane_q, weight_q;
  logic planar_q, last_count_q, may_leave_q;

  wire last_plane = !planar_q || plane_q == run_i.last_plane;
  wire last_weight = !planar_q || weight_q == run_i.last_weight;
  wire last_step = last_plane && last_weight && last_count_q;
  wire step = visit_q.valid && !(last_step && tap_q.waits && !may_leave_q);
  wire drains = step && last_step && tap_q.drain;
  wire [11:0] base = ahead_tap_q.side ? ahead_q.side_word : ahead_q.word;
  wire own_words = ahead_tap_q.side || run_i.kind == DEPTHWISE;
  wire [14:0] next_slot = slot_q + (tap_q.side || !last_plane ? '0 : planar_q ? 15'(Slots) : 15'd1);
  wire unused = &{tap_q.word, visit_q.side_word};
  assign advance = !visit_q.valid || (step && last_step);

  always_ff @(posedge clk_i) begin
    if (advance) begin
      visit_q      <= ahead_q;
      visit_q.word <= base + ahead_tap_q.word + (own_words ? 12'(ahead_q.block) : '0);
      tap_q        <= ahead_tap_q;
      planar_q     <= run_i.kind == XNOR && !ahead_tap_q.side;
      last_count_q <= ahead_tap_q.count == 12'd1;
      {channel_q, plane_q, weight_q} <= '0;
    end else if (step) begin
      plane_q <= last_plane ? '0 : plane_q + 1'b1;
      if (last_plane) weight_q <= last_weight ? '0 : weight_q + 1'b1;
      if (last_plane && last_weight) begin
        tap_q.count  <= tap_q.count - 1'b1;
        last_count_q <= tap_q.count == 12'd2;
        channel_q    <= channel_q + 1'b1;
        if (run_i.kind != DENSE || &channel_q) visit_q.word <= visit_q.word + 12'(plane_q) + 1'b1;
      end
    end
    if (!rst_ni) visit_q.valid <= 1'b0;

    if (start_i || (step && last_step && visit_q.ends_turn)) begin
      {slot_q, rewind_q} <= {2{run_i.weights, 3'd0}};
    end else if (drains && !tap_q.commit && !tap_q.spatial) begin
      slot_q <= rewind_q;
    end else if (step) begin
      slot_q <= next_slot;
      if (drains) rewind_q <= next_slot;
    end

    step_o <= '{
        side: step && tap_q.side, bank: tap_q.bank, word: visit_q.word + 12'(plane_q),
        stride: tap_q.side ? run_i.side_stride : run_i.stride, channel: channel_q, slot: slot_q,
        action: '{
            multiply: step && !tap_q.side, negative: last_weight && !run_i.odd,
            exponent: 5'(plane_q) + 5'(weight_q) + 5'(run_i.exponent),
            drain: drains, commit: tap_q.commit, spatial: tap_q.spatial,
            pair: visit_q.pair, block: visit_q.block
        }
    };
  end

  // Sums leave at least a block's beats apart, so room_q has time to follow them.
  logic [$clog2(RunCycles):0] flushing_q;
  wire commits = step_o.action.drain && step_o.action.commit;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {cooling_q, flushing_q, may_leave_q, done_o} <= '0;
      room_q <= 7'(RingBlocks);
    end else begin
      if (drains) cooling_q <= visit_q.pair ? 4'(2 * Beats - 2) : 4'(Beats - 2);
      else if (cooling_q != '0) cooling_q <= cooling_q - 1'b1;
      may_leave_q <= !drains && cooling_q == '0 && room_q >= 7'd2;
      room_q      <= room_q + 7'(freed_i) - (commits ? 7'd1 + 7'(step_o.action.pair) : '0);

      if (step && last_step && visit_q.ends_run) flushing_q <= $bits(flushing_q)'(RunCycles);
      else if (flushing_q != '0) flushing_q <= flushing_q - 1'b1;
      done_o <= flushing_q == 1;
    end
  end
endmodule

`default_nettype wire
