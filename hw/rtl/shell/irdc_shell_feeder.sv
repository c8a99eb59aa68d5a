// Reads each queued picture and gives it as it is, LANES bytes a beat. The driver has scaled it.
//
// A picture starts on a 128-byte line, and has no gaps between its rows. A burst is asked for only
// when there is room for it, so read data is never refused.
`default_nettype none

module irdc_shell_feeder
  import irdc_shell_pkg::*;
#(
    parameter int unsigned BYTES = 784,  // in a picture
    parameter int unsigned LANES = 4     // bytes in a beat: at most 8, and a divisor of BYTES
) (
    input  wire                clk_i,
    input  wire                rst_ni,
    input  wire  store_t       store_i,
    input  wire  frame_t       submitted_i,
    input  wire                halt_i,     // start no more bursts
    output logic               quiet_o,    // no burst is under way
    output logic               started_o,  // the first burst of a picture is being asked for
    output frame_t             fed_o,      // frames whose picture and slot are no longer needed
    output read_t              ar_o,
    output logic               arvalid_o,
    input  wire                arready_i,
    input  wire  [63:0]        rdata_i,
    input  wire                rlast_i,
    input  wire                rvalid_i,
    output logic [8*LANES-1:0] pixel_tdata_o,
    output logic               pixel_tvalid_o,
    input  wire                pixel_tready_i
);
  if (LANES > 8 || BYTES % LANES != 0) begin : g_bad_lanes
    $error("LANES must be at most 8, and divide BYTES");
  end

  localparam int unsigned FETCHED = (BYTES + 7) / 8;  // words
  localparam int unsigned BURSTS = (FETCHED + 15) / 16;

  logic [3:0] pending_q, held_q;  // bursts asked for and not answered; and not yet out of the FIFO
  logic [24:0] source;
  logic [63:0] word;
  frame_t frame_q;
  logic due_q, first_q, asking_last, answering_last, word_last, word_valid, word_ready;

  wire ask = due_q && !arvalid_o && !halt_i;
  wire answered = rvalid_i && rlast_i;

  assign started_o = ask && first_q;
  assign quiet_o   = pending_q == '0;

  irdc_shell_field #(.FIELD(SOURCE), .WIDTH(25), .LSB(7)) u_source (
      .clk_i, .store_i, .slot_i(frame_q[2:0]), .value_o(source)
  );
  irdc_counter #(.COUNT(BURSTS)) u_asked (
      .clk_i, .rst_ni, .step_i(ask), .value_o(), .last_o(asking_last)
  );
  irdc_counter #(.COUNT(BURSTS)) u_answered (
      .clk_i, .rst_ni, .step_i(answered), .value_o(), .last_o(answering_last)
  );

  // due_q is out of date for one cycle after a burst is asked for, while arvalid_o is high.
  always_ff @(posedge clk_i) begin
    due_q     <= frame_q != submitted_i && !pending_q[3] && !held_q[3];
    arvalid_o <= ask || (arvalid_o && !arready_i);
    if (ask) begin
      ar_o.word <= {first_q ? source : ar_o.word[28:4] + 1'b1, 4'd0};
      ar_o.len  <= asking_last ? 4'(FETCHED - 1) : 4'd15;
      first_q   <= asking_last;
      if (asking_last) frame_q <= frame_q + 1'b1;
    end
    pending_q <= pending_q + 4'(ask) - 4'(answered);
    held_q    <= held_q + 4'(ask) - 4'(word_valid && word_ready && word_last);
    if (answered && answering_last) fed_o <= fed_o + 1'b1;
    if (!rst_ni) begin
      {due_q, arvalid_o, frame_q, fed_o, pending_q, held_q} <= '0;
      first_q <= 1'b1;
    end
  end

  irdc_fifo #(.WIDTH(65), .DEPTH(128)) u_words (
      .clk_i, .rst_ni,
      .in_tdata_i({rlast_i, rdata_i}), .in_tvalid_i(rvalid_i), .in_tready_o(),
      .out_tdata_o({word_last, word}), .out_tvalid_o(word_valid), .out_tready_i(word_ready)
  );

  // A beat starts with the bytes that are left of the word before. The last beat leaves none.
  logic [55:0] before_q;
  logic [2:0] left_q;
  logic last_beat, step;

  wire [119:0] both = {word, before_q};
  wire [8*LANES-1:0] beat = both[{1'b0, ~left_q, 3'd0}+:8*LANES];
  wire needs_word = 4'(left_q) < 4'(LANES);
  wire beat_valid = word_valid || !needs_word;

  assign word_ready = needs_word && step;

  always_ff @(posedge clk_i) begin
    if (word_valid && word_ready) before_q <= word[63:8];
    if (beat_valid && step) left_q <= last_beat ? '0 : left_q - 3'(LANES);
    if (!rst_ni) left_q <= '0;
  end

  irdc_counter #(.COUNT(BYTES / LANES)) u_beats (
      .clk_i, .rst_ni, .step_i(beat_valid && step), .value_o(), .last_o(last_beat)
  );
  irdc_skid #(.WIDTH(8 * LANES)) u_out (
      .clk_i, .rst_ni,
      .in_tdata_i(beat), .in_tvalid_i(beat_valid), .in_tready_o(step),
      .out_tdata_o(pixel_tdata_o), .out_tvalid_o(pixel_tvalid_o), .out_tready_i(pixel_tready_i)
  );
endmodule

`default_nettype wire
