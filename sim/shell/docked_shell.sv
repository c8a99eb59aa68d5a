// The looped shell and one dock, as a design has them, with the engine's signals as ports.
`default_nettype none

module docked_shell
  import irdc_memory_pkg::*;
#(
    parameter int unsigned PORTS = 2
) (
    input  wire                    clk_i, rst_ni,
    input  wire  [11:0]            s_axi_awaddr, s_axi_araddr,
    input  wire  [31:0]            s_axi_wdata,
    input  wire                    s_axi_awvalid, s_axi_wvalid, s_axi_arvalid,
    input  wire                    s_axi_bready, s_axi_rready,
    output wire                    s_axi_awready, s_axi_wready, s_axi_arready,
    output wire                    s_axi_bvalid, s_axi_rvalid,
    output wire  [31:0]            s_axi_rdata, m_axi_araddr,
    output wire  [7:0]             m_axi_arlen,
    output wire                    m_axi_arvalid,
    input  wire  [63:0]            m_axi_rdata,
    input  wire  [1:0]             m_axi_rresp,
    input  wire                    m_axi_arready, m_axi_rlast, m_axi_rvalid,

    input  wire  request_t [1:0]   read_i,
    input  wire  request_t         write_i,
    input  wire  word_t            wdata_i, m_rdata,
    input  wire  [15:0]            wstrb_i,
    input  wire  [1:0]             read_valid_i, rready_i,
    input  wire                    done_i, fault_i, write_valid_i, wvalid_i,
    output wire  word_t            rdata_o, m_wdata,
    output wire  [25:0]            entry_o, words_o,
    output wire  [15:0]            m_wstrb,
    output wire  [1:0]             read_ready_o, rvalid_o,
    output wire                    start_o, rlast_o, write_ready_o, wready_o, write_done_o,
    output wire  [PORTS-1:0][31:0] m_awaddr, m_araddr,
    output wire  [PORTS-1:0][7:0]  m_awlen, m_arlen,
    output wire  [PORTS-1:0]       m_awvalid, m_arvalid, m_wvalid, m_wlast, m_rready,
    input  wire  [PORTS-1:0]       m_awready, m_arready, m_wready, m_bvalid, m_rvalid, m_rlast,
    input  wire  [PORTS-1:0][1:0]  m_bresp, m_rresp
);
  wire orders_t orders_o;
  wire progress_t progress_i;
  wire picture_t picture_o;
  wire picture_ready_t picture_ready_i;
  wire core_rst_no, dock_rst_n;

  irdc_looped_shell u_shell (.*);
  irdc_reset_tree #(.LEAVES(1)) u_reset (.clk_i, .rst_ni(core_rst_no), .rst_no(dock_rst_n));
  irdc_shell_dock #(.PORTS(PORTS)) u_dock (
      .rst_ni(dock_rst_n), .orders_i(orders_o), .progress_o(progress_i),
      .picture_i(picture_o), .picture_ready_o(picture_ready_i), .*
  );
endmodule

`default_nettype wire
