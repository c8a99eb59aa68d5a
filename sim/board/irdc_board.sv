// An accelerator and its memory. cocotb drives the ports, and sleeps while frames flow.
`default_nettype none

// The wires of the accelerator's AXI master NAME, and if it has that master, a port of the memory.
`define IRDC_MASTER(NAME, BITS, PRESENT) \
  wire [BITS-1:0] NAME``_wdata, NAME``_rdata; \
  wire [BITS/8-1:0] NAME``_wstrb; \
  wire [31:0] NAME``_awaddr, NAME``_araddr; \
  wire [7:0] NAME``_awlen, NAME``_arlen; \
  wire [3:0] NAME``_awcache, NAME``_arcache; \
  wire [2:0] NAME``_awsize, NAME``_arsize, NAME``_awprot, NAME``_arprot; \
  wire [1:0] NAME``_awburst, NAME``_arburst, NAME``_bresp, NAME``_rresp; \
  wire NAME``_awvalid, NAME``_awready, NAME``_arvalid, NAME``_arready; \
  wire NAME``_wvalid, NAME``_wready, NAME``_wlast, NAME``_bvalid, NAME``_bready; \
  wire NAME``_rvalid, NAME``_rready, NAME``_rlast; \
  if (PRESENT) begin : g_``NAME \
    irdc_board_port #(BITS) u_port ( \
        .awaddr(NAME``_awaddr), .awlen(NAME``_awlen), .awsize(NAME``_awsize), \
        .awburst(NAME``_awburst), .awvalid(NAME``_awvalid), .awready(NAME``_awready), \
        .wdata(NAME``_wdata), .wstrb(NAME``_wstrb), .wlast(NAME``_wlast), \
        .wvalid(NAME``_wvalid), .wready(NAME``_wready), \
        .bresp(NAME``_bresp), .bvalid(NAME``_bvalid), .bready(NAME``_bready), \
        .araddr(NAME``_araddr), .arlen(NAME``_arlen), .arsize(NAME``_arsize), \
        .arburst(NAME``_arburst), .arvalid(NAME``_arvalid), .arready(NAME``_arready), \
        .rdata(NAME``_rdata), .rresp(NAME``_rresp), .rlast(NAME``_rlast), \
        .rvalid(NAME``_rvalid), .rready(NAME``_rready), .* \
    ); \
  end

module irdc_board #(
    parameter int unsigned MEMORY_PORTS = 0,  // of a looped engine
    parameter int unsigned MEMORY_BITS  = 64  // in a beat of each
) (
    input  wire        clk_i, rst_ni,
    input  wire [31:0] latency_i,
    input  wire [7:0]  stall_i,
    input  wire [1:0]  read_resp_i, write_resp_i,
    input  wire [11:0] s_axi_awaddr, s_axi_araddr,
    input  wire [31:0] s_axi_wdata,
    input  wire [3:0]  s_axi_wstrb,
    input  wire        s_axi_awvalid, s_axi_wvalid, s_axi_arvalid, s_axi_bready, s_axi_rready,
    output wire        s_axi_awready, s_axi_wready, s_axi_arready, s_axi_bvalid, s_axi_rvalid,
    output wire [1:0]  s_axi_bresp, s_axi_rresp,
    output wire [31:0] s_axi_rdata
);
  initial irdc_board_pkg::open();

  `IRDC_MASTER(m_axi, 64, 1)
  `IRDC_MASTER(m_axi_mem0, MEMORY_BITS, MEMORY_PORTS > 0)
  `IRDC_MASTER(m_axi_mem1, MEMORY_BITS, MEMORY_PORTS > 1)
  `IRDC_MASTER(m_axi_mem2, MEMORY_BITS, MEMORY_PORTS > 2)
  `IRDC_MASTER(m_axi_mem3, MEMORY_BITS, MEMORY_PORTS > 3)

  irdc_top u_top (.*);
endmodule

`default_nettype wire
