// Packs one head's elements into records, and keeps those of the cells that may hold an object.
//
// A cell is kept if one of its SCORES reaches the slot's LEVEL. The last cell is always kept, and
// ends the frame's list. A record goes into the buffer as it arrives, and is taken back if its
// cell fails. Kept words are offered in bursts of 16, and the rest when the frame ends.
`default_nettype none

module irdc_shell_collector
  import irdc_shell_pkg::*;
#(
    parameter int unsigned CELLS    = 64,  // cells in a frame
    parameter int unsigned CHANNELS = 24,  // elements in a cell
    parameter logic [95:0] SCORES   = 0,   // {step, stop, first} of a range of channels
    parameter int unsigned LINE     = 0    // where the list starts in a frame's results
) (
    input  wire          clk_i,
    input  wire          rst_ni,
    input  wire  store_t store_i,
    input  wire  frame_t submitted_i,
    input  wire  [15:0]  in_tdata_i,
    input  wire          in_tvalid_i,
    output logic         in_tready_o,
    // The offer is out of date for one cycle after it is taken.
    output write_t       write_o,
    output logic         write_valid_o,
    input  wire          write_ready_i,
    input  wire          pop_i,
    output logic [63:0]  word_o  // the oldest, until pop_i
);
  localparam int unsigned FIRST = SCORES[31:0], STOP = SCORES[63:32], STEP = SCORES[95:64];
  localparam bit FILTER = FIRST < STOP && CELLS > 1;
  localparam int unsigned AW = $clog2(24 + (FILTER ? record_words(CHANNELS) : 1));
  localparam int unsigned LW = $clog2(LINE + CELLS * record_words(CHANNELS) / 16 + 2);
  localparam int unsigned CW = $clog2(CHANNELS + 6);

  // Which places in a record hold a score.
  function automatic logic [2**CW-1:0] scores();
    scores = '0;
    for (int unsigned k = FIRST; FILTER && k < STOP; k += STEP) scores[k+2] = 1'b1;
  endfunction

  localparam logic [2**CW-1:0] IS_SCORE = scores();

  logic [AW:0] written_q, kept_q, end_q, offered_q, read_q;  // in words, each behind the last
  logic [CW-1:0] at_q;  // in the record, in elements; the cell's number takes the first two
  logic [(CELLS > 1 ? $clog2(CELLS) : 1)-1:0] number;
  logic signed [15:0] level, level_q;
  frame_t frame_q;
  logic last_cell, hit_q, ending_q;

  wire cell_end = at_q == CW'(CHANNELS + 1);
  wire frame_end = cell_end && last_cell;
  wire full = written_q == {!read_q[AW], read_q[AW-1:0]};
  wire take = in_tvalid_i && in_tready_o;
  wire keep = !FILTER || last_cell || hit_q || (IS_SCORE[at_q] && $signed(in_tdata_i) >= level_q);
  wire [AW:0] waiting = (ending_q ? end_q : kept_q) - offered_q;
  wire whole_burst = waiting[AW:4] != '0;
  wire [AW:0] next = written_q + 1'b1;
  wire [LW-1:0] next_line = write_o.line[LW-1:0] + 1'b1;

  // Nothing is taken for a frame that was not submitted: its slot names no buffer.
  assign in_tready_o = !full && frame_q != submitted_i && !(frame_end && ending_q);

  irdc_counter #(.COUNT(CELLS)) u_cell (
      .clk_i, .rst_ni, .step_i(take && cell_end), .value_o(number), .last_o(last_cell)
  );
  irdc_shell_field #(.FIELD(LEVEL), .WIDTH(16)) u_level (
      .clk_i, .store_i, .slot_i(frame_q[2:0]), .value_o(level)
  );

  // An element fills the rest of its word too, so that padding is never undefined.
  wire first = at_q == CW'(2);
  wire [3:0][15:0] lanes = {{2{in_tdata_i}}, first ? 32'(number) : {2{in_tdata_i}}};

  for (genvar lane = 0; lane < 4; lane++) begin : g_lane
    irdc_ram #(.WIDTH(16), .DEPTH(2 ** AW), .LATENCY(0)) u_ram (
        .clk_i,
        .we_i(take && (first || int'(at_q[1:0]) < lane + 1)),
        .waddr_i(written_q[AW-1:0]), .wdata_i(lanes[lane]),
        .re_i(1'b1), .raddr_i(read_q[AW-1:0]), .rdata_o(word_o[16*lane+:16])
    );
  end

  always_ff @(posedge clk_i) begin
    level_q       <= level;
    write_valid_o <= ending_q || whole_burst;
    write_o.len   <= whole_burst ? 4'd15 : waiting[3:0] - 1'b1;
    write_o.last  <= ending_q && (!whole_burst || waiting == 16);

    if (take) begin
      at_q  <= cell_end ? CW'(2) : at_q + 1'b1;
      hit_q <= keep && !cell_end;
      if (cell_end || &at_q[1:0]) begin
        written_q <= cell_end && !keep ? kept_q : next;
        if (keep) kept_q <= next;
      end
      if (frame_end) begin
        frame_q  <= frame_q + 1'b1;
        end_q    <= next;
        ending_q <= 1'b1;
      end
    end
    if (write_ready_i) begin
      offered_q    <= offered_q + (AW + 1)'(write_o.len) + 1'b1;
      write_o.line <= write_o.last ? 25'(LINE) : 25'(next_line);
      if (write_o.last) {write_o.slot, ending_q} <= {write_o.slot + 1'b1, 1'b0};
    end
    if (pop_i) read_q <= read_q + 1'b1;

    if (!rst_ni) begin
      {written_q, kept_q, offered_q, read_q, frame_q, hit_q, ending_q} <= '0;
      {write_valid_o, write_o.slot} <= '0;
      at_q         <= CW'(2);
      write_o.line <= 25'(LINE);
    end
  end
endmodule

`default_nettype wire
