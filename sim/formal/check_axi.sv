// AXI's rules, and what both shells' proofs share. The other end of each port keeps the handshake
// rule and answers only what it was asked; nothing else is assumed of it.
`default_nettype none

// The shell's datapath enters reset three cycles after the shell does. So, as a Zynq's reset block
// does, the proofs keep the memory in reset for at least four: `settled` is its reset.
module check_reset (
    input  wire clk_i, rst_ni,
    input  wire run, live, halt,
    input  wire branch, leaf,  // of the datapath's reset tree
    input  wire quiet,
    output wire settled
);
  logic [2:0] before_q = '1;  // rst_ni in the cycles before
  logic begun_q = 1'b0;

  assign settled = rst_ni && &before_q;

  always_ff @(posedge clk_i) begin
    {begun_q, before_q} <= {1'b1, before_q[1:0], rst_ni};
    if (!begun_q) assume (!rst_ni);

    // Lemmas for the induction.
    if (!before_q[0]) assert (!run && !live);
    if (!before_q[1]) assert (!live && branch);
    if (!before_q[2]) assert (branch && leaf && (live != halt || !before_q[0]));
    if (settled && !live) assert (halt && (branch || !leaf));
    if (settled && (!live || branch || leaf)) assert (quiet);
    if (settled && live && branch) assert (leaf && !halt);
  end
endmodule

// Each register access gets one response, which stays until it is taken.
module check_registers (
    input wire        clk_i, rst_ni,
    input wire [31:0] s_axi_wdata, s_axi_rdata,
    input wire [11:0] s_axi_awaddr,
    input wire        s_axi_awvalid, s_axi_awready, s_axi_wvalid, s_axi_wready,
    input wire        s_axi_bvalid, s_axi_bready,
    input wire        s_axi_arvalid, s_axi_arready, s_axi_rvalid, s_axi_rready
);
  irdc_handshake #(12, 1) u_aw (clk_i, rst_ni, s_axi_awaddr, s_axi_awvalid, s_axi_awready);
  irdc_handshake #(32, 1) u_w (clk_i, rst_ni, s_axi_wdata, s_axi_wvalid, s_axi_wready);
  irdc_handshake #(1) u_b (clk_i, rst_ni, 1'b0, s_axi_bvalid, s_axi_bready);
  irdc_handshake #(32) u_r (clk_i, rst_ni, s_axi_rdata, s_axi_rvalid, s_axi_rready);

  logic [5:0] aw_q, w_q, ar_q;  // accepted and not yet answered
  wire b = s_axi_bvalid && s_axi_bready;

  always_ff @(posedge clk_i) begin
    aw_q <= aw_q + 6'(s_axi_awvalid && s_axi_awready) - 6'(b);
    w_q  <= w_q + 6'(s_axi_wvalid && s_axi_wready) - 6'(b);
    ar_q <= ar_q + 6'(s_axi_arvalid && s_axi_arready) - 6'(s_axi_rvalid && s_axi_rready);
    if (!rst_ni) {aw_q, w_q, ar_q} <= '0;

    if (rst_ni) begin
      assert (aw_q == 6'(s_axi_bvalid) && w_q == aw_q && ar_q == 6'(s_axi_rvalid));
      if (s_axi_wready) assert (!s_axi_bvalid && u_aw.stalled_q && u_w.stalled_q);
    end
  end
endmodule

// A burst stays inside an aligned line of 16 beats, so it never crosses 4 KiB.
module check_bursts #(
    parameter int unsigned BITS = 64
) (
    input wire        clk_i, rst_ni,
    input wire [31:0] addr,
    input wire [7:0]  len,
    input wire        valid, ready
);
  localparam int unsigned LOW = $clog2(BITS / 8);

  irdc_handshake #(40) u_held (clk_i, rst_ni, {addr, len}, valid, ready);

  always_ff @(posedge clk_i) begin
    if (rst_ni && valid) assert (addr[LOW-1:0] == 0 && addr[LOW+:4] + len < 16);
  end
endmodule

module check_reads #(
    parameter int unsigned BITS = 64
) (
    input  wire        clk_i, rst_ni, stopped,
    input  wire [31:0] araddr,
    input  wire [7:0]  arlen,
    input  wire        arvalid, arready, rvalid, rready, rlast,
    output logic [5:0] ar_q  // accepted and not yet answered
);
  check_bursts #(BITS) u_ar (clk_i, rst_ni, araddr, arlen, arvalid, arready);

  always_ff @(posedge clk_i) begin
    ar_q <= rst_ni ? ar_q + 6'(arvalid && arready) - 6'(rvalid && rready && rlast) : '0;
    if (rvalid) assume (ar_q != 0);
    if (rst_ni && stopped) assert (!arvalid && ar_q == 0);
  end
endmodule

// BREADY is always high. A burst's data follows the offer of its address, and WLAST ends it.
module check_writes #(
    parameter int unsigned BITS = 64
) (
    input  wire              clk_i, rst_ni, stopped,
    input  wire [31:0]       awaddr,
    input  wire [7:0]        awlen,
    input  wire              awvalid, awready,
    input  wire [BITS-1:0]   wdata,
    input  wire [BITS/8-1:0] wstrb,
    input  wire              wlast, wvalid, wready, bvalid,
    output logic [5:0]       aw_q, w_q,  // unanswered bursts whose address, or data, is in
    output logic             open,       // a burst's address has been offered, and it lacks data
    output logic [7:0]       beat_q, len
);
  check_bursts #(BITS) u_aw (clk_i, rst_ni, awaddr, awlen, awvalid, awready);
  irdc_handshake #(BITS + BITS / 8 + 1) u_w (clk_i, rst_ni, {wdata, wstrb, wlast}, wvalid, wready);

  logic [7:0] len_q;
  logic open_q;

  wire w = wvalid && wready;
  wire opens = awvalid && !u_aw.u_held.stalled_q;

  assign open = open_q || opens;
  assign len  = opens ? awlen : len_q;

  always_ff @(posedge clk_i) begin
    aw_q   <= aw_q + 6'(awvalid && awready) - 6'(bvalid);
    w_q    <= w_q + 6'(w && wlast) - 6'(bvalid);
    len_q  <= len;
    open_q <= open && !(w && wlast);
    if (w) beat_q <= wlast ? '0 : beat_q + 1'b1;
    if (!rst_ni) {aw_q, w_q, open_q, beat_q} <= '0;

    if (bvalid) assume (aw_q != 0 && w_q != 0);
    if (rst_ni) begin
      if (opens) assert (!open_q);
      if (!open_q) assert (beat_q == 0);
      if (wvalid) assert (open && wlast == (beat_q == len));
      if (stopped) assert (!{awvalid, wvalid, aw_q, w_q});
    end
  end
endmodule

// What the induction must know of irdc_shell_reader.
module scaler_lemmas
  import irdc_shell_pkg::*;
(
    input wire              clk_i, rst_ni, arvalid,
    input wire [5:0]        unanswered,
    input wire [4:0]        owners,  // in the RAM of its FIFO
    input wire              owner_ready, owner_valid,
    input wire [1:0]        read_valid, idle,
    input wire read_t [1:0] read
);
  always_ff @(posedge clk_i) begin
    if (rst_ni) begin
      assert (owners <= 16 && owner_ready == (owners < 16));
      assert (unanswered + 7'(arvalid) == 7'(owners) + 7'(owner_valid));
      if (!owner_valid) assert (unanswered == 0);
      for (int k = 0; k < 2; k++) begin
        if (read_valid[k]) assert (!idle[k] && read[k].word[3:0] + read[k].len < 16);
      end
    end
  end
endmodule

`default_nettype wire
