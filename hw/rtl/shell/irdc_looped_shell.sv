// Joins looped engines to a Zynq, with the registers and the scaler of irdc_shell. Each engine
// sits behind an irdc_shell_dock. docs/shell.md is the manual of both.
//
// For each slot, the scaler writes a picture to memory through the first dock, and then one engine
// runs a program. The scaler runs ahead. All that depends on the network is in the slot or memory.
`default_nettype none

module irdc_looped_shell
  import irdc_shell_pkg::*;
  import irdc_memory_pkg::*;
#(
    parameter logic [31:0] ID      = 0,  // ties a bitstream to its programs
    parameter int unsigned ENGINES = 1   // docks
) (
    input  wire                          clk_i,
    input  wire                          rst_ni,

    input  wire  [11:0]                  s_axi_awaddr, s_axi_araddr,
    input  wire  [31:0]                  s_axi_wdata,
    input  wire                          s_axi_awvalid, s_axi_wvalid, s_axi_arvalid,
    output logic                         s_axi_awready, s_axi_wready, s_axi_arready,
    output logic [31:0]                  s_axi_rdata,
    output logic                         s_axi_bvalid, s_axi_rvalid,
    input  wire                          s_axi_bready, s_axi_rready,

    output logic [31:0]                  m_axi_araddr,
    output logic [7:0]                   m_axi_arlen,
    output logic                         m_axi_arvalid,
    input  wire                          m_axi_arready,
    input  wire  [63:0]                  m_axi_rdata,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire  [1:0]                   m_axi_rresp,  // bit 1 says whether it is an error
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire                          m_axi_rlast, m_axi_rvalid,

    output logic                         core_rst_no,  // for the root of the docks' irdc_reset_tree
    output orders_t                      orders_o,
    input  wire progress_t [ENGINES-1:0] progress_i,
    output picture_t                     picture_o,
    input  wire  picture_ready_t         picture_ready_i
);
  if (ENGINES < 1 || ENGINES > 4) begin : g_bad_engines
    $error("ENGINES must be from 1 to 4");
  end

  store_t store;
  read_t read;
  errors_t errors;
  frame_t submitted, scaled_q;
  frame_t [ENGINES-1:0] through;
  logic [23:0] pixel;
  logic [1:0] pixel_ends;
  logic scaler_rst_n, halt, quiet, scaler_quiet, started, pixel_valid, pixel_ready;

  assign orders_o = '{store: store, scaled: scaled_q, halt: halt};
  assign {m_axi_araddr, m_axi_arlen} = {read.word, 3'd0, 4'd0, read.len};

  always_comb begin
    errors = '{read: m_axi_rvalid && m_axi_rresp[1], default: 1'b0};
    quiet  = scaler_quiet;
    for (int k = 0; k < ENGINES; k++) begin
      errors |= progress_i[k].errors;
      quiet &= progress_i[k].quiet;
      through[k] = progress_i[k].through;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!scaler_rst_n) scaled_q <= '0;
    else if (picture_ready_i.done) scaled_q <= scaled_q + 1'b1;
  end

  irdc_shell_control #(.ID(ID), .PARTS(ENGINES)) u_control (
      .store_o(store), .submitted_o(submitted), .live_o(core_rst_no), .halt_o(halt),
      .asleep_i(!scaler_rst_n),
      .quiet_i(quiet), .errors_i(errors), .started_i(started), .through_i(through), .*
  );
  irdc_reset_tree #(.LEAVES(1)) u_reset (.clk_i, .rst_ni(core_rst_no), .rst_no(scaler_rst_n));
  irdc_shell_reader #(.HEIGHT(ANY_SIZE), .WIDTH(ANY_SIZE)) u_scaler (
      .clk_i, .rst_ni(scaler_rst_n), .store_i(store), .submitted_i(submitted),
      .halt_i(halt), .quiet_o(scaler_quiet), .started_o(started), .fed_o(),
      .ar_o(read), .arvalid_o(m_axi_arvalid), .arready_i(m_axi_arready),
      .rdata_i(m_axi_rdata), .rlast_i(m_axi_rlast), .rvalid_i(m_axi_rvalid),
      .pixel_tdata_o(pixel), .pixel_ends_o(pixel_ends),
      .pixel_tvalid_o(pixel_valid), .pixel_tready_i(pixel_ready)
  );
  irdc_shell_packer u_packer (
      .clk_i, .rst_ni(scaler_rst_n),
      .pixel_tdata_i(pixel), .pixel_ends_i(pixel_ends),
      .pixel_tvalid_i(pixel_valid), .pixel_tready_o(pixel_ready),
      .slot_o(picture_o.slot), .burst_o(picture_o.burst),
      .burst_valid_o(picture_o.burst_valid), .burst_ready_i(picture_ready_i.burst),
      .wdata_o(picture_o.word), .wlanes_o(picture_o.lanes),
      .wvalid_o(picture_o.word_valid), .wready_i(picture_ready_i.word)
  );
endmodule

`default_nettype wire
