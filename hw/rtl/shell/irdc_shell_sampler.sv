// Walks one axis of the network's input: LENGTH samples for each input word, with no gaps.
//
// The slot gives STEP (picture pixels per network pixel, 16 fraction bits), SPAN (the first and
// last network pixel inside the picture) and LAST (the last picture pixel to use). The i-th sample
// inside is at clamp(((STEP/2 + i*STEP) >> 8) - 128, 0, LAST << 8), with 8 fraction bits.
`default_nettype none

module irdc_shell_sampler
  import irdc_shell_pkg::*;
#(
    parameter int unsigned LENGTH = 256,     // network pixels along the axis, or ANY_SIZE
    parameter logic [4:0]  FIELD  = X_STEP,  // the STEP field; SPAN and LAST follow it
    parameter int unsigned WIDTH  = 3        // bits in a word; the top three are its slot
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire  store_t     store_i,
    input  wire  [WIDTH-1:0] in_tdata_i,
    input  wire              in_tvalid_i,
    output logic             in_tready_o,
    output sample_t          out_sample_o,
    output logic [WIDTH-1:0] out_tdata_o,
    output logic             out_tvalid_o,
    input  wire              out_tready_i
);
  localparam int unsigned AW = LENGTH == ANY_SIZE ? 12 : LENGTH > 1 ? $clog2(LENGTH) : 1;

  wire slot_t slot = in_tdata_i[WIDTH-1-:3];
  wire step = !out_tvalid_o || out_tready_i;

  logic [AW-1:0] at, first_inside, last_inside;
  logic at_end;

  if (LENGTH == ANY_SIZE) begin : g_any_length
    logic [AW-1:0] last;

    irdc_shell_field #(.FIELD(SHAPE), .WIDTH(AW), .LSB(FIELD == X_STEP ? 0 : 16)) u_last (
        .clk_i, .store_i, .slot_i(slot), .value_o(last)
    );
    assign at_end = at == last;

    always_ff @(posedge clk_i) begin
      if (!rst_ni) at <= '0;
      else if (step && in_tvalid_i) at <= at_end ? '0 : at + 1'b1;
    end
  end else begin : g_fixed_length
    irdc_counter #(.COUNT(LENGTH)) u_at (
        .clk_i, .rst_ni, .step_i(step && in_tvalid_i), .value_o(at), .last_o(at_end)
    );
  end

  assign in_tready_o = step && at_end;

  logic [28:0] pitch, pitch_q;
  logic [27:0] centre_q;
  logic [20:0] sample_q;  // signed
  logic [11:0] limit, limit_q;
  logic [3:1] valid_q, opens_q, last_q;
  logic [2:1] closes_q;
  logic [3:2] inside_q;
  slot_t [2:1] slot_q;

  irdc_shell_field #(.FIELD(FIELD), .WIDTH(29)) u_step (
      .clk_i, .store_i, .slot_i(slot), .value_o(pitch)
  );
  irdc_shell_field #(.FIELD(FIELD + 5'd1), .WIDTH(AW)) u_first (
      .clk_i, .store_i, .slot_i(slot), .value_o(first_inside)
  );
  irdc_shell_field #(.FIELD(FIELD + 5'd1), .WIDTH(AW), .LSB(16)) u_final (
      .clk_i, .store_i, .slot_i(slot), .value_o(last_inside)
  );
  irdc_shell_field #(.FIELD(FIELD + 5'd2), .WIDTH(12)) u_limit (
      .clk_i, .store_i, .slot_i(slot_q[2]), .value_o(limit)
  );
  irdc_delay #(.WIDTH(WIDTH), .STEPS(4)) u_data (
      .clk_i, .rst_ni(1'b1), .step_i(step), .in_i(in_tdata_i), .out_o(out_tdata_o)
  );

  always_ff @(posedge clk_i) begin
    if (step) begin
      {out_tvalid_o, valid_q}       <= {valid_q, in_tvalid_i};
      {out_sample_o.opens, opens_q} <= {opens_q, at == first_inside};
      {out_sample_o.last, last_q}   <= {last_q, at_end};
      slot_q                        <= {slot_q[1], slot};
      closes_q[1]                   <= at == last_inside;
      pitch_q                       <= pitch;

      if (valid_q[1]) begin
        centre_q    <= opens_q[1] ? pitch_q[28:1] : centre_q + pitch_q[27:0];
        inside_q[2] <= opens_q[1] || (inside_q[2] && !closes_q[2]);
        closes_q[2] <= closes_q[1];
      end

      sample_q    <= {1'b0, centre_q[27:8]} - 21'd128;
      limit_q     <= limit;
      inside_q[3] <= inside_q[2];

      out_sample_o.border <= !inside_q[3];
      {out_sample_o.index, out_sample_o.fraction} <=
          sample_q[20] ? '0 : sample_q[19:8] >= limit_q ? {limit_q, 8'd0} : sample_q[19:0];
    end
    if (!rst_ni) {out_tvalid_o, valid_q, inside_q[2]} <= '0;
  end
endmodule

`default_nettype wire
