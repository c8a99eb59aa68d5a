// The back of a matrix unit: accumulates partial sums, and streams each vector's MH results.
//
// Results arrive by neuron fold for REUSE vectors at a time, and a ring puts them back in order.
// room_o promises a place for all of a pass, so the arithmetic in between never has to stall.
`default_nettype none

module irdc_matrix_drain #(
    parameter int unsigned BITS       = 8,  // of a result; sums wrap
    parameter int unsigned MH         = 6,  // results of a vector
    parameter int unsigned PE         = 4,  // results in a word
    parameter int unsigned LANES      = 2,  // results in an output beat; divides MH and PE
    parameter int unsigned REUSE      = 2,  // vectors in a group
    parameter bit          ACCUMULATE = 1,  // 0 if every partial sum is already whole
    parameter int unsigned DEPTH      = 8,  // words in the ring, a power of two
    parameter bit          BLOCK      = 0   // 1: block RAM, 0: LUTs
) (
    input  wire                     clk_i,
    input  wire                     rst_ni,
    output logic                    room_o,
    input  wire                     pass_end_i,
    input  wire  [PE-1:0][BITS-1:0] partial_i,
    input  wire                     valid_i,
    input  wire                     last_i,     // partial_i completes its sums
    output logic [LANES*BITS-1:0]   out_tdata_o,
    output logic                    out_tvalid_o,
    input  wire                     out_tready_i
);
  localparam int unsigned NF = (MH + PE - 1) / PE;
  localparam int unsigned AW = $clog2(DEPTH);
  localparam int unsigned Span = (REUSE - 1) * NF + 1;  // words from a pass's first to its last

  if (MH % LANES != 0 || PE % LANES != 0) begin : g_bad_lanes
    $error("LANES must divide MH and PE");
  end
  if (DEPTH != 2 ** AW || DEPTH < 2 || (REUSE > 1 && DEPTH < REUSE * NF)) begin : g_bad_depth
    $error("DEPTH must be a power of two that holds a group");
  end

  // Accumulating
  logic [PE-1:0][BITS-1:0] sum, result_q;
  logic write_q;

  if (ACCUMULATE) begin : g_accumulate
    // A pass is never interrupted, so each sum comes round again just as its next part arrives.
    // Nothing here needs an enable, and the wait fits in a LUT's shift register.
    logic [PE-1:0][BITS-1:0] earlier, running_q;
    logic unfinished;

    irdc_delay #(.WIDTH(PE * BITS), .STEPS(REUSE > 2 ? REUSE - 2 : 0)) u_earlier (
        .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(REUSE > 1 ? result_q : sum), .out_o(earlier)
    );
    irdc_delay #(.STEPS(REUSE - 1)) u_unfinished (
        .clk_i, .rst_ni, .step_i(1'b1), .in_i(valid_i && !last_i), .out_o(unfinished)
    );

    always_ff @(posedge clk_i) running_q <= unfinished ? earlier : '0;
    always_comb for (int p = 0; p < PE; p++) sum[p] = running_q[p] + partial_i[p];
  end else begin : g_whole
    assign sum = partial_i;
  end

  always_ff @(posedge clk_i) begin
    result_q <= sum;
    write_q  <= rst_ni && valid_i && last_i;
  end

  // Reordering. Both counts are offset so that their sign bit is the answer.
  logic signed [AW+1:0] room_q;   // words not promised, less those that the next pass spans
  logic signed [AW+1:0] ready_q;  // words that can be read in order, less one
  logic [AW-1:0] waddr_q, raddr_q;
  logic [PE*BITS-1:0] word;
  logic last_pass, last_vector, last_neuron, fetch, fetched, read_q;

  localparam int unsigned Batch = REUSE == 1 ? 1 : NF;  // words that become readable together

  wire read = fetch && ready_q >= 0;
  wire commit = write_q && (REUSE == 1 || last_neuron);

  assign room_o = room_q >= 0;

  irdc_counter #(.COUNT(Batch)) u_pass (.clk_i, .rst_ni, .step_i(pass_end_i), .value_o(), .last_o(last_pass));
  irdc_counter #(.COUNT(REUSE)) u_vector (.clk_i, .rst_ni, .step_i(write_q), .value_o(), .last_o(last_vector));
  irdc_counter #(.COUNT(Batch)) u_neuron (
      .clk_i, .rst_ni, .step_i(write_q && last_vector), .value_o(), .last_o(last_neuron)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      read_q  <= 1'b0;
      room_q  <= (AW + 2)'(DEPTH - Span);
      ready_q <= '1;
      waddr_q <= '0;
      raddr_q <= '0;
    end else begin
      read_q  <= read;
      room_q  <= room_q + (AW + 2)'(read_q ? (!pass_end_i ? 1 : last_pass ? 1 - Span : 0)
                                           : (!pass_end_i ? 0 : last_pass ? -Span : -1));
      ready_q <= ready_q + (AW + 2)'(commit ? (read ? Batch - 1 : Batch) : (read ? -1 : 0));
      if (write_q) waddr_q <= waddr_q + AW'(!last_vector ? NF : !last_neuron ? 2 - Span : 1);
      if (read) raddr_q <= raddr_q + 1'b1;
    end
  end

  // word_q is the ring's output register. Only block RAM has another before it.
  irdc_delay #(.STEPS(32'(BLOCK))) u_fetched (.clk_i, .rst_ni, .step_i(fetch), .in_i(ready_q >= 0), .out_o(fetched));
  irdc_ram #(.WIDTH(PE * BITS), .DEPTH(DEPTH), .BLOCK(BLOCK), .LATENCY(32'(BLOCK))) u_ring (
      .clk_i,
      .we_i(write_q), .waddr_i(waddr_q), .wdata_i(result_q),
      .re_i(fetch), .raddr_i(raddr_q), .rdata_o(word)
  );

  // Serialising
  localparam int unsigned Beats = PE / LANES;

  logic [Beats-1:0][LANES*BITS-1:0] word_q;
  logic [(Beats > 1 ? $clog2(Beats) : 1)-1:0] beat;
  logic word_valid_q, advance, word_end, vector_end;

  wire send = word_valid_q && advance;
  wire cut_short = MH % PE != 0 && send && vector_end;
  wire load = !word_valid_q || (send && word_end) || cut_short;

  assign fetch = (BLOCK && !fetched) || load;

  irdc_counter #(.COUNT(Beats)) u_beat (
      .clk_i, .rst_ni(rst_ni && !cut_short), .step_i(send), .value_o(beat), .last_o(word_end)
  );
  irdc_counter #(.COUNT(MH / LANES)) u_sent (.clk_i, .rst_ni, .step_i(send), .value_o(), .last_o(vector_end));

  always_ff @(posedge clk_i) begin
    if (load) word_q <= word;
    if (!rst_ni) word_valid_q <= 1'b0;
    else if (load) word_valid_q <= fetched;
  end

  irdc_pipeline #(.WIDTH(LANES * BITS), .STAGES(0)) u_pipeline (
      .valid_i(word_valid_q), .advance_o(advance), .result_i(word_q[beat]), .*
  );
endmodule

`default_nettype wire
