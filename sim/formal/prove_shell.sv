// Whatever the driver writes and the core does, the shell keeps AXI's rules on every channel that
// it drives, and has no burst under way while it says that it has stopped.
`default_nettype none

module prove_shell #(
    parameter int unsigned PIXELS = 1
) (
    input wire        clk_i, rst_ni,
    input wire [63:0] m_axi_rdata,
    input wire [47:0] head_tdata_i,
    input wire [31:0] s_axi_wdata,
    input wire [11:0] s_axi_awaddr, s_axi_araddr,
    input wire [3:0]  s_axi_wstrb,
    input wire [2:0]  head_tvalid_i,
    input wire [1:0]  m_axi_bresp, m_axi_rresp,
    input wire        s_axi_awvalid, s_axi_wvalid, s_axi_arvalid, s_axi_bready, s_axi_rready,
    input wire        m_axi_awready, m_axi_wready, m_axi_arready, pixel_tready_i,
    input wire        m_axi_bvalid, m_axi_rvalid, m_axi_rlast
);
  wire [63:0] m_axi_wdata;
  wire [31:0] m_axi_araddr, m_axi_awaddr, s_axi_rdata;
  wire [24*PIXELS-1:0] pixel_tdata_o;
  wire [7:0] m_axi_arlen, m_axi_awlen;
  wire m_axi_arvalid, m_axi_awvalid, m_axi_wvalid, m_axi_wlast, m_axi_rready, m_axi_bready;
  wire s_axi_awready, s_axi_wready, s_axi_bvalid, s_axi_arready, s_axi_rvalid;
  wire core_rst_no, pixel_tvalid_o;

  irdc_shell #(
      .HEADS(3), .CELLS({32'd64, 32'd256, 32'd1024}), .CHANNELS({3{32'd24}}),
      .SCORES({3{32'd1, 32'd24, 32'd4}}), .PIXELS(PIXELS)
  ) dut (
      .*, .s_axi_bresp(), .s_axi_rresp(), .m_axi_wstrb(), .head_tready_o(),
      .m_axi_awsize(), .m_axi_awburst(), .m_axi_awcache(), .m_axi_awprot(),
      .m_axi_arsize(), .m_axi_arburst(), .m_axi_arcache(), .m_axi_arprot()
  );

  logic [7:0] beat, len;
  logic [5:0] reads, addresses, lasts;
  logic open, settled;

  check_reset u_reset (
      clk_i, rst_ni, dut.u_control.run_q, core_rst_no, dut.halt, dut.u_resets.branches,
      !dut.reader_rst_n, dut.reader_quiet && dut.writer_quiet, settled
  );
  check_registers u_registers (.*);
  check_reads u_reads (
      clk_i, settled, !core_rst_no, m_axi_araddr, m_axi_arlen, m_axi_arvalid, m_axi_arready,
      m_axi_rvalid, m_axi_rready, m_axi_rlast, reads
  );
  check_writes u_writes (
      clk_i, settled, !core_rst_no, m_axi_awaddr, m_axi_awlen, m_axi_awvalid, m_axi_awready,
      m_axi_wdata, 8'hFF, m_axi_wlast, m_axi_wvalid, m_axi_wready, m_axi_bvalid,
      addresses, lasts, open, beat, len
  );
  irdc_handshake #(24 * PIXELS) u_pixel (
      clk_i, settled && dut.reader_rst_n, pixel_tdata_o, pixel_tvalid_o, pixel_tready_i
  );

  always_ff @(posedge clk_i) begin
    if (settled) assert (m_axi_rready && m_axi_bready);
    if (settled) assert (open == m_axi_wvalid);  // Data does not wait for AWREADY.
  end

  // Lemmas for the induction.
  wire [4:0] left = dut.u_writer.left_q;
  wire [3:0] writes = dut.u_writer.u_unanswered.level_q + 1'b1;
  wire write_due = dut.u_writer.awaited, chosen = dut.u_writer.chosen_q;

  if (PIXELS == 1) begin : g_scaled
    wire [4:0] owners = dut.g_scaled.u_reader.u_owners.level_q + 1'b1;

    scaler_lemmas u_scaler (
        clk_i, settled, m_axi_arvalid, reads, owners, dut.g_scaled.u_reader.owner_ready,
        dut.g_scaled.u_reader.owner_valid, dut.g_scaled.u_reader.read_valid,
        dut.g_scaled.u_reader.idle, dut.g_scaled.u_reader.read
    );
  end else begin : g_unscaled
    wire [3:0] pending = dut.g_unscaled.u_feeder.pending_q;

    always_ff @(posedge clk_i) begin
      if (settled) assert (pending <= 8 && reads + 7'(m_axi_arvalid) == 7'(pending));
      if (settled && pending == 8) assert (m_axi_arvalid || !dut.g_unscaled.u_feeder.due_q);
    end
  end

  always_ff @(posedge clk_i) begin
    assert (dut.reader_rst_n == dut.writer_rst_n);
    if (settled) begin
      assert (writes <= 8 && dut.u_writer.can_wait == (writes < 8));
      assert (addresses + 7'(chosen || m_axi_awvalid) == 7'(writes) + 7'(write_due));
      assert (lasts + 7'(chosen || m_axi_wvalid) == 7'(writes) + 7'(write_due));
      if (!write_due) assert (writes == 4'(chosen));
      if (chosen) assert (!m_axi_awvalid && !m_axi_wvalid && left == m_axi_awlen + 1);
      else if (m_axi_wvalid) assert (len == m_axi_awlen && 9'(beat) + 9'(left) == 9'(len));
      else assert (left == 0);
      if (m_axi_wvalid) assert (m_axi_wlast == (left == 0));
      assert (dut.u_writer.next_q < 3);
      assert (dut.u_writer.head_q < 3 || !(chosen || m_axi_wvalid));
    end
  end
endmodule

`default_nettype wire
