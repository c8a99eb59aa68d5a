// Reduces each SIZE neighbours along one axis, whose positions lie STRIDE beats apart, to one.
//
// If a position is one beat, an input beat can carry BEAT_TAPS of them. A tree reduces those first.
`default_nettype none

module irdc_reduce #(
    parameter int unsigned RULE      = 0,  // irdc_combine's: maximum, greatest magnitude or sum
    parameter int unsigned LANES     = 2,  // channels in a beat
    parameter int unsigned BITS      = 6,  // of a value
    parameter bit          SIGNED    = 0,  // whether values are two's complement
    parameter int unsigned STRIDE    = 4,  // beats from one position to the next
    parameter int unsigned LENGTH    = 8,  // positions along the axis
    parameter int unsigned SIZE      = 2,  // positions in a group
    parameter int unsigned BEAT_TAPS = 1,  // positions in an input beat; divides LENGTH and SIZE
    parameter bit          CEIL      = 1,  // whether a short last group gives a result
    parameter bit          HELD_BLOCK = 0  // 1: block RAM, 0: LUTs
) (
    input  wire                             clk_i,
    input  wire                             rst_ni,
    input  wire  [BEAT_TAPS*LANES*BITS-1:0] in_tdata_i,
    input  wire                             in_tvalid_i,
    output logic                            in_tready_o,
    output logic [LANES*BITS-1:0]           out_tdata_o,
    output logic                            out_tvalid_o,
    input  wire                             out_tready_i
);
  if (LENGTH % BEAT_TAPS != 0 || SIZE % BEAT_TAPS != 0 || (BEAT_TAPS > 1 && STRIDE > 1)) begin : g_bad_taps
    $error("BEAT_TAPS must divide LENGTH and SIZE, and be 1 unless STRIDE is");
  end

  localparam int unsigned Levels = $clog2(BEAT_TAPS);

  typedef logic [LANES*BITS-1:0] beat_t;

  // Within a beat
  for (genvar l = 0; l <= Levels; l++) begin : g_level
    localparam int unsigned Nodes = (BEAT_TAPS - 1) / 2 ** l + 1;

    beat_t [Nodes-1:0] nodes;

    if (l == 0) begin : g_leaves
      assign nodes = in_tdata_i;
    end else begin : g_pairs
      localparam int unsigned Last = (BEAT_TAPS - 1) / 2 ** (l - 1);  // of the level before

      for (genvar n = 0; n < Nodes; n++) begin : g_node
        localparam bit Alone = 2 * n == Last;

        beat_t combined;
        // A node that waits alone for several levels must not become a shift register, which is slow.
        (* keep = "true", shreg_extract = "no" *) beat_t node_q;

        irdc_combine #(.RULE(RULE), .LANES(LANES), .BITS(BITS), .SIGNED(SIGNED)) u_combine (
            .a_i(g_level[l-1].nodes[2*n]), .b_i(g_level[l-1].nodes[Alone ? Last : 2*n+1]),
            .alone_i(Alone), .result_o(combined)
        );
        always_ff @(posedge clk_i) if (in_tready_o) node_q <= combined;
        assign nodes[n] = node_q;
      end
    end
  end

  // From beat to beat
  beat_t held, best, best_q;
  logic valid, last_beat, last_member, last_position, first_q;

  wire step = valid && in_tready_o;
  wire next_position = step && last_beat;

  irdc_delay #(.STEPS(Levels)) u_valid (.clk_i, .rst_ni, .step_i(in_tready_o), .in_i(in_tvalid_i), .out_o(valid));

  irdc_counter #(.COUNT(STRIDE)) u_beat (.clk_i, .rst_ni, .step_i(step), .value_o(), .last_o(last_beat));
  irdc_counter #(.COUNT(LENGTH / BEAT_TAPS)) u_position (
      .clk_i, .rst_ni, .step_i(next_position), .value_o(), .last_o(last_position)
  );
  irdc_counter #(.COUNT(SIZE / BEAT_TAPS)) u_member (
      .clk_i, .rst_ni(rst_ni && !(next_position && last_position)), .step_i(next_position),
      .value_o(), .last_o(last_member)
  );

  irdc_combine #(.RULE(RULE), .LANES(LANES), .BITS(BITS), .SIGNED(SIGNED)) u_combine (
      .a_i(g_level[Levels].nodes), .b_i(held), .alone_i(first_q || SIZE == BEAT_TAPS), .result_o(best)
  );

  always_ff @(posedge clk_i) begin
    if (step) best_q <= best;
    if (!rst_ni) first_q <= 1'b1;
    else if (next_position) first_q <= last_member || last_position;
  end

  irdc_line #(.WIDTH(LANES * BITS), .STEPS(STRIDE - 1), .BLOCK(HELD_BLOCK)) u_held (
      .clk_i, .rst_ni, .step_i(step), .in_i(best_q), .out_o(held)
  );
  irdc_pipeline #(.WIDTH(LANES * BITS), .STAGES(1)) u_pipeline (
      .valid_i(valid && (last_member || (CEIL && last_position))), .advance_o(in_tready_o),
      .result_i(best_q), .*
  );
endmodule

`default_nettype wire
