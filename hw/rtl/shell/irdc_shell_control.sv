// The AXI4-Lite registers, and the life of the queue: start, completion, errors and stop.
//
// An error halts the shell: bursts under way finish, no more start and no more frames
// complete. Clearing RUN does the same, and once memory is quiet resets the datapath and the core.
// They come out of that reset only once it has reached them.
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
    input  wire                       asleep_i,  // the datapath is in reset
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

  logic [31:0] cycle_q, stamp;
  errors_t errors_q;
  frame_t completed_q;
  slot_t starting_q;
  logic run_q, complete;

  wire [31:0] status = {20'd0, completed_q, 2'd0, errors_q, !live_o, live_o && !halt_o};
  wire wake = run_q && asleep_i;
  wire stamped = arword[9:7] == SLOTS && (5'(arword[3:0]) == STARTED || 5'(arword[3:0]) == DONE);

  always_comb begin
    complete = errors_q == '0 && !started_i;  // The two share the RAM's write port.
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
      s_axi_rdata <= stamped ? stamp : arword == IDENTITY ? ID : arword == STATUS ? status : '0;
    end

    cycle_q <= cycle_q + 1'b1;
    live_o  <= live_o ? run_q || !(halt_o && quiet_i) : wake;
    if (!rst_ni) {s_axi_wready, s_axi_bvalid, s_axi_rvalid, run_q, live_o, cycle_q} <= '0;
  end

  // Each slot's STARTED, and then its DONE.
  irdc_ram #(.WIDTH(32), .DEPTH(16), .LATENCY(0)) u_stamps (
      .clk_i, .we_i(started_i || complete), .wdata_i(cycle_q),
      .waddr_i(started_i ? {starting_q, 1'b0} : {completed_q[2:0], 1'b1}),
      .re_i(1'b1), .raddr_i({arword[6:4], arword[0]}), .rdata_o(stamp)
  );

  always_ff @(posedge clk_i) begin
    if (!live_o) begin
      {errors_q, submitted_o, completed_q, starting_q} <= '0;
      halt_o <= !wake;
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
