// The looped engine. Three units follow one program, each its own instructions and at its own pace:
//
//   load    memory -> tiles of feature maps, weights, lists of taps, tables and constants on chip
//   run     sequencer -> operands -> array -> post-processor -> a ring of results
//   store   the ring -> memory
//
// irdc_looped_pkg has the instructions, and docs/looped.md is the manual.
`default_nettype none

module irdc_looped
  import irdc_looped_pkg::*;
  import irdc_memory_pkg::request_t;
  import irdc_memory_pkg::word_t;
#(
    parameter int unsigned ROWS         = 8,     // pixels at once, from 1 to 8
    parameter int unsigned MAP_WORDS    = 1024,  // in each row's bank; a power of two up to 4096
    parameter int unsigned WEIGHT_WORDS = 1024,  // of each filter; likewise
    parameter bit          ULTRA        = 0      // 1: the weights are in UltraRAM
) (
    input  wire            clk_i,
    input  wire            rst_ni,
    input  wire            start_i,
    input  wire  [25:0]    entry_i,  // the program's first word,
    input  wire  [25:0]    words_i,  // and how many it has
    output logic           done_o,
    output logic           fault_o,

    // Reader 0 fetches the program, and reader 1 everything else.
    output request_t [1:0] read_o,
    output logic [1:0]     read_valid_o,
    input  wire  [1:0]     read_ready_i,
    input  wire word_t     rdata_i,
    input  wire            rlast_i,
    input  wire  [1:0]     rvalid_i,
    output logic [1:0]     rready_o,

    output request_t       write_o,
    output logic           write_valid_o,
    input  wire            write_ready_i,
    output word_t          wdata_o,
    output logic [15:0]    wstrb_o,
    output logic           wvalid_o,
    input  wire            wready_i,
    input  wire            write_done_i
);
  if (ROWS < 1 || ROWS > Beats) begin : g_bad_rows
    $error("ROWS must be from 1 to 8");
  end
  if (!$onehot(MAP_WORDS) || !$onehot(WEIGHT_WORDS) || (MAP_WORDS | WEIGHT_WORDS) >= 8192)
  begin : g_bad_words
    $error("MAP_WORDS and WEIGHT_WORDS must be powers of two up to 4096");
  end

  // The program
  word_t word;
  load_t load;
  run_t run;
  store_t store;
  logic [2:0][19:0] finished;
  logic [2:0] valid, ready, start, done;

  assign read_o[0].address.buffer = irdc_memory_pkg::PROGRAM;
  assign read_o[0].words[19:5] = '0;
  assign rready_o[0] = 1'b1;

  irdc_looped_fetch u_fetch (
      .clk_i, .rst_ni, .start_i, .entry_i, .words_i, .done_o, .fault_o,
      .read_word_o(read_o[0].address.word), .read_words_o(read_o[0].words[4:0]),
      .read_valid_o(read_valid_o[0]), .read_ready_i(read_ready_i[0]),
      .rdata_i, .rvalid_i(rvalid_i[0]),
      .word_o(word), .valid_o(valid), .ready_i(ready), .done_i(done), .finished_o(finished)
  );
  irdc_looped_queue #(.BITS($bits(load))) u_loads (
      .clk_i, .rst_ni, .word_i(word), .valid_i(valid[LOAD]), .ready_o(ready[LOAD]),
      .finished_i(finished), .body_o(load), .start_o(start[LOAD]), .done_i(done[LOAD])
  );
  irdc_looped_queue #(.BITS($bits(run))) u_runs (
      .clk_i, .rst_ni, .word_i(word), .valid_i(valid[RUN]), .ready_o(ready[RUN]),
      .finished_i(finished), .body_o(run), .start_o(start[RUN]), .done_i(done[RUN])
  );
  irdc_looped_queue #(.BITS($bits(store))) u_stores (
      .clk_i, .rst_ni, .word_i(word), .valid_i(valid[STORE]), .ready_o(ready[STORE]),
      .finished_i(finished), .body_o(store), .start_o(start[STORE]), .done_i(done[STORE])
  );

  // Load
  word_t chunk;
  fill_t fill;
  logic chunk_valid, chunk_ready;

  irdc_gather u_gather (
      .clk_i, .rst_ni, .start_i(start[LOAD] && load.rows != '0),
      .address_i(load.address), .size_i(load.size), .chunks_i(load.chunks),
      .runs_i(load.runs), .run_pitch_i(load.run_pitch),
      .rows_i(load.rows), .row_pitch_i(load.row_pitch),
      .read_o(read_o[1]), .read_valid_o(read_valid_o[1]), .read_ready_i(read_ready_i[1]),
      .rdata_i, .rlast_i, .rvalid_i(rvalid_i[1]), .rready_o(rready_o[1]),
      .chunk_o(chunk), .chunk_valid_o(chunk_valid), .chunk_ready_i(chunk_ready)
  );
  irdc_looped_load #(.ROWS(ROWS)) u_load (
      .clk_i, .rst_ni, .start_i(start[LOAD]), .load_i(load), .done_o(done[LOAD]),
      .chunk_i(chunk), .chunk_valid_i(chunk_valid), .chunk_ready_o(chunk_ready), .fill_o(fill)
  );

  // Run
  step_t step;
  token_t token;
  word_t early_pixels[ROWS], pixels[ROWS], weights[Block];
  logic signed [SumBits-1:0] sums[Block];
  tally_t tallies[Block];
  logic [Block-1:0][15:0] results;
  logic [5:0] freed;
  logic [4:0] tally_slot;
  logic results_valid;

  irdc_looped_sequencer u_sequencer (
      .clk_i, .rst_ni, .start_i(start[RUN]), .run_i(run), .fill_i(fill), .freed_i(freed),
      .step_o(step), .done_o(done[RUN])
  );
  irdc_looped_operands #(
      .ROWS(ROWS), .MAP_WORDS(MAP_WORDS), .WEIGHT_WORDS(WEIGHT_WORDS), .ULTRA(ULTRA)
  ) u_operands (
      .clk_i, .kind_i(run.kind), .fill_i(fill), .step_i(step),
      .pixels_o(early_pixels), .weights_o(weights)
  );
  // The chips that have UltraRAM run out of LUTs long before flip-flops.
  irdc_looped_array #(.ROWS(ROWS), .FLOPS(ULTRA)) u_array (
      .clk_i, .rst_ni, .run_i(run), .step_i(step), .pixels_i(early_pixels), .pixels_o(pixels),
      .weights_i(weights), .token_o(token), .sums_o(sums)
  );
  irdc_looped_post #(.ROWS(ROWS)) u_post (
      .clk_i, .rst_ni, .run_i(run), .fill_i(fill), .step_i(step), .pixels_i(pixels),
      .token_i(token), .sums_i(sums), .tally_slot_o(tally_slot), .tallies_i(tallies),
      .results_o(results), .valid_o(results_valid)
  );

  // Store
  word_t piece;
  logic [31:0] address;
  logic [1:0] size;
  logic last, piece_valid, piece_ready, written;

  irdc_looped_store #(.ROWS(ROWS)) u_store (
      .clk_i, .rst_ni, .start_i(start[STORE]), .store_i(store), .done_o(done[STORE]),
      .results_i(results), .valid_i(results_valid), .freed_o(freed),
      .tally_slot_i(tally_slot), .tallies_o(tallies),
      .address_o(address), .size_o(size), .chunk_o(piece), .last_o(last),
      .valid_o(piece_valid), .ready_i(piece_ready), .written_i(written)
  );
  irdc_scatter u_scatter (
      .clk_i, .rst_ni, .address_i(address), .size_i(size), .chunk_i(piece), .last_i(last),
      .valid_i(piece_valid), .ready_o(piece_ready), .done_o(written),
      .write_o, .write_valid_o, .write_ready_i,
      .wdata_o, .wstrb_o, .wvalid_o, .wready_i, .write_done_i
  );
endmodule

`default_nettype wire
