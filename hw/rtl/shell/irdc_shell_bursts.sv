// Cuts a run of words into bursts, one every other cycle. Each stays inside a line of 16 words.
//
// reach_i places the run's last word, with the line of its first word as line 1. So the lines are
// counted upwards from a constant, which takes no LUTs.
`default_nettype none

module irdc_shell_bursts #(
    parameter int unsigned AW = 26,  // bits in the address of a word
    parameter int unsigned RW = 21   // bits in a reach
) (
    input  wire           clk_i,
    input  wire           rst_ni,
    input  wire  [AW-1:0] first_i,
    input  wire  [RW-1:0] reach_i,
    input  wire           run_valid_i,
    output logic          run_ready_o,
    input  wire           room_i,  // another burst may be offered
    output logic [AW-1:0] word_o,  // the burst's first
    output logic [3:0]    len_o,   // its words, less one
    output logic          last_o,  // it ends the run
    output logic          valid_o,
    input  wire           ready_i
);
  logic [RW-1:0] reach_q;
  logic [RW-5:0] line_q;

  wire signed [4:0] rest = 5'(reach_q[3:0]) - 5'(word_o[3:0]);  // negative only for an empty run
  wire finishes = line_q == reach_q[RW-1:4] && rest >= 0;
  wire taken = valid_o && ready_i;

  always_ff @(posedge clk_i) begin
    len_o  <= finishes ? rest[3:0] : ~word_o[3:0];
    last_o <= finishes;
    if (run_ready_o) begin
      run_ready_o <= !run_valid_i;
      word_o      <= first_i;
      reach_q     <= reach_i;
      line_q      <= (RW - 4)'(1);
    end else if (taken) begin
      run_ready_o <= last_o;
      word_o      <= {word_o[AW-1:4] + 1'b1, 4'd0};
      line_q      <= line_q + 1'b1;
    end
    valid_o <= valid_o ? !ready_i : !run_ready_o && room_i;
    if (!rst_ni) {run_ready_o, valid_o} <= 2'b10;
  end
endmodule

`default_nettype wire
