// A 64-word window that slides along picture rows, from which any two adjacent pixels can be read.
//
// Rows follow one another in one endless run of words. A burst is asked for only when there is
// room for it, so read data is never refused. Bursts stay inside 128-byte lines, so none crosses
// 4 KiB. The cursor must not move backwards: it frees the words before it.
`default_nettype none

module irdc_shell_row_buffer
  import irdc_shell_pkg::*;
(
    input  wire             clk_i,
    input  wire             rst_ni,
    // A row to fetch, when idle_o. Its first word will be at next_o in the run.
    input  wire             load_i,
    input  wire  [28:0]     first_i,
    input  wire  [11:0]     reach_i,
    output logic [11:0]     next_o,
    output logic            idle_o,
    // Memory.
    output read_t           read_o,
    output logic            read_valid_o,
    input  wire             read_ready_i,
    input  wire  [63:0]     beat_i,
    input  wire             beat_valid_i,
    // The cursor. pixels_o has the six bytes that it was on in the cycle before.
    input  wire             move_i,
    input  wire  position_t position_i,
    input  wire             straddles_i,  // the bytes that matter reach into the next word
    output logic            present_o,    // in the next cycle, those at the cursor are here
    output logic [47:0]     pixels_o
);
  position_t cursor_q;
  logic [11:0] newest_q;  // the last word to have arrived; differences of places are signed
  logic [5:0] arriving_q;
  logic [4:0] even_q;  // of the cursor's word and the next, where the even one is in its bank
  logic straddles_q;

  wire signed [11:0] in_use = next_o - cursor_q[14:3];
  wire [12:0] needed = move_i ? {position_i[14:3], straddles_i} : {cursor_q[14:3], straddles_q};
  wire signed [12:0] spare = {newest_q, 1'b0} - needed;

  assign present_o = spare >= 0;

  irdc_shell_bursts #(.AW(29), .RW(12)) u_bursts (
      .clk_i, .rst_ni, .first_i, .reach_i, .run_valid_i(load_i), .run_ready_o(idle_o),
      .room_i(in_use <= 12'sd48), .word_o(read_o.word), .len_o(read_o.len), .last_o(),
      .valid_o(read_valid_o), .ready_i(read_ready_i)
  );

  always_ff @(posedge clk_i) begin
    if (read_ready_i) next_o <= next_o + 12'(read_o.len) + 1'b1;
    if (beat_valid_i) {newest_q, arriving_q} <= {newest_q + 1'b1, arriving_q + 1'b1};
    if (move_i) begin
      {cursor_q, straddles_q} <= {position_i, straddles_i};
      even_q                  <= position_i[8:4] + 5'(position_i[3]);
    end
    if (!rst_ni) begin
      {newest_q, cursor_q[14:3]}        <= '1;
      {next_o, arriving_q, straddles_q} <= '0;
    end
  end

  // Even and odd words are in separate banks, so that both words under six bytes come at once.
  logic [1:0][63:0] banks;
  logic [71:0] coarse_q;
  logic [1:0] fine_q;

  wire [167:0] ring = {banks[0][39:0], banks};

  for (genvar odd = 0; odd < 2; odd++) begin : g_bank
    irdc_ram #(.WIDTH(64), .DEPTH(32), .LATENCY(0)) u_ram (
        .clk_i,
        .we_i(beat_valid_i && arriving_q[0] == odd), .waddr_i(arriving_q[5:1]), .wdata_i(beat_i),
        .re_i(1'b1), .raddr_i(odd == 1 ? cursor_q[8:4] : even_q), .rdata_o(banks[odd])
    );
  end

  always_ff @(posedge clk_i) {coarse_q, fine_q} <= {ring[32*cursor_q[3:2]+:72], cursor_q[1:0]};

  assign pixels_o = coarse_q[8*fine_q+:48];
endmodule

`default_nettype wire
