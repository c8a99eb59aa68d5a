// IR-DC's dynamic scale factor on a frame u of signed bytes:
//
//   y[pixel][c] = u[pixel][c] * sigmoid[narrow(a[c] * p[pixel], GATE_SHIFT)]
//
// a comes from irdc_dsf_channel, p from irdc_dsf_spatial, and narrow is irdc_narrow. Since a needs
// the whole frame, u waits a frame in a FIFO. The sigmoid table has 256 unsigned bytes, addressed
// by the two's complement of its argument.
`default_nettype none

module irdc_dsf #(
    parameter int unsigned PIXELS        = 4,  // in a frame
    parameter int unsigned BEATS         = 4,  // in a pixel
    parameter int unsigned LANES         = 2,  // channels in a beat
    parameter int unsigned MEAN_SHIFT    = 2,  // see irdc_dsf_channel
    parameter int          LEFT          = 3,  // likewise
    parameter int          CENTRE        = 5,  // likewise
    parameter int          RIGHT         = 7,  // likewise
    parameter int unsigned CHANNEL_SHIFT = 4,  // likewise
    parameter int unsigned SPATIAL_SHIFT = 4,  // see irdc_dsf_spatial
    parameter int unsigned GATE_SHIFT    = 5,  // see above
    parameter bit          FRAME_BLOCK   = 0,  // 1: block RAM, 0: LUTs
    parameter bit          SUMS_BLOCK    = 0,  // likewise
    parameter bit          CHANNEL_BLOCK = 0,  // likewise
    parameter bit          REPLAY_BLOCK  = 0,  // likewise
    parameter bit          SPATIAL_BLOCK = 0,  // likewise
    parameter bit          KERNEL_BLOCK  = 0,  // likewise
    parameter bit          SIGMOID_BLOCK = 0,  // likewise
    parameter              KERNEL_FILE   = "kernel.mem",  // see irdc_dsf_spatial
    parameter              SIGMOID_FILE  = "sigmoid.mem"  // see above
) (
    input  wire                 clk_i,
    input  wire                 rst_ni,
    input  wire  [LANES*8-1:0]  in_tdata_i,
    input  wire                 in_tvalid_i,
    output logic                in_tready_o,
    output logic [LANES*16-1:0] out_tdata_o,
    output logic                out_tvalid_o,
    input  wire                 out_tready_i
);
  // The factors' FIFOs cannot overflow: with its two registers the frame FIFO holds only a beat more
  // than a frame, or six beats, and lets the next frame in only as this one leaves.
  localparam int unsigned Frame = PIXELS * BEATS > 5 ? PIXELS * BEATS - 1 : 4;
  localparam int unsigned ChannelDepth = BEATS + 4;
  localparam int unsigned SpatialDepth = PIXELS + 4;

  // As the frame arrives
  logic [LANES*8-1:0] arrived_q, a_new;
  logic [7:0] p_new;
  logic arrived_valid_q, arrived_last, a_new_valid, p_new_valid;

  always_ff @(posedge clk_i) begin
    arrived_q       <= in_tdata_i;
    arrived_valid_q <= rst_ni && in_tvalid_i && in_tready_o;
  end

  irdc_counter #(.COUNT(BEATS)) u_arrived (
      .clk_i, .rst_ni, .step_i(arrived_valid_q), .value_o(), .last_o(arrived_last)
  );
  irdc_dsf_channel #(
      .PIXELS(PIXELS), .BEATS(BEATS), .LANES(LANES), .MEAN_SHIFT(MEAN_SHIFT),
      .LEFT(LEFT), .CENTRE(CENTRE), .RIGHT(RIGHT), .SHIFT(CHANNEL_SHIFT), .BLOCK(SUMS_BLOCK)
  ) u_channel (
      .clk_i, .rst_ni, .u_i(arrived_q), .valid_i(arrived_valid_q), .last_beat_i(arrived_last),
      .a_o(a_new), .valid_o(a_new_valid)
  );
  irdc_dsf_spatial #(
      .BEATS(BEATS), .LANES(LANES), .SHIFT(SPATIAL_SHIFT), .BLOCK(KERNEL_BLOCK), .FILE(KERNEL_FILE)
  ) u_spatial (
      .clk_i, .rst_ni, .u_i(arrived_q), .valid_i(arrived_valid_q), .last_beat_i(arrived_last),
      .p_o(p_new), .valid_o(p_new_valid)
  );

  // As it leaves. The first pixel takes a from its FIFO, and the others replay it.
  logic [LANES-1:0][7:0] u, u_q, u_late, a_first, a_again, a_q;
  logic [7:0] p;
  logic signed [7:0] p_q;
  logic u_valid, a_valid, p_valid, advance, last_beat, last_pixel, first_q;

  wire valid = u_valid && p_valid && (a_valid || !first_q);
  wire step = valid && advance;
  wire [LANES*8-1:0] a = first_q ? a_first : a_again;

  irdc_fifo #(.WIDTH(LANES * 8), .DEPTH(Frame), .BLOCK(FRAME_BLOCK), .LATENCY(2)) u_frame (
      .out_tdata_o(u), .out_tvalid_o(u_valid), .out_tready_i(step), .*
  );
  irdc_fifo #(.WIDTH(LANES * 8), .DEPTH(ChannelDepth), .BLOCK(CHANNEL_BLOCK), .LATENCY(2)) u_channel_fifo (
      .clk_i, .rst_ni, .in_tdata_i(a_new), .in_tvalid_i(a_new_valid), .in_tready_o(),
      .out_tdata_o(a_first), .out_tvalid_o(a_valid), .out_tready_i(step && first_q)
  );
  irdc_fifo #(.WIDTH(8), .DEPTH(SpatialDepth), .BLOCK(SPATIAL_BLOCK), .LATENCY(2)) u_spatial_fifo (
      .clk_i, .rst_ni, .in_tdata_i(p_new), .in_tvalid_i(p_new_valid), .in_tready_o(),
      .out_tdata_o(p), .out_tvalid_o(p_valid), .out_tready_i(step && last_beat)
  );
  irdc_line #(.WIDTH(LANES * 8), .STEPS(BEATS), .BLOCK(REPLAY_BLOCK)) u_replay (
      .clk_i, .rst_ni, .step_i(step), .in_i(a), .out_o(a_again)
  );
  irdc_counter #(.COUNT(BEATS)) u_beat (.clk_i, .rst_ni, .step_i(step), .value_o(), .last_o(last_beat));
  irdc_counter #(.COUNT(PIXELS)) u_pixel (
      .clk_i, .rst_ni, .step_i(step && last_beat), .value_o(), .last_o(last_pixel)
  );

  always_ff @(posedge clk_i) begin
    if (advance) {u_q, a_q, p_q} <= {u, a, p};
    if (!rst_ni) first_q <= 1'b1;
    else if (step && last_beat) first_q <= last_pixel;
  end

  irdc_delay #(.WIDTH(LANES * 8), .STEPS(6)) u_wait (
      .clk_i, .rst_ni(1'b1), .step_i(advance), .in_i(u_q), .out_o(u_late)
  );

  logic [LANES-1:0][15:0] y;

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    logic signed [15:0] product;
    logic [7:0] argument, gate;

    irdc_multiply u_product (.clk_i, .step_i(advance), .a_i(a_q[i]), .b_i(p_q), .product_o(product));
    irdc_narrow #(.BITS(16), .SHIFT(GATE_SHIFT)) u_argument (
        .clk_i, .step_i(advance), .in_i(product), .out_o(argument)
    );
    irdc_rom #(.WIDTH(8), .DEPTH(256), .BLOCK(SIGMOID_BLOCK), .FILE(SIGMOID_FILE), .LATENCY(2)) u_sigmoid (
        .clk_i, .re_i(advance), .raddr_i(argument), .rdata_o(gate)
    );
    irdc_multiply #(.B_BITS(9), .PRODUCT_BITS(16)) u_y (
        .clk_i, .step_i(advance), .a_i(u_late[i]), .b_i({1'b0, gate}), .product_o(y[i])
    );
  end

  irdc_pipeline #(.WIDTH(LANES * 16), .STAGES(9)) u_pipeline (
      .valid_i(valid), .advance_o(advance), .result_i(y), .*
  );
endmodule

`default_nettype wire
