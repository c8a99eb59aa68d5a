// Binary matrix unit: y[j] is the number of i for which x[i] equals w[i][j].
//
// A vector takes SF * NF cycles, where SF = ceil(MW / SIMD) and NF = ceil(MH / PE).
//
// The weight word of neuron fold n and synapse fold s has w[s * SIMD + i][n * PE + p] in bit
// i * PE + p, recoded as irdc_xnor_popcount says. Weights beyond MW are 1, so that they never
// match. A word serves REUSE vectors in turn, so there is time to read it in PARTS pieces from a
// memory that is narrower and deeper. Piece k is at address (n * SF + s) * PARTS + k.
`default_nettype none

module irdc_matrix_xnor #(
    parameter int unsigned MW            = 72,  // values in an input vector
    parameter int unsigned MH            = 8,   // values in an output vector
    parameter int unsigned SIMD          = 36,  // lanes of a PE
    parameter int unsigned PE            = 4,   // processing elements
    parameter int unsigned IN_LANES      = 4,   // values in an input beat; divides MW and SIMD
    parameter int unsigned OUT_LANES     = 2,   // values in an output beat; divides MH and PE
    parameter int unsigned REUSE         = 2,   // vectors that share a weight word; divides a frame
    parameter int unsigned PARTS         = 2,   // reads for a weight word, at most REUSE
    parameter int unsigned OUT_BITS      = 7,   // of y, unsigned
    parameter int unsigned VECTORS_DEPTH = 8,   // see irdc_matrix_feed
    parameter int unsigned RESULTS_DEPTH = 16,  // see irdc_matrix_drain
    parameter bit          VECTORS_BLOCK = 0,   // 1: block RAM, 0: LUTs
    parameter bit          RESULTS_BLOCK = 0,   // likewise
    parameter bit          WEIGHTS_BLOCK = 0,   // likewise
    parameter              WEIGHTS_FILE  = "weights.mem"  // contents
) (
    input  wire                           clk_i,
    input  wire                           rst_ni,
    input  wire  [IN_LANES-1:0]           in_tdata_i,
    input  wire                           in_tvalid_i,
    output logic                          in_tready_o,
    output logic [OUT_LANES*OUT_BITS-1:0] out_tdata_o,
    output logic                          out_tvalid_o,
    input  wire                           out_tready_i
);
  if (PARTS < 1 || PARTS > REUSE) begin : g_bad_parts
    $error("PARTS must be from 1 to REUSE");
  end

  localparam int unsigned SF = (MW + SIMD - 1) / SIMD;
  localparam int unsigned NF = (MH + PE - 1) / PE;
  localparam int unsigned PieceBits = (SIMD * PE + PARTS - 1) / PARTS;
  localparam int unsigned Pieces = NF * SF * PARTS;

  logic [SIMD-1:0] activations;
  logic room, step, pass_end, valid, last;

  irdc_matrix_feed #(
      .BITS(1), .MW(MW), .LANES(IN_LANES), .SIMD(SIMD), .NF(NF), .REUSE(REUSE), .LEAD(PARTS - 1),
      .DEPTH(VECTORS_DEPTH), .BLOCK(VECTORS_BLOCK)
  ) u_feed (
      .room_i(room), .step_o(step), .pass_end_o(pass_end),
      .word_o(activations), .valid_o(valid), .last_o(last), .*
  );

  // Weights
  logic [(REUSE > 1 ? $clog2(REUSE) : 1)-1:0] turn;
  logic [(Pieces > 1 ? $clog2(Pieces) : 1)-1:0] address;
  logic [PARTS-1:0][PieceBits-1:0] pieces;
  logic [SIMD*PE-1:0] weights_q;
  logic whole;

  irdc_counter #(.COUNT(REUSE)) u_turn (.clk_i, .rst_ni, .step_i(step), .value_o(turn), .last_o());
  irdc_counter #(.COUNT(Pieces)) u_address (
      .clk_i, .rst_ni, .step_i(step && 32'(turn) < PARTS), .value_o(address), .last_o()
  );
  irdc_rom #(.WIDTH(PieceBits), .DEPTH(Pieces), .BLOCK(WEIGHTS_BLOCK), .FILE(WEIGHTS_FILE)) u_weights (
      .clk_i, .re_i(1'b1), .raddr_i(address), .rdata_o(pieces[PARTS-1])
  );
  irdc_delay #(.STEPS(PARTS)) u_whole (
      .clk_i, .rst_ni, .step_i(1'b1), .in_i(step && turn == '0), .out_o(whole)
  );

  if (PARTS > 1) begin : g_collect
    logic [PARTS-2:0][PieceBits-1:0] earlier_q;
    always_ff @(posedge clk_i) earlier_q <= pieces[PARTS-1:1];
    assign pieces[PARTS-2:0] = earlier_q;
  end

  always_ff @(posedge clk_i) if (REUSE == 1 || whole) weights_q <= (SIMD * PE)'(pieces);

  // Arithmetic
  logic [PE-1:0][$clog2(SIMD+1)-1:0] count;
  logic [PE-1:0][OUT_BITS-1:0] partial;
  logic partial_valid, partial_last;

  irdc_xnor_popcount #(.SIMD(SIMD), .PE(PE), .TAG_BITS(2)) u_popcount (
      .clk_i, .rst_ni, .activations_i(activations), .weights_i(weights_q), .tag_i({valid, last}),
      .count_o(count), .tag_o({partial_valid, partial_last})
  );

  always_comb for (int p = 0; p < PE; p++) partial[p] = OUT_BITS'(count[p]);

  irdc_matrix_drain #(
      .BITS(OUT_BITS), .MH(MH), .PE(PE), .LANES(OUT_LANES), .REUSE(REUSE), .ACCUMULATE(SF > 1),
      .DEPTH(RESULTS_DEPTH), .BLOCK(RESULTS_BLOCK)
  ) u_drain (
      .room_o(room), .pass_end_i(pass_end),
      .partial_i(partial), .valid_i(partial_valid), .last_i(partial_last), .*
  );
endmodule

`default_nettype wire
