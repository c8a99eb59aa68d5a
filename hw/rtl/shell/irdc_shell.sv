// Joins a network's streams to a Zynq: AXI4-Lite registers, and one 64-bit AXI master that reads
// pictures and writes results in bursts of at most 16 beats. docs/shell.md is its manual.
//
// The core takes HEIGHT x WIDTH pixels in raster order, with the first one's red in bits 7:0. Each
// head gives one signed element a beat: channel fastest, then column, then row. Eight frames can be
// in flight. At one RGB pixel a beat the shell scales the pictures; otherwise the driver does.
`default_nettype none

module irdc_shell
  import irdc_shell_pkg::*;
#(
    parameter logic [31:0]         ID       = 0,    // ties a bitstream to its bundle
    parameter int unsigned         HEIGHT   = 256,  // rows of the network's input
    parameter int unsigned         WIDTH    = 256,  // its columns
    parameter int unsigned         HEADS    = 1,    // output streams
    parameter logic [HEADS*32-1:0] CELLS    = 64,   // of head k, in slice k
    parameter logic [HEADS*32-1:0] CHANNELS = 24,   // likewise
    parameter logic [HEADS*96-1:0] SCORES   = 0,    // likewise, as irdc_shell_collector takes them
    parameter int unsigned         PIXELS   = 1,    // in a beat
    parameter int unsigned         COLOURS  = 3,    // bytes in a pixel: 3, or 1 for grey
    localparam int unsigned LANES = PIXELS * COLOURS
) (
    input  wire                 clk_i,
    input  wire                 rst_ni,

    // Registers are whole words, and bit 1 of a response says whether it is an error.
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire  [11:0]         s_axi_awaddr,
    input  wire                 s_axi_awvalid,
    output logic                s_axi_awready,
    input  wire  [31:0]         s_axi_wdata,
    input  wire  [3:0]          s_axi_wstrb,
    input  wire                 s_axi_wvalid,
    output logic                s_axi_wready,
    output logic [1:0]          s_axi_bresp,
    output logic                s_axi_bvalid,
    input  wire                 s_axi_bready,
    input  wire  [11:0]         s_axi_araddr,
    input  wire                 s_axi_arvalid,
    output logic                s_axi_arready,
    output logic [31:0]         s_axi_rdata,
    output logic [1:0]          s_axi_rresp,
    output logic                s_axi_rvalid,
    input  wire                 s_axi_rready,

    output logic [31:0]         m_axi_awaddr,
    output logic [7:0]          m_axi_awlen,
    output logic [2:0]          m_axi_awsize,
    output logic [1:0]          m_axi_awburst,
    output logic [3:0]          m_axi_awcache,
    output logic [2:0]          m_axi_awprot,
    output logic                m_axi_awvalid,
    input  wire                 m_axi_awready,
    output logic [63:0]         m_axi_wdata,
    output logic [7:0]          m_axi_wstrb,
    output logic                m_axi_wlast,
    output logic                m_axi_wvalid,
    input  wire                 m_axi_wready,
    input  wire  [1:0]          m_axi_bresp,
    input  wire                 m_axi_bvalid,
    output logic                m_axi_bready,
    output logic [31:0]         m_axi_araddr,
    output logic [7:0]          m_axi_arlen,
    output logic [2:0]          m_axi_arsize,
    output logic [1:0]          m_axi_arburst,
    output logic [3:0]          m_axi_arcache,
    output logic [2:0]          m_axi_arprot,
    output logic                m_axi_arvalid,
    input  wire                 m_axi_arready,
    input  wire  [63:0]         m_axi_rdata,
    input  wire  [1:0]          m_axi_rresp,
    input  wire                 m_axi_rlast,
    input  wire                 m_axi_rvalid,
    output logic                m_axi_rready,
    /* verilator lint_on UNUSEDSIGNAL */

    output logic                core_rst_no,  // for the root of the core's irdc_reset_tree
    output logic [8*LANES-1:0]  pixel_tdata_o,
    output logic                pixel_tvalid_o,
    input  wire                 pixel_tready_i,
    input  wire  [HEADS*16-1:0] head_tdata_i,
    input  wire  [HEADS-1:0]    head_tvalid_i,
    output logic [HEADS-1:0]    head_tready_o
);
  if (HEIGHT < 1 || HEIGHT > 4096 || WIDTH < 1 || WIDTH > 4096) begin : g_bad_size
    $error("HEIGHT and WIDTH must be from 1 to 4096");
  end
  if (HEADS < 1 || HEADS > 8) begin : g_bad_heads
    $error("HEADS must be from 1 to 8");
  end
  for (genvar k = 0; k < HEADS; k++) begin : g_head
    if (CELLS[32*k+:32] == 0 || CHANNELS[32*k+:32] == 0) begin : g_empty
      $error("every head needs a cell and a channel");
    end
  end

  store_t store;
  read_t read;
  frame_t submitted, fed;
  frame_t [HEADS-1:0] written;
  logic halt, reader_quiet, writer_quiet, started, reader_rst_n, writer_rst_n;

  assign {s_axi_bresp, s_axi_rresp} = '0;

  // Eight bytes a beat, incrementing, bufferable and modifiable.
  assign {m_axi_arsize, m_axi_arburst, m_axi_arcache, m_axi_arprot} = {3'd3, 2'b01, 4'b0011, 3'd0};
  assign {m_axi_awsize, m_axi_awburst, m_axi_awcache, m_axi_awprot} = {3'd3, 2'b01, 4'b0011, 3'd0};
  assign {m_axi_araddr, m_axi_arlen} = {read.word, 3'd0, 4'd0, read.len};
  assign {m_axi_awaddr[6:0], m_axi_awlen[7:4]} = '0;
  assign {m_axi_wstrb, m_axi_rready, m_axi_bready} = '1;

  irdc_shell_control #(.ID(ID), .PARTS(HEADS + 1)) u_control (
      .store_o(store), .submitted_o(submitted), .live_o(core_rst_no), .halt_o(halt),
      .asleep_i(!reader_rst_n), .quiet_i(reader_quiet && writer_quiet),
      .errors_i({2'b00, m_axi_bvalid && m_axi_bresp[1], m_axi_rvalid && m_axi_rresp[1]}),
      .started_i(started), .through_i({written, fed}), .*
  );
  irdc_reset_tree #(.LEAVES(2)) u_resets (
      .clk_i, .rst_ni(core_rst_no), .rst_no({reader_rst_n, writer_rst_n})
  );

  if (PIXELS == 1 && COLOURS == 3) begin : g_scaled
    irdc_shell_reader #(.HEIGHT(HEIGHT), .WIDTH(WIDTH)) u_reader (
        .rst_ni(reader_rst_n), .store_i(store), .submitted_i(submitted),
        .halt_i(halt), .quiet_o(reader_quiet), .started_o(started), .fed_o(fed),
        .ar_o(read), .arvalid_o(m_axi_arvalid), .arready_i(m_axi_arready),
        .rdata_i(m_axi_rdata), .rlast_i(m_axi_rlast), .rvalid_i(m_axi_rvalid), .pixel_ends_o(), .*
    );
  end else begin : g_unscaled
    irdc_shell_feeder #(.BYTES(HEIGHT * WIDTH * COLOURS), .LANES(LANES)) u_feeder (
        .rst_ni(reader_rst_n), .store_i(store), .submitted_i(submitted),
        .halt_i(halt), .quiet_o(reader_quiet), .started_o(started), .fed_o(fed),
        .ar_o(read), .arvalid_o(m_axi_arvalid), .arready_i(m_axi_arready),
        .rdata_i(m_axi_rdata), .rlast_i(m_axi_rlast), .rvalid_i(m_axi_rvalid), .*
    );
  end

  irdc_shell_writer #(.HEADS(HEADS), .CELLS(CELLS), .CHANNELS(CHANNELS), .SCORES(SCORES)) u_writer (
      .clk_i, .rst_ni(writer_rst_n), .store_i(store), .submitted_i(submitted),
      .halt_i(halt), .quiet_o(writer_quiet), .written_o(written),
      .head_tdata_i, .head_tvalid_i, .head_tready_o,
      .awline_o(m_axi_awaddr[31:7]), .awlen_o(m_axi_awlen[3:0]),
      .awvalid_o(m_axi_awvalid), .awready_i(m_axi_awready),
      .wdata_o(m_axi_wdata), .wlast_o(m_axi_wlast),
      .wvalid_o(m_axi_wvalid), .wready_i(m_axi_wready), .bvalid_i(m_axi_bvalid)
  );
endmodule

`default_nettype wire
