// One looped engine's place in the shell. It starts the jobs whose slots name this engine, and is
// the engine's only way to memory.
`default_nettype none

module irdc_shell_dock
  import irdc_shell_pkg::*;
  import irdc_memory_pkg::*;
#(
    parameter int unsigned INDEX   = 0,  // of the engine; the first dock also writes the pictures
    parameter int unsigned PORTS   = 2,  // to memory: two of 64 bits, or one of 128
    parameter int unsigned READERS = 2   // parts of the engine that read
) (
    input  wire                          clk_i,
    input  wire                          rst_ni,
    input  wire  orders_t                orders_i,
    output progress_t                    progress_o,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire  picture_t               picture_i,
    /* verilator lint_on UNUSEDSIGNAL */
    output picture_ready_t               picture_ready_o,

    output logic                         start_o,  // for one cycle: run a program
    output logic [25:0]                  entry_o,  // its first word in PROGRAM
    output logic [25:0]                  words_o,  // its length
    input  wire                          done_i,   // for one cycle: its results are in memory
    input  wire                          fault_i,  // it makes no sense
    input  wire  request_t [READERS-1:0] read_i,
    input  wire  [READERS-1:0]           read_valid_i,
    output logic [READERS-1:0]           read_ready_o,
    output word_t                        rdata_o,
    output logic                         rlast_o,  // of a request
    output logic [READERS-1:0]           rvalid_o,
    input  wire  [READERS-1:0]           rready_i,
    input  wire  request_t               write_i,
    input  wire                          write_valid_i,
    output logic                         write_ready_o,
    input  wire  word_t                  wdata_i,
    input  wire  [15:0]                  wstrb_i,
    input  wire                          wvalid_i,
    output logic                         wready_o,
    output logic                         write_done_o,  // for one cycle: a request is in memory

    // AXI: port p is slice p of each. Bit 1 of a response says whether it is an error.
    output logic [PORTS-1:0][31:0]       m_awaddr, m_araddr,
    output logic [PORTS-1:0][7:0]        m_awlen, m_arlen,
    output logic [PORTS-1:0]             m_awvalid, m_arvalid, m_wvalid, m_wlast, m_rready,
    input  wire  [PORTS-1:0]             m_awready, m_arready, m_wready,
    input  wire  [PORTS-1:0]             m_bvalid, m_rvalid, m_rlast,
    output word_t                        m_wdata,
    output logic [15:0]                  m_wstrb,
    input  wire  word_t                  m_rdata,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire  [PORTS-1:0][1:0]        m_bresp, m_rresp
    /* verilator lint_on UNUSEDSIGNAL */
);
  if (PORTS < 1 || PORTS > 2 || READERS < 1) begin : g_bad_ports
    $error("PORTS must be 1 or 2, and READERS at least 1");
  end

  localparam int unsigned N = INDEX == 0 ? 2 : 1;  // writers: the engine, then the scaler
  localparam logic [15:0] WRITABLE = {8'd1 << PICTURE, 8'd1 << SCRATCH | 8'd1 << OUTPUT};

  // Jobs. Between two, the slot may name buffers that are gone, so the engine reaches no memory.
  frame_t through_q;
  logic [1:0] engine;
  logic running_q;

  wire slot_t slot = through_q[2:0];
  wire waiting = orders_i.scaled != through_q && !running_q;
  wire start = waiting && engine == 2'(INDEX);

  irdc_shell_field #(.FIELD(ENTRY), .WIDTH(28)) u_entry (
      .clk_i, .store_i(orders_i.store), .slot_i(slot), .value_o({engine, entry_o})
  );
  irdc_shell_field #(.FIELD(WORDS), .WIDTH(26)) u_words (
      .clk_i, .store_i(orders_i.store), .slot_i(slot), .value_o(words_o)
  );

  always_ff @(posedge clk_i) begin
    start_o <= start;
    if (start) running_q <= 1'b1;
    else if (running_q ? done_i : waiting) {running_q, through_q} <= {1'b0, through_q + 1'b1};
    if (!rst_ni) {start_o, running_q, through_q} <= '0;
  end

  // Memory.
  burst_t burst;
  logic [N-1:0] burst_ready, word_ready, done;
  logic [1:0] quiet, refused;
  logic burst_valid;

  always_comb begin
    progress_o = '{through: through_q, quiet: &quiet, errors: '0};
    {progress_o.errors.engine, progress_o.errors.bounds} = {fault_i, |refused};
    for (int p = 0; p < PORTS; p++) begin
      progress_o.errors.read |= m_rvalid[p] && m_rresp[p][1];
      progress_o.errors.write |= m_bvalid[p] && m_bresp[p][1];
    end
  end

  assign {wready_o, write_done_o} = {word_ready[0], done[0]};
  assign picture_ready_o = N == 1 ? '0 : {burst_ready[N-1], word_ready[N-1], done[N-1]};

  irdc_memory_reader #(.PORTS(PORTS), .READERS(READERS)) u_reader (
      .store_i(orders_i.store), .slot_i(slot), .running_i(running_q),
      .halt_i(orders_i.halt), .quiet_o(quiet[0]), .refused_o(refused[0]), .*
  );
  irdc_memory_bursts u_bursts (
      .clk_i, .rst_ni,
      .request_i(write_i), .request_valid_i(write_valid_i), .request_ready_o(write_ready_o),
      .burst_o(burst), .burst_valid_o(burst_valid), .burst_ready_i(burst_ready[0])
  );
  irdc_memory_writer #(.PORTS(PORTS), .CLIENTS(N), .ALLOWED(WRITABLE[8*N-1:0])) u_writer (
      .store_i(orders_i.store), .halt_i(orders_i.halt), .quiet_o(quiet[1]), .refused_o(refused[1]),
      .slot_i((3 * N)'({picture_i.slot, slot})),
      .burst_i(($bits(burst_t) * N)'({picture_i.burst, burst})),
      .burst_valid_i(N'({picture_i.burst_valid, burst_valid && running_q})),
      .wdata_i((128 * N)'({picture_i.word, wdata_i})), .wstrb_i((16 * N)'({16'hFFFF, wstrb_i})),
      .wlanes_i((4 * N)'({picture_i.lanes, 4'hF})), .wvalid_i(N'({picture_i.word_valid, wvalid_i})),
      .burst_ready_o(burst_ready), .wready_o(word_ready), .done_o(done), .*
  );
endmodule

`default_nettype wire
