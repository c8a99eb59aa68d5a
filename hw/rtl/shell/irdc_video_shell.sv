// Puts a network into a video pipeline, with no processor or memory. docs/shell.md is its manual.
//
// It takes AXI4-Stream video as AMD's UG934 defines it: a pixel a beat with green in bits 7:0, then
// blue, then red; TUSER on a frame's first pixel, and TLAST on each line's last. Each head gives a
// packet of signed 16-bit values for each frame: channel fastest, then column, then row.
`default_nettype none

module irdc_video_shell #(
    parameter int unsigned         HEIGHT   = 256,  // rows of the network's input
    parameter int unsigned         WIDTH    = 256,  // its columns
    parameter int unsigned         HEADS    = 1,    // output streams
    parameter logic [HEADS*32-1:0] CELLS    = 64,   // of head k, in slice k
    parameter logic [HEADS*32-1:0] CHANNELS = 24    // likewise
) (
    input  wire                    clk_i,
    input  wire                    rst_ni,

    input  wire  [23:0]            s_axis_video_tdata,
    input  wire                    s_axis_video_tuser,
    input  wire                    s_axis_video_tlast,
    input  wire                    s_axis_video_tvalid,
    output logic                   s_axis_video_tready,
    output logic [3:0]             faults_o,  // as irdc_video_framer gives them

    output logic [HEADS-1:0][15:0] m_axis_tdata,
    output logic [HEADS-1:0][1:0]  m_axis_tkeep,
    output logic [HEADS-1:0]       m_axis_tlast,
    output logic [HEADS-1:0]       m_axis_tvalid,
    input  wire  [HEADS-1:0]       m_axis_tready,

    output logic                   core_rst_no,    // for the root of the core's irdc_reset_tree
    output logic [23:0]            pixel_tdata_o,  // red in bits 7:0, then green, then blue
    output logic                   pixel_tvalid_o,
    input  wire                    pixel_tready_i,
    input  wire  [HEADS-1:0][15:0] head_tdata_i,
    input  wire  [HEADS-1:0]       head_tvalid_i,
    output logic [HEADS-1:0]       head_tready_o
);
  logic [7:0] red, green, blue;
  logic rst_n, room, sof, eol, valid, ready;

  // The reset ends two cycles after the source's, and no pixel may be lost to it.
  assign s_axis_video_tready = room && rst_n;
  assign core_rst_no         = rst_ni;
  assign m_axis_tkeep        = '1;

  irdc_reset_tree #(.LEAVES(1)) u_reset (.clk_i, .rst_ni, .rst_no(rst_n));

  irdc_skid #(.WIDTH(26)) u_video (
      .clk_i, .rst_ni(rst_n),
      .in_tdata_i({s_axis_video_tuser, s_axis_video_tlast, s_axis_video_tdata}),
      .in_tvalid_i(s_axis_video_tvalid), .in_tready_o(room),
      .out_tdata_o({sof, eol, red, blue, green}), .out_tvalid_o(valid), .out_tready_i(ready)
  );
  irdc_video_framer #(.HEIGHT(HEIGHT), .WIDTH(WIDTH)) u_framer (
      .clk_i, .rst_ni(rst_n), .faults_o,
      .in_tdata_i({blue, green, red}), .in_sof_i(sof), .in_eol_i(eol),
      .in_tvalid_i(valid), .in_tready_o(ready),
      .out_tdata_o(pixel_tdata_o), .out_tvalid_o(pixel_tvalid_o), .out_tready_i(pixel_tready_i)
  );

  for (genvar k = 0; k < HEADS; k++) begin : g_head
    logic last;

    irdc_counter #(.COUNT(CELLS[32*k+:32] * CHANNELS[32*k+:32])) u_values (
        .clk_i, .rst_ni(rst_n),
        .step_i(head_tvalid_i[k] && head_tready_o[k]), .value_o(), .last_o(last)
    );
    irdc_skid #(.WIDTH(17)) u_out (
        .clk_i, .rst_ni(rst_n),
        .in_tdata_i({last, head_tdata_i[k]}),
        .in_tvalid_i(head_tvalid_i[k]), .in_tready_o(head_tready_o[k]),
        .out_tdata_o({m_axis_tlast[k], m_axis_tdata[k]}),
        .out_tvalid_o(m_axis_tvalid[k]), .out_tready_i(m_axis_tready[k])
    );
  end
endmodule

`default_nettype wire
