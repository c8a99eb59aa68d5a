// Multi-bit matrix unit on DSP slices: y[j] is the sum over i of x[i] * w[i][j].
//
// A vector takes SF * NF cycles, where SF = ceil(MW / SIMD) and NF = ceil(MH / PE). The SIMD slices
// of a PE form a cascade, so lane i runs i cycles late. With PACKED, one slice serves two PEs: it
// multiplies x by w1 * 2**F + w0, where F = 25 - WEIGHT_BITS, and the sums over the lanes for w0
// must fit in F signed bits.
//
// Lane i has a memory of its own, with files as irdc_rom names them. Its word
// n * SF + s holds w[s * SIMD + i][n * PE + p] for each p. With PACKED, w1 is stored less one where
// w0 is negative, since w0's sign extension borrows that.
`default_nettype none

module irdc_matrix_dsp #(
    parameter int unsigned MW            = 12,  // values in an input vector
    parameter int unsigned MH            = 8,   // values in an output vector
    parameter int unsigned SIMD          = 3,   // lanes of a PE
    parameter int unsigned PE            = 4,   // processing elements; even with PACKED
    parameter int unsigned IN_LANES      = 3,   // values in an input beat; divides MW and SIMD
    parameter int unsigned OUT_LANES     = 2,   // values in an output beat; divides MH and PE
    parameter int unsigned IN_BITS       = 8,   // of x, at most 17
    parameter bit          IN_SIGNED     = 0,   // whether x is two's complement
    parameter int unsigned WEIGHT_BITS   = 6,   // of a stored weight, signed
    parameter bit          PACKED        = 1,   // two PEs to a slice
    parameter int unsigned OUT_BITS      = 18,  // of y, signed
    parameter bit          SKEWED        = 0,   // 1: the feed makes the lanes late, 0: delay lines do
    parameter int unsigned COLUMN        = IN_LANES,  // see irdc_matrix_feed
    parameter int unsigned VECTORS_DEPTH = 16,  // likewise
    parameter int unsigned RESULTS_DEPTH = 16,  // see irdc_matrix_drain
    parameter bit          VECTORS_BLOCK = 0,   // 1: block RAM, 0: LUTs
    parameter bit          RESULTS_BLOCK = 0,   // likewise
    parameter bit          WEIGHTS_BLOCK = 0,   // likewise
    parameter              WEIGHTS_FILE  = "weights.mem"  // contents
) (
    input  wire                           clk_i,
    input  wire                           rst_ni,
    input  wire  [IN_LANES*IN_BITS-1:0]   in_tdata_i,
    input  wire                           in_tvalid_i,
    output logic                          in_tready_o,
    output logic [OUT_LANES*OUT_BITS-1:0] out_tdata_o,
    output logic                          out_tvalid_o,
    input  wire                           out_tready_i
);
  if (PACKED && PE % 2 != 0) begin : g_bad_fold
    $error("PE must be even with PACKED");
  end

  localparam int unsigned SF = (MW + SIMD - 1) / SIMD;
  localparam int unsigned NF = (MH + PE - 1) / PE;
  localparam int unsigned AW = SF * NF > 1 ? $clog2(SF * NF) : 1;
  localparam int unsigned Chains = PACKED ? PE / 2 : PE;
  localparam int unsigned Field = 25 - WEIGHT_BITS;
  localparam int unsigned OperandBits = PACKED ? 25 : WEIGHT_BITS;

  typedef logic signed [47:0] sum_t;

  // Starting from here keeps the lower field positive, so it never borrows from the upper.
  localparam sum_t Offset = sum_t'(PACKED) << (Field - 1);

  logic [SIMD-1:0][IN_BITS-1:0] activations;
  logic [AW-1:0] address[SIMD];
  logic room, step, read, pass_end, valid, last;
  sum_t sums[SIMD+1][Chains];

  irdc_matrix_feed #(
      .BITS(IN_BITS), .MW(MW), .LANES(IN_LANES), .SIMD(SIMD), .COLUMN(COLUMN),
      .SLICES(SKEWED ? SIMD : 1), .NF(NF), .REUSE(1), .DEPTH(VECTORS_DEPTH), .BLOCK(VECTORS_BLOCK)
  ) u_feed (
      .room_i(room), .step_o(step), .pass_end_o(pass_end),
      .word_o(activations), .valid_o(valid), .last_o(last), .*
  );

  // Weights come two cycles after their step, as the feed's word does. Block RAM needs the second
  // for its output register. LUTs do not, so their address waits instead.
  irdc_delay #(.STEPS(32'(!WEIGHTS_BLOCK))) u_read (.clk_i, .rst_ni, .step_i(1'b1), .in_i(step), .out_o(read));
  irdc_counter #(.COUNT(SF * NF)) u_address (.clk_i, .rst_ni, .step_i(read), .value_o(address[0]), .last_o());

  for (genvar i = 0; i < SIMD; i++) begin : g_lane
    logic [PE-1:0][WEIGHT_BITS-1:0] weights;
    logic [IN_BITS-1:0] x;
    logic signed [IN_BITS:0] x_q;

    if (i > 0) begin : g_later
      irdc_delay #(.WIDTH(AW)) u_address (
          .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(address[i-1]), .out_o(address[i])
      );
    end
    irdc_rom #(
        .WIDTH(PE * WEIGHT_BITS), .DEPTH(SF * NF), .BLOCK(WEIGHTS_BLOCK), .LATENCY(WEIGHTS_BLOCK ? 2 : 1),
        .FILE(WEIGHTS_FILE), .FIRST(i * PE * WEIGHT_BITS)
    ) u_weights (.clk_i, .re_i(1'b1), .raddr_i(address[i]), .rdata_o(weights));
    irdc_delay #(.WIDTH(IN_BITS), .STEPS(SKEWED ? 0 : i)) u_x (
        .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(activations[i]), .out_o(x)
    );

    always_ff @(posedge clk_i) x_q <= {IN_SIGNED && x[IN_BITS-1], x};

    for (genvar c = 0; c < Chains; c++) begin : g_slice
      logic signed [OperandBits-1:0] operand_q;
      (* use_dsp = "yes" *) logic signed [OperandBits+IN_BITS:0] product_q;
      (* use_dsp = "yes" *) sum_t sum_q;

      if (PACKED) begin : g_two
        logic [Field-1:0] lower;
        irdc_extend #(.IN_BITS(WEIGHT_BITS), .OUT_BITS(Field)) u_lower (.in_i(weights[2*c]), .out_o(lower));
        always_ff @(posedge clk_i) operand_q <= {weights[2*c+1], lower};
      end else begin : g_one
        always_ff @(posedge clk_i) operand_q <= weights[c];
      end

      always_ff @(posedge clk_i) begin
        product_q <= operand_q * x_q;
        sum_q     <= sums[i][c] + sum_t'(product_q);
      end
      assign sums[i+1][c] = sum_q;
    end
  end

  logic [PE-1:0][OUT_BITS-1:0] partial;
  logic partial_valid, partial_last;

  for (genvar c = 0; c < Chains; c++) begin : g_chain
    assign sums[0][c] = Offset;
    if (PACKED) begin : g_two
      irdc_extend #(.IN_BITS(Field), .OUT_BITS(OUT_BITS)) u_lower (
          .in_i(sums[SIMD][c][Field-1:0] ^ Offset[Field-1:0]), .out_o(partial[2*c])
      );
      irdc_extend #(.IN_BITS(48 - Field), .OUT_BITS(OUT_BITS)) u_upper (
          .in_i(sums[SIMD][c][47:Field]), .out_o(partial[2*c+1])
      );
    end else begin : g_one
      assign partial[c] = OUT_BITS'(sums[SIMD][c]);
    end
  end

  irdc_delay #(.STEPS(SIMD + 2)) u_valid (.clk_i, .rst_ni, .step_i(1'b1), .in_i(valid), .out_o(partial_valid));
  irdc_delay #(.STEPS(SIMD + 2)) u_last (.clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(last), .out_o(partial_last));
  irdc_matrix_drain #(
      .BITS(OUT_BITS), .MH(MH), .PE(PE), .LANES(OUT_LANES), .REUSE(1), .ACCUMULATE(SF > 1),
      .DEPTH(RESULTS_DEPTH), .BLOCK(RESULTS_BLOCK)
  ) u_drain (
      .room_o(room), .pass_end_i(pass_end),
      .partial_i(partial), .valid_i(partial_valid), .last_i(partial_last), .*
  );
endmodule

`default_nettype wire
