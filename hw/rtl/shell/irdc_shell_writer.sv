// Writes the heads' records to memory. Each head has its own list and its own count of frames,
// so none waits for another. A burst starts only when all its words are at hand.
`default_nettype none

module irdc_shell_writer
  import irdc_shell_pkg::*;
#(
    parameter int unsigned         HEADS    = 1,   // output streams
    parameter logic [HEADS*32-1:0] CELLS    = 64,  // of head k, in slice k
    parameter logic [HEADS*32-1:0] CHANNELS = 24,  // likewise
    parameter logic [HEADS*96-1:0] SCORES   = 0    // likewise
) (
    input  wire                 clk_i,
    input  wire                 rst_ni,
    input  wire  store_t        store_i,
    input  wire  frame_t        submitted_i,
    input  wire                 halt_i,     // start no more bursts
    output logic                quiet_o,    // no burst is under way
    output frame_t [HEADS-1:0]  written_o,  // each head's frames that are wholly in memory
    input  wire  [HEADS*16-1:0] head_tdata_i,
    input  wire  [HEADS-1:0]    head_tvalid_i,
    output logic [HEADS-1:0]    head_tready_o,
    output logic [24:0]         awline_o,
    output logic [3:0]          awlen_o,
    output logic                awvalid_o,
    input  wire                 awready_i,
    output logic [63:0]         wdata_o,
    output logic                wlast_o,
    output logic                wvalid_o,
    input  wire                 wready_i,
    input  wire                 bvalid_i
);
  localparam int unsigned HW = HEADS > 1 ? $clog2(HEADS) : 1;

  // Each list starts on a 128-byte line, and has room for every cell.
  function automatic int unsigned first_line(int unsigned head);
    int unsigned lines = 0;
    for (int unsigned k = 0; k < head; k++) begin
      lines += (CELLS[32*k+:32] * record_words(CHANNELS[32*k+:32]) + 15) / 16;
    end
    return lines;
  endfunction

  write_t [HEADS-1:0] offers;
  logic [HEADS-1:0][63:0] words;
  logic [HEADS-1:0] offered;
  logic [HW-1:0] next_q, head_q, answered;
  logic [24:0] results, results_q, line_q;
  logic [4:0] left_q;  // beats of the burst that are still in the collector
  logic wanted_q, chosen_q, can_wait, awaited, answer_last;

  wire step = !wvalid_o || wready_i;
  wire pop = step && left_q != '0;
  wire choose = wanted_q && step && left_q == '0 && !awvalid_o && can_wait && !halt_i;

  // An offer stands until it is taken, so the choice among them can be a cycle old.
  always_ff @(posedge clk_i) begin
    for (int k = 0; k < HEADS; k++) if (k == 0 || offered[k]) next_q <= HW'(k);
    wanted_q <= rst_ni && |offered;
  end

  for (genvar k = 0; k < HEADS; k++) begin : g_head
    irdc_shell_collector #(
        .CELLS(CELLS[32*k+:32]), .CHANNELS(CHANNELS[32*k+:32]), .SCORES(SCORES[96*k+:96]),
        .LINE(first_line(k))
    ) u_collector (
        .clk_i, .rst_ni, .store_i, .submitted_i,
        .in_tdata_i(head_tdata_i[16*k+:16]), .in_tvalid_i(head_tvalid_i[k]),
        .in_tready_o(head_tready_o[k]),
        .write_o(offers[k]), .write_valid_o(offered[k]), .write_ready_i(choose && next_q == k),
        .pop_i(pop && head_q == k), .word_o(words[k])
    );

    always_ff @(posedge clk_i) begin
      if (!rst_ni) written_o[k] <= '0;
      else if (bvalid_i && answer_last && answered == k) written_o[k] <= written_o[k] + 1'b1;
    end
  end

  irdc_shell_field #(.FIELD(RESULTS), .WIDTH(25), .LSB(7)) u_results (
      .clk_i, .store_i, .slot_i(offers[next_q].slot), .value_o(results)
  );
  irdc_fifo #(.WIDTH(HW + 1), .DEPTH(8)) u_unanswered (
      .clk_i, .rst_ni,
      .in_tdata_i({next_q, offers[next_q].last}), .in_tvalid_i(choose), .in_tready_o(can_wait),
      .out_tdata_o({answered, answer_last}), .out_tvalid_o(awaited), .out_tready_i(bvalid_i)
  );

  assign quiet_o = !chosen_q && !awaited;

  always_ff @(posedge clk_i) begin
    chosen_q  <= choose;
    awvalid_o <= chosen_q || (awvalid_o && !awready_i);
    if (chosen_q) awline_o <= results_q + line_q;
    if (step) {wvalid_o, wlast_o, wdata_o} <= {pop, left_q == 5'd1, words[head_q]};
    if (pop) left_q <= left_q - 1'b1;
    if (choose) begin
      head_q    <= next_q;
      results_q <= results;
      line_q    <= offers[next_q].line;
      awlen_o   <= offers[next_q].len;
      left_q    <= offers[next_q].len + 5'd1;
    end
    if (!rst_ni) {chosen_q, awvalid_o, wvalid_o, left_q} <= '0;
  end
endmodule

`default_nettype wire
