// Stands in for the looped engine. Each instruction copies a box, through the real irdc_gather and
// irdc_scatter, to evenly spaced chunks. A first pixel of POISON hangs it in the middle of a write.
// With +stall=N it waits in N% of cycles.
`default_nettype none

module standin_engine
  import irdc_memory_pkg::*;
(
    input  wire            clk_i, rst_ni, start_i,
    input  wire  [25:0]    entry_i, words_i,
    output logic           done_o, fault_o,
    output request_t [1:0] read_o,
    output logic [1:0]     read_valid_o, rready_o,
    input  wire  [1:0]     read_ready_i, rvalid_i,
    input  wire  word_t    rdata_i,
    input  wire            rlast_i, write_ready_i, wready_i, write_done_i,
    output request_t       write_o,
    output word_t          wdata_o,
    output logic [15:0]    wstrb_o,
    output logic           write_valid_o, wvalid_o
);
  localparam logic [31:0] POISON = 32'hEFBEAD;

  // Three words. The fields are in the reverse of their order in memory.
  typedef struct packed {
    logic [63:0] unused;
    int delay, step, target, row_pitch, rows, run_pitch, runs, chunks, size, source;
  } copy_t;

  enum {IDLE, FETCH, WAIT, COPY, HUNG} state;
  copy_t copy;
  request_t fetch;
  logic [127:0] chunk;
  logic fetch_valid, go, open, chunk_valid, scatter_ready, written;
  int at, stop, moved, stall = 0;

  initial void'($value$plusargs("stall=%d", stall));

  assign {read_o[0], read_valid_o[0], rready_o[0]} = {fetch, fetch_valid, open};

  irdc_gather u_gather (
      .clk_i, .rst_ni, .start_i(go), .address_i(copy.source), .size_i(copy.size),
      .chunks_i(copy.chunks), .runs_i(copy.runs), .run_pitch_i(copy.run_pitch),
      .rows_i(copy.rows), .row_pitch_i(copy.row_pitch),
      .read_o(read_o[1]), .read_valid_o(read_valid_o[1]), .read_ready_i(read_ready_i[1]),
      .rdata_i, .rlast_i, .rvalid_i(rvalid_i[1]), .rready_o(rready_o[1]),
      .chunk_o(chunk), .chunk_valid_o(chunk_valid), .chunk_ready_i(scatter_ready && open)
  );
  irdc_scatter u_scatter (
      .address_i(copy.target + moved * copy.step), .size_i(copy.size),
      .chunk_i(chunk | '1 << (16 << copy.size)),
      .last_i(moved == copy.rows * copy.runs * copy.chunks - 1),
      .valid_i(chunk_valid && open), .ready_o(scatter_ready), .done_o(written), .*
  );

  task automatic next(int word, int last);
    {at, stop} <= {word, last};
    fetch <= '{address: '{buffer: PROGRAM, word: word}, words: 3};
    {fetch_valid, done_o} <= word == last ? 2'b01 : 2'b10;
    state <= word == last ? IDLE : FETCH;
  endtask

  always @(posedge clk_i) begin
    {go, done_o} <= '0;
    open <= state != HUNG && (stall == 0 || $urandom_range(99) >= stall);
    if (read_ready_i[0]) fetch_valid <= 1'b0;
    case (state)
      IDLE: if (start_i) next(entry_i, entry_i + words_i);
      FETCH: if (rvalid_i[0] && open) begin
        copy <= {rdata_i, copy[383:128]};
        if (rlast_i) state <= WAIT;
      end
      WAIT: begin
        if (copy.size > 3) fault_o <= 1'b1;
        else if (copy.delay != 0) copy.delay <= copy.delay - 1;
        else {go, moved, state} <= {1'b1, 32'd0, COPY};
      end
      COPY: begin
        if (chunk_valid && scatter_ready && open) begin
          if (chunk >> (16 << copy.size) != '0) $fatal(1, "a chunk has bits above its size");
          moved <= moved + 1;
          if (moved == 0 && chunk == POISON) state <= HUNG;
        end
        if (written) next(at + 3, stop);
      end
      default: ;
    endcase
    if (!rst_ni) {state, fetch_valid, fault_o, go, done_o} <= {IDLE, 4'd0};
  end
endmodule

`default_nettype wire
