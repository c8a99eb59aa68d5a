// Reads a program, deals its instructions to the three units, and counts those that they finish.
`default_nettype none

module irdc_looped_fetch
  import irdc_looped_pkg::*;
(
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire              start_i,
    input  wire  [25:0]      entry_i,       // the program's first word,
    input  wire  [25:0]      words_i,       // and how many it has
    output logic             done_o,
    output logic             fault_o,       // an instruction is for no unit

    output logic [25:0]      read_word_o,
    output logic [4:0]       read_words_o,
    output logic             read_valid_o,
    input  wire              read_ready_i,
    input  wire  [Lanes-1:0] rdata_i,
    input  wire              rvalid_i,      // always taken

    output logic [Lanes-1:0] word_o,
    output logic [2:0]       valid_o,       // for each unit
    input  wire  [2:0]       ready_i,
    input  wire  [2:0]       done_i,
    output logic [2:0][19:0] finished_o
);
  localparam int unsigned Burst = QueueWords / 2;

  logic [25:0] unread_q, unfinished_q;
  logic [$clog2(QueueWords):0] room_q;
  logic [Lanes-1:0] word;
  logic [3:0] retired_q;
  logic [1:0] unit_q;
  logic valid, ready, last_word, first_word_q, held_q, busy_q;

  wire asked = read_valid_o && read_ready_i;
  wire pop = valid && ready;

  irdc_fifo #(.WIDTH(Lanes), .DEPTH(QueueWords)) u_words (
      .clk_i, .rst_ni, .in_tdata_i(rdata_i), .in_tvalid_i(rvalid_i), .in_tready_o(),
      .out_tdata_o(word), .out_tvalid_o(valid), .out_tready_i(ready)
  );
  irdc_counter #(.COUNT(InstructionWords)) u_word (
      .clk_i, .rst_ni, .step_i(pop), .value_o(), .last_o(last_word)
  );

  assign {fault_o, valid_o} = 4'(held_q) << unit_q;
  assign ready = !held_q || |(valid_o & ready_i);

  always_ff @(posedge clk_i) begin
    if (ready) word_o <= word;
    if (pop && first_word_q) unit_q <= word[1:0];
    if (!read_valid_o) read_words_o <= unread_q < 26'(Burst) ? unread_q[4:0] : 5'(Burst);

    retired_q    <= 4'(InstructionWords * $countones(done_i));
    unfinished_q <= start_i ? words_i : unfinished_q - 26'(retired_q);
    for (int k = 0; k < 3; k++) finished_o[k] <= start_i ? '0 : finished_o[k] + 20'(done_i[k]);

    if (start_i) begin
      read_word_o <= entry_i;
      unread_q    <= words_i;
    end else if (asked) begin
      read_word_o <= read_word_o + 26'(Burst);
      unread_q    <= unread_q - 26'(read_words_o);
    end

    if (!rst_ni) begin
      {read_valid_o, held_q, busy_q, done_o} <= '0;
      first_word_q <= 1'b1;
      room_q       <= $bits(room_q)'(QueueWords);
    end else begin
      read_valid_o <= read_valid_o ? !read_ready_i
                                   : busy_q && unread_q != '0 && room_q >= $bits(room_q)'(Burst);
      room_q       <= room_q + $bits(room_q)'(pop) - (asked ? $bits(room_q)'(read_words_o) : '0);
      busy_q       <= start_i || (busy_q && unfinished_q != '0);
      done_o       <= busy_q && unfinished_q == '0;
      if (ready) held_q <= valid;
      if (pop) first_word_q <= last_word;
    end
  end
endmodule

`default_nettype wire
