// Whatever the driver writes and the engine does, the looped shell keeps AXI's rules on every
// channel that it drives, and has no burst under way while it says that it has stopped.
//
// It also never writes to a block of memory, nor does the engine read one, unless the job's slot
// puts that block in a buffer that the writer or reader may use. The solver picks the block.
`default_nettype none

module prove_looped_shell
  import irdc_shell_pkg::*;
  import irdc_memory_pkg::*;
#(
    parameter int unsigned PORTS = 2
) (
    input wire                  clk_i, rst_ni,
    input wire [31:0]           s_axi_wdata,
    input wire [11:0]           s_axi_awaddr, s_axi_araddr,
    input wire                  s_axi_awvalid, s_axi_wvalid, s_axi_arvalid,
    input wire                  s_axi_bready, s_axi_rready,
    input wire [63:0]           m_axi_rdata,
    input wire [1:0]            m_axi_rresp,
    input wire                  m_axi_arready, m_axi_rvalid, m_axi_rlast,
    input wire request_t [1:0]  read_i,
    input wire request_t        write_i,
    input wire word_t           wdata_i, m_rdata,
    input wire [15:0]           wstrb_i,
    input wire [1:0]            read_valid_i, rready_i,
    input wire                  done_i, fault_i, write_valid_i, wvalid_i,
    input wire [PORTS-1:0]      m_awready, m_arready, m_wready, m_bvalid, m_rvalid, m_rlast,
    input wire [PORTS-1:0][1:0] m_bresp, m_rresp
);
  localparam int unsigned BITS = 128 / PORTS;

  wire [31:0] m_axi_araddr, s_axi_rdata;
  wire [7:0] m_axi_arlen;
  wire m_axi_arvalid, s_axi_awready, s_axi_wready, s_axi_bvalid, s_axi_arready, s_axi_rvalid;
  wire [PORTS-1:0][31:0] m_awaddr, m_araddr;
  wire [PORTS-1:0][7:0] m_awlen, m_arlen;
  wire [PORTS-1:0][BITS-1:0] m_wdata;
  wire [PORTS-1:0][BITS/8-1:0] m_wstrb;
  wire [PORTS-1:0] m_awvalid, m_arvalid, m_wvalid, m_wlast, m_rready;
  wire orders_t orders_o;
  wire progress_t progress_i;
  wire picture_t picture_o;
  wire picture_ready_t picture_ready_i;
  wire core_rst_no, dock_rst_n, settled;

  irdc_looped_shell shell (.*);
  irdc_reset_tree #(1) tree (clk_i, core_rst_no, dock_rst_n);
  irdc_shell_dock #(.PORTS(PORTS)) dock (
      .*, .rst_ni(dock_rst_n), .orders_i(orders_o), .progress_o(progress_i),
      .picture_i(picture_o), .picture_ready_o(picture_ready_i),
      .start_o(), .entry_o(), .words_o(), .read_ready_o(), .rdata_o(), .rlast_o(), .rvalid_o(),
      .write_ready_o(), .wready_o(), .write_done_o()
  );

  logic begun_q = 1'b0;
  logic [23:0] forbidden_q;  // never changes, and starts as anything

  always_ff @(posedge clk_i) begin
    begun_q     <= 1'b1;
    forbidden_q <= forbidden_q + 24'(!begun_q);
  end

  wire branch = tree.branches;

  check_reset u_reset (
      clk_i, rst_ni, shell.u_control.run_q, core_rst_no, orders_o.halt, branch, !dock_rst_n,
      shell.quiet, settled
  );
  check_registers u_registers (.*);

  // Pictures.
  logic [5:0] pictures;
  wire [4:0] owners = shell.u_scaler.u_owners.level_q + 1'b1;
  wire owner_due = shell.u_scaler.owner_valid;

  check_reads #(.BITS(64)) u_pictures (
      clk_i, settled, !core_rst_no, m_axi_araddr, m_axi_arlen, m_axi_arvalid, m_axi_arready,
      m_axi_rvalid, 1'b1, m_axi_rlast, pictures
  );
  scaler_lemmas u_scaler (
      clk_i, settled, m_axi_arvalid, pictures, owners, shell.u_scaler.owner_ready, owner_due,
      shell.u_scaler.read_valid, shell.u_scaler.idle, shell.u_scaler.read
  );

  // The guards. RAMs give any value here, so the buffers are whatever the guard looks up.
  guard_lemmas u_read_guard (
      clk_i, settled, forbidden_q, dock.u_reader.u_guard.burst_q.address.buffer <= OUTPUT,
      dock.u_reader.u_guard.base, dock.u_reader.u_guard.size,
      dock.u_reader.u_guard.base_q, dock.u_reader.u_guard.size_q, dock.u_reader.u_guard.burst_q,
      dock.u_reader.u_guard.chosen_q, dock.u_reader.u_guard.found_q, dock.u_reader.u_guard.allowed_q
  );

  wire from_scaler = dock.u_writer.u_guard.issue_client_o;
  wire [2:0] target = dock.u_writer.u_guard.burst_q.address.buffer;

  guard_lemmas u_write_guard (
      clk_i, settled, forbidden_q,
      from_scaler ? target == PICTURE : target == SCRATCH || target == OUTPUT,
      dock.u_writer.u_guard.base, dock.u_writer.u_guard.size,
      dock.u_writer.u_guard.base_q, dock.u_writer.u_guard.size_q, dock.u_writer.u_guard.burst_q,
      dock.u_writer.u_guard.chosen_q, dock.u_writer.u_guard.found_q, dock.u_writer.u_guard.allowed_q
  );

  wire sending = dock.u_writer.sending_q;
  wire [3:0] left = dock.u_writer.left_q;

  for (genvar p = 0; p < PORTS; p++) begin : g_port
    logic [5:0] reads, addresses, lasts;
    logic [7:0] beat, len;
    logic open;

    check_reads #(.BITS(BITS)) u_reads (
        clk_i, settled, !core_rst_no, m_araddr[p], m_arlen[p], m_arvalid[p], m_arready[p],
        m_rvalid[p], m_rready[p], m_rlast[p], reads
    );
    check_writes #(.BITS(BITS)) u_writes (
        clk_i, settled, !core_rst_no, m_awaddr[p], m_awlen[p], m_awvalid[p], m_awready[p],
        m_wdata[p], m_wstrb[p], m_wlast[p], m_wvalid[p], m_wready[p], m_bvalid[p],
        addresses, lasts, open, beat, len
    );

    wire [4:0] unread = dock.u_reader.u_guard.g_port[p].pending_q;
    wire [4:0] unwritten = dock.u_writer.u_guard.g_port[p].pending_q;
    wire ahead = dock.u_writer.u_beats.taken_q[p];  // it has a beat that the other port has not
    wire owed = sending && !(ahead && left == 0);

    always_ff @(posedge clk_i) begin
      if (settled) begin
        if (m_arvalid[p]) assert (m_araddr[p][31:8] != forbidden_q);
        if (m_awvalid[p]) assert (m_awaddr[p][31:8] != forbidden_q);

        // Lemmas for the induction.
        assert (unread <= 16 && 7'(unread) == 7'(reads) + 7'(m_arvalid[p]));
        assert (unwritten <= 16 && 7'(unwritten) == 7'(addresses) + 7'(m_awvalid[p]));
        assert (7'(unwritten) == 7'(lasts) + 7'(owed));
        assert (open == owed);
        if (owed) assert (len == m_awlen[p] && 9'(beat) + 9'(left) == 9'(len) + 9'(ahead));
        else assert (beat == 0);
        if (ahead) assert (sending);
      end
    end
  end

  always_ff @(posedge clk_i) begin
    assert (dock_rst_n == shell.scaler_rst_n && branch == shell.u_reset.branches);
    if (settled) begin
      assert (!(&dock.u_writer.u_beats.taken_q));
      if (dock.burst_valid) assert (5'(dock.burst.address.word[3:0]) + 5'(dock.burst.len) < 16);
      assert (!(dock.burst_valid && dock.write_ready_o));
      for (int k = 0; k < 2; k++) begin
        if (dock.u_reader.burst_valid[k]) begin
          assert (!dock.read_ready_o[k]);
          assert (dock.u_reader.bursts[k].address.word[3:0] + dock.u_reader.bursts[k].len < 16);
        end
      end
    end
  end
endmodule

// Assumes that no buffer which a burst may use holds the forbidden block.
module guard_lemmas
  import irdc_memory_pkg::*;
(
    input wire         clk_i, rst_ni,
    input wire [23:0]  forbidden,
    input wire         may_use,
    input wire [23:0]  base, size, base_q, size_q,
    input wire burst_t burst_q,
    input wire         chosen_q, found_q, allowed_q
);
  always_ff @(posedge clk_i) begin
    if (may_use) assume (24'(forbidden - base) >= size);
    if (rst_ni) begin
      assert (!(chosen_q && found_q));
      if (found_q && allowed_q) assert (24'(forbidden - base_q) >= size_q);
      if (chosen_q || found_q) assert (5'(burst_q.address.word[3:0]) + 5'(burst_q.len) < 16);
    end
  end
endmodule

`default_nettype wire
