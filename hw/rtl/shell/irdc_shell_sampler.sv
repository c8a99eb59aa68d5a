// Walks one axis of the network's input: LENGTH samples for each slot that it is given, with no
// gaps. The whole pipeline moves on step_i.
//
// The slot gives STEP (picture pixels per network pixel, 16 fraction bits), SPAN (the first and
// last network pixel inside the picture) and LAST (the last picture pixel to use). The i-th sample
// inside is at clamp(((STEP/2 + i*STEP) >> 8) - 128, 0, LAST << 8), with 8 fraction bits.
`default_nettype none

module irdc_shell_sampler
  import irdc_shell_pkg::*;
#(
    parameter int unsigned LENGTH = 256,    // network pixels along the axis, or ANY_SIZE
    parameter logic [4:0]  FIELD  = X_STEP  // the STEP field; SPAN and LAST follow it
) (
    input  wire          clk_i,
    input  wire          rst_ni,
    input  wire  store_t store_i,
    input  wire          step_i,
    input  wire  slot_t  slot_i,
    input  wire          valid_i,
    output logic         ready_o,
    output sample_t      sample_o,
    output slot_t        slot_o,
    output logic         valid_o
);
  localparam int unsigned AW = LENGTH == ANY_SIZE ? 12 : LENGTH > 1 ? $clog2(LENGTH) : 1;

  logic [AW-1:0] at_q, last, last_q, first_inside, last_inside;
  logic [28:0] pitch, pitch_q;
  logic [27:0] centre_q;
  logic [11:0] limit, limit_q;
  logic [2:0] valid_q;  // of each stage
  logic [2:1] opens_q, closes_q, ends_q;
  slot_t [2:0] slot_q;
  logic inside_q;

  wire at_end = at_q == last_q;
  wire [19:0] position = centre_q[27:8] - 20'd128;

  assign ready_o = step_i && (!valid_q[0] || at_end);

  if (LENGTH == ANY_SIZE) begin : g_any_length
    irdc_shell_field #(.FIELD(SHAPE), .WIDTH(AW), .LSB(FIELD == X_STEP ? 0 : 16)) u_last (
        .clk_i, .store_i, .slot_i, .value_o(last)
    );
  end else begin : g_fixed_length
    assign last = AW'(LENGTH - 1);
  end

  irdc_shell_field #(.FIELD(FIELD), .WIDTH(29)) u_step (
      .clk_i, .store_i, .slot_i(slot_q[0]), .value_o(pitch)
  );
  irdc_shell_field #(.FIELD(FIELD + 5'd1), .WIDTH(AW)) u_first (
      .clk_i, .store_i, .slot_i(slot_q[0]), .value_o(first_inside)
  );
  irdc_shell_field #(.FIELD(FIELD + 5'd1), .WIDTH(AW), .LSB(16)) u_final (
      .clk_i, .store_i, .slot_i(slot_q[0]), .value_o(last_inside)
  );
  irdc_shell_field #(.FIELD(FIELD + 5'd2), .WIDTH(12)) u_limit (
      .clk_i, .store_i, .slot_i(slot_q[1]), .value_o(limit)
  );

  always_ff @(posedge clk_i) begin
    if (ready_o) {valid_q[0], slot_q[0], last_q, at_q} <= {valid_i, slot_i, last, AW'(0)};
    else if (step_i) at_q <= at_q + 1'b1;

    if (step_i) begin
      {valid_o, valid_q[2:1]}   <= valid_q;
      {slot_o, slot_q[2:1]}     <= slot_q;
      {sample_o.opens, opens_q} <= {opens_q, at_q == first_inside};
      {sample_o.last, ends_q}   <= {ends_q, at_end};
      closes_q[1]               <= at_q == last_inside;
      pitch_q                   <= pitch;

      limit_q <= limit;
      if (valid_q[1]) begin
        centre_q    <= opens_q[1] ? pitch_q[28:1] : centre_q + pitch_q[27:0];
        inside_q    <= opens_q[1] || (inside_q && !closes_q[2]);
        closes_q[2] <= closes_q[1];
      end

      // Both ends are told from the centre's half pixels, beside the subtraction.
      sample_o.border <= !inside_q;
      {sample_o.index, sample_o.fraction} <=
          centre_q[27:15] == '0 ? '0 : centre_q[27:15] > {limit_q, 1'b0} ? {limit_q, 8'd0} : position;
    end
    if (!rst_ni) {valid_o, valid_q, inside_q} <= '0;
    if (!rst_ni) sample_o.last <= 1'b0;  // This keeps it out of a shift register, which is slow.
  end
endmodule

`default_nettype wire
