// Binary matrix unit: y[j] is the number of i for which x[i] equals w[i][j].
//
// A vector takes SF * NF cycles, where SF = ceil(MW / SIMD) and NF = ceil(MH / PE).
//
// A word of weights serves REUSE vectors in turn, so there is time to read it in PARTS pieces from a
// memory that is narrower and deeper. Piece k is for the k-th slice of L = ceil(SIMD / PARTS) lanes.
// Each slice works a cycle after the one below it, so no piece has to wait for the others.
//
// Piece k of neuron fold n and synapse fold s is at address (n * SF + s) * PARTS + k. It has
// w[s * SIMD + k * L + i][n * PE + p] in bit i * PE + p, recoded as irdc_xnor_popcount says.
// Weights beyond MW or SIMD are 1, so that they never match.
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
    parameter int unsigned COLUMN        = IN_LANES,  // see irdc_matrix_feed
    parameter int unsigned VECTORS_DEPTH = 8,   // likewise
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
  localparam int unsigned Lanes = (SIMD + PARTS - 1) / PARTS * PARTS;
  localparam int unsigned PieceBits = Lanes / PARTS * PE;
  localparam int unsigned Pieces = NF * SF * PARTS;

  logic [SIMD-1:0] activations;
  logic room, step, pass_end, valid, last;

  irdc_matrix_feed #(
      .BITS(1), .MW(MW), .LANES(IN_LANES), .SIMD(SIMD), .COLUMN(COLUMN), .SLICES(PARTS),
      .NF(NF), .REUSE(REUSE), .DEPTH(VECTORS_DEPTH), .BLOCK(VECTORS_BLOCK)
  ) u_feed (
      .room_i(room), .step_o(step), .pass_end_o(pass_end),
      .word_o(activations), .valid_o(valid), .last_o(last), .*
  );

  // Weights. A piece is in weights_q three cycles after its step, and the two cycles between go to
  // whichever of its address and its data needs them. Block RAM may feed up to three registers.
  localparam bit Registered = WEIGHTS_BLOCK && PARTS > 3;
  localparam int unsigned Latency = Registered ? 2 : WEIGHTS_BLOCK || Pieces > 256 ? 1 : 0;
  localparam int unsigned AW = Pieces > 1 ? $clog2(Pieces) : 1;
  localparam int unsigned Reach = 384;  // flip-flops on one enable
  localparam int unsigned Enables = (PieceBits + Reach - 1) / Reach;

  logic [(REUSE > 1 ? $clog2(REUSE) : 1)-1:0] turn;
  logic [AW-1:0] next, address;
  logic [PieceBits-1:0] piece;
  logic [PARTS-1:0][PieceBits-1:0] weights_q;
  logic [PARTS-1:0] coming_q;  // the piece that the memory gives in the next cycle

  irdc_counter #(.COUNT(REUSE)) u_turn (.clk_i, .rst_ni, .step_i(step), .value_o(turn), .last_o());
  irdc_counter #(.COUNT(Pieces)) u_next (
      .clk_i, .rst_ni, .step_i(step && 32'(turn) < PARTS), .value_o(next), .last_o()
  );
  irdc_delay #(.WIDTH(AW), .STEPS(32'(Latency == 0))) u_address (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(next), .out_o(address)
  );
  irdc_rom #(
      .WIDTH(PieceBits), .DEPTH(Pieces), .BLOCK(WEIGHTS_BLOCK), .FILE(WEIGHTS_FILE),
      .LATENCY(Latency), .EARLY(Latency < 2)
  ) u_weights (.clk_i, .re_i(1'b1), .raddr_i(address), .rdata_o(piece));

  always_ff @(posedge clk_i) coming_q <= PARTS'({coming_q, turn == '0});

  for (genvar k = 0; k < PARTS; k++) begin : g_piece
    logic [Enables-1:0] load;

    irdc_copies #(.COPIES(Enables)) u_load (.clk_i, .in_i(coming_q[k]), .out_o(load));

    for (genvar low = 0; low < PieceBits; low += Reach) begin : g_enable
      localparam int unsigned Bits = low + Reach < PieceBits ? Reach : PieceBits - low;
      always_ff @(posedge clk_i) begin
        if (REUSE == 1 || load[low/Reach]) weights_q[k][low+:Bits] <= piece[low+:Bits];
      end
    end
  end

  // Arithmetic
  logic [PE-1:0][$clog2(Lanes+1)-1:0] count;
  logic [PE-1:0][OUT_BITS-1:0] partial;
  logic partial_valid, partial_last;

  irdc_xnor_popcount #(.SIMD(Lanes), .PE(PE), .TAG_BITS(2), .SLICES(PARTS)) u_popcount (
      .clk_i, .rst_ni, .activations_i(Lanes'(activations)), .weights_i(weights_q), .tag_i({valid, last}),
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
