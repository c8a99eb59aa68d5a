// Blends the 2x2 pixels round each sample, rows first, and queues the results.
//
// The arithmetic never stalls, so it needs no clock enable. Instead, a sample may start only a
// cycle or two after room_o, and the queue has room for all that have started.
`default_nettype none

module irdc_shell_blender
  import irdc_shell_pkg::*;
(
    input  wire              clk_i,
    input  wire              rst_ni,
    output logic             room_o,
    input  wire              start_i,
    input  wire  blend_t     blend_i,
    input  wire  [1:0][47:0] pixels_i,  // a cycle later: two from each row
    output logic [23:0]      pixel_tdata_o,
    output logic [1:0]       pixel_ends_o,
    output logic             pixel_tvalid_o,
    input  wire              pixel_tready_i
);
  localparam int unsigned LERP = 4, STAGES = 1 + 2 * LERP;  // cycles

  logic [4:0] owed_q;  // samples that have started, and whose pixels have not been taken
  logic [7:0] y_fraction_q, x_fraction;
  logic [1:0][23:0] columns;
  logic [2:0][7:0] mix;
  logic [1:0] ends;
  logic valid, border, bgr;

  wire taken = pixel_tvalid_o && pixel_tready_i;

  assign room_o = !owed_q[4];

  always_ff @(posedge clk_i) begin
    y_fraction_q <= blend_i.y_fraction;
    if (start_i != taken) owed_q <= owed_q + {{4{!start_i}}, 1'b1};
    if (!rst_ni) owed_q <= '0;
  end

  irdc_delay #(.STEPS(STAGES)) u_valid (
      .clk_i, .rst_ni, .step_i(1'b1), .in_i(start_i), .out_o(valid)
  );
  irdc_delay #(.WIDTH(8), .STEPS(1 + LERP)) u_x_fraction (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(blend_i.x_fraction), .out_o(x_fraction)
  );
  irdc_delay #(.WIDTH(4), .STEPS(STAGES)) u_flags (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1),
      .in_i({blend_i.ends, blend_i.border, blend_i.bgr}), .out_o({ends, border, bgr})
  );

  // A pixel that was not fetched has a weight of zero.
  irdc_shell_lerp #(.BYTES(6)) u_y_blend (
      .clk_i, .near_i(pixels_i[0]), .far_i(pixels_i[1]), .fraction_i(y_fraction_q), .mix_o(columns)
  );
  irdc_shell_lerp #(.BYTES(3)) u_x_blend (
      .clk_i, .near_i(columns[0]), .far_i(columns[1]), .fraction_i(x_fraction), .mix_o(mix)
  );
  irdc_fifo #(.WIDTH(26), .DEPTH(32)) u_out (
      .clk_i, .rst_ni,
      .in_tdata_i({ends, border ? PAD : bgr ? {mix[0], mix[1], mix[2]} : mix}),
      .in_tvalid_i(valid), .in_tready_o(),
      .out_tdata_o({pixel_ends_o, pixel_tdata_o}),
      .out_tvalid_o(pixel_tvalid_o), .out_tready_i(pixel_tready_i)
  );
endmodule

`default_nettype wire
