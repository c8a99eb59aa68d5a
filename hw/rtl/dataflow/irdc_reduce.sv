// Reduces each SIZE neighbours along one axis, whose positions lie STRIDE beats apart, to one.
//
// RULE 0 keeps the greatest. RULE 1 keeps the signed value of greatest magnitude, the positive one
// in a tie. RULE 2 adds them, modulo 2**BITS.
`default_nettype none

module irdc_reduce #(
    parameter int unsigned RULE   = 0,  // as above
    parameter int unsigned LANES  = 2,  // channels in a beat
    parameter int unsigned BITS   = 6,  // of a value
    parameter bit          SIGNED = 0,  // whether values are two's complement
    parameter int unsigned STRIDE = 4,  // beats from one position to the next
    parameter int unsigned LENGTH = 8,  // positions along the axis
    parameter int unsigned SIZE   = 2,  // positions in a group
    parameter bit          CEIL   = 1,  // whether a short last group gives a result
    parameter bit          HELD_BLOCK = 0  // 1: block RAM, 0: LUTs
) (
    input  wire                        clk_i,
    input  wire                        rst_ni,
    input  wire  [LANES-1:0][BITS-1:0] in_tdata_i,
    input  wire                        in_tvalid_i,
    output logic                       in_tready_o,
    output logic [LANES*BITS-1:0]      out_tdata_o,
    output logic                       out_tvalid_o,
    input  wire                        out_tready_i
);
  if (RULE > 2 || (RULE == 1 && !SIGNED)) begin : g_bad_rule
    $error("RULE must be 0, 2, or for signed values 1");
  end

  logic [LANES-1:0][BITS-1:0] x_q, held, best;
  logic valid_q, last_beat, last_member, last_position, first_q;

  wire step = valid_q && in_tready_o;
  wire next_position = step && last_beat;

  irdc_counter #(.COUNT(STRIDE)) u_beat (.clk_i, .rst_ni, .step_i(step), .value_o(), .last_o(last_beat));
  irdc_counter #(.COUNT(LENGTH)) u_position (
      .clk_i, .rst_ni, .step_i(next_position), .value_o(), .last_o(last_position)
  );
  irdc_counter #(.COUNT(SIZE)) u_member (
      .clk_i, .rst_ni(rst_ni && !(next_position && last_position)), .step_i(next_position),
      .value_o(), .last_o(last_member)
  );

  always_ff @(posedge clk_i) begin
    if (in_tready_o) x_q <= in_tdata_i;
    if (!rst_ni) begin
      valid_q <= 1'b0;
      first_q <= 1'b1;
    end else begin
      if (in_tready_o) valid_q <= in_tvalid_i;
      if (next_position) first_q <= last_member || last_position;
    end
  end

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    if (RULE == 2) begin : g_sum
      assign best[i] = x_q[i] + (first_q ? '0 : held[i]);
    end else begin : g_choose
      wire signed [BITS:0] x = {SIGNED && x_q[i][BITS-1], x_q[i]};
      wire signed [BITS:0] y = {SIGNED && held[i][BITS-1], held[i]};
      // Of two values whose sum is negative, the lesser has the greater magnitude.
      wire lesser_wins = RULE == 1 && x + y < 0;
      assign best[i] = first_q || (x > y) != lesser_wins ? x_q[i] : held[i];
    end
  end

  irdc_line #(.WIDTH(LANES * BITS), .STEPS(STRIDE), .BLOCK(HELD_BLOCK)) u_held (
      .clk_i, .rst_ni, .step_i(step), .in_i(best), .out_o(held)
  );
  irdc_pipeline #(.WIDTH(LANES * BITS), .STAGES(0)) u_pipeline (
      .valid_i(valid_q && (last_member || (CEIL && last_position))), .advance_o(in_tready_o),
      .result_i(best), .*
  );
endmodule

`default_nettype wire
