// The AXI4-Lite registers, and the life of the queue: start, completion, errors and stop.
//
// An error halts the shell: bursts under way finish, no more start and no more frames
// complete. Clearing RUN does the same, and once memory is quiet resets the datapath and the core.
`default_nettype none

module irdc_shell_control
  import irdc_shell_pkg::*;
#(
    parameter logic [31:0] ID    = 0,  // ties a bitstream to its bundle
    parameter int unsigned PARTS = 2   // that must each be through with a frame
) (
    input  wire                       clk_i,
    input  wire                       rst_ni,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire  [11:0]               s_axi_awaddr, s_axi_araddr,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire  [31:0]               s_axi_wdata,
    input  wire                       s_axi_awvalid, s_axi_wvalid, s_axi_arvalid,
    output logic                      s_axi_awready, s_axi_wready, s_axi_arready,
    output logic [31:0]               s_axi_rdata,
    output logic                      s_axi_bvalid, s_axi_rvalid,
    input  wire                       s_axi_bready, s_axi_rready,
    output store_t                    store_o,
    output frame_t                    submitted_o,
    output logic                      live_o,  // low resets the datapath and the core
    output logic                      halt_o,
    input  wire                       quiet_i,
    input  wire  errors_t             errors_i,
    input  wire                       started_i,
    input  wire  frame_t [PARTS-1:0]  through_i
);
  localparam logic [9:0] IDENTITY = 10'd0, CONTROL = 10'd1, STATUS = 10'd2, SUBMITTED = 10'd3;

  // Bits 9:7 of a word's address are the page, 6:4 the slot and 3:0 the field within the page.
  localparam logic [2:0] SLOTS = 3'd1, TABLES = 3'd3;

  wire [9:0] awword = s_axi_awaddr[11:2], arword = s_axi_araddr[11:2];
  wire to_tables = awword[9:7] == TABLES, to_slot = awword[9:7] == SLOTS || to_tables;

  (* ram_style = "distributed" *) logic [31:0] started_at[8];
  (* ram_style = "distributed" *) logic [31:0] done_at[8];
  logic [31:0] cycle_q;
  errors_t errors_q;
  frame_t completed_q;
  slot_t starting_q;
  logic run_q, complete;

  wire [31:0] status = {20'd0, completed_q, 2'd0, errors_q, !live_o, live_o && !halt_o};

  always_comb begin
    complete = errors_q == '0;
    for (int k = 0; k < PARTS; k++) complete &= through_i[k] != completed_q;
  end

  assign s_axi_awready = s_axi_wready;
  assign s_axi_arready = !s_axi_rvalid;

  always_ff @(posedge clk_i) begin
    s_axi_wready <= s_axi_awvalid && s_axi_wvalid && !s_axi_wready && !s_axi_bvalid;
    s_axi_bvalid <= s_axi_wready || (s_axi_bvalid && !s_axi_bready);
    store_o      <= {s_axi_wready && to_slot, awword[6:4], to_tables, awword[3:0], s_axi_wdata};
    if (s_axi_wready && awword == CONTROL) run_q <= s_axi_wdata[0];

    s_axi_rvalid <= s_axi_rvalid ? !s_axi_rready : s_axi_arvalid;
    if (s_axi_arready) begin
      if (arword == IDENTITY) s_axi_rdata <= ID;
      else if (arword == STATUS) s_axi_rdata <= status;
      else if (arword[9:7] != SLOTS) s_axi_rdata <= '0;
      else if (5'(arword[3:0]) == STARTED) s_axi_rdata <= started_at[arword[6:4]];
      else if (5'(arword[3:0]) == DONE) s_axi_rdata <= done_at[arword[6:4]];
      else s_axi_rdata <= '0;
    end

    cycle_q <= cycle_q + 1'b1;
    live_o  <= run_q || (live_o && !(halt_o && quiet_i));
    if (!rst_ni) {s_axi_wready, s_axi_bvalid, s_axi_rvalid, run_q, live_o, cycle_q} <= '0;
  end

  always_ff @(posedge clk_i) if (started_i) started_at[starting_q] <= cycle_q;
  always_ff @(posedge clk_i) if (complete) done_at[completed_q[2:0]] <= cycle_q;

  always_ff @(posedge clk_i) begin
    if (!live_o) begin
      {halt_o, errors_q, submitted_o, completed_q, starting_q} <= '0;
    end else begin
      errors_q <= errors_q | errors_i;
      if (!run_q || errors_q != '0) halt_o <= 1'b1;
      if (s_axi_wready && awword == SUBMITTED) submitted_o <= s_axi_wdata[3:0];
      if (started_i) starting_q <= starting_q + 1'b1;
      if (complete) completed_q <= completed_q + 1'b1;
    end
  end
endmodule

`default_nettype wire
