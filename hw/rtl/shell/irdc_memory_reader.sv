// Serves the engine's reads. A word is one beat from each port, and words come in the order of the
// bursts, so a client that does not take its word holds up the others.
`default_nettype none

module irdc_memory_reader
  import irdc_shell_pkg::*;
  import irdc_memory_pkg::*;
#(
    parameter int unsigned PORTS   = 2,   // two of 64 bits, or one of 128
    parameter int unsigned READERS = 2,   // clients
    localparam int unsigned BITS = $bits(word_t) / PORTS
) (
    input  wire                          clk_i,
    input  wire                          rst_ni,
    input  wire  store_t                 store_i,
    input  wire  slot_t                  slot_i,     // of the engine's job
    input  wire                          running_i,  // the engine has one
    input  wire                          halt_i,     // start no more bursts, and drop what comes
    output logic                         quiet_o,    // no burst is under way
    output logic                         refused_o,

    input  wire  request_t [READERS-1:0] read_i,
    input  wire  [READERS-1:0]           read_valid_i,
    output logic [READERS-1:0]           read_ready_o,
    output logic [PORTS-1:0][BITS-1:0]   rdata_o,
    output logic                         rlast_o,
    output logic [READERS-1:0]           rvalid_o,
    input  wire  [READERS-1:0]           rready_i,

    output logic [PORTS-1:0][31:0]       m_araddr,
    output logic [PORTS-1:0][7:0]        m_arlen,
    output logic [PORTS-1:0]             m_arvalid,
    input  wire  [PORTS-1:0]             m_arready,
    input  wire  [PORTS-1:0][BITS-1:0]   m_rdata,
    input  wire  [PORTS-1:0]             m_rlast,
    input  wire  [PORTS-1:0]             m_rvalid,
    output logic [PORTS-1:0]             m_rready
);
  localparam logic [7:0] READABLE = (8'd1 << PICTURE) - 1'b1;

  burst_t [READERS-1:0] bursts;
  logic [READERS-1:0] burst_valid, burst_ready;
  logic [(READERS > 1 ? $clog2(READERS) : 1)-1:0] owner;
  logic [PORTS-1:0] room, beat_last, beat_valid;
  logic request_last, owner_valid;

  wire word_valid = &beat_valid && owner_valid;
  wire take = word_valid && rready_i[owner];

  assign rvalid_o   = READERS'(word_valid) << owner;
  assign rlast_o    = &beat_last && request_last;
  assign m_rready = room | {PORTS{halt_i}};

  for (genvar k = 0; k < READERS; k++) begin : g_reader
    irdc_memory_bursts u_bursts (
        .clk_i, .rst_ni,
        .request_i(read_i[k]), .request_valid_i(read_valid_i[k]), .request_ready_o(read_ready_o[k]),
        .burst_o(bursts[k]), .burst_valid_o(burst_valid[k]), .burst_ready_i(burst_ready[k])
    );
  end

  irdc_memory_guard #(
      .PORTS(PORTS), .CLIENTS(READERS), .ALLOWED({READERS{READABLE}})
  ) u_guard (
      .clk_i, .rst_ni, .store_i, .slot_i({READERS{slot_i}}), .refused_o, .quiet_o,
      .burst_i(bursts), .burst_valid_i(running_i ? burst_valid : '0), .burst_ready_o(burst_ready),
      .enable_i(!halt_i), .issue_o(), .issue_client_o(), .issue_len_o(),
      .addr_o(m_araddr), .len_o(m_arlen), .valid_o(m_arvalid), .ready_i(m_arready),
      .answered_i(m_rvalid & m_rready & m_rlast),
      .oldest_client_o(owner), .oldest_last_o(request_last),
      .oldest_valid_o(owner_valid), .oldest_ready_i(take && &beat_last)
  );

  for (genvar p = 0; p < PORTS; p++) begin : g_port
    irdc_fifo #(.WIDTH(BITS + 1), .DEPTH(32)) u_beats (
        .clk_i, .rst_ni,
        .in_tdata_i({m_rlast[p], m_rdata[p]}), .in_tvalid_i(m_rvalid[p]),
        .in_tready_o(room[p]),
        .out_tdata_o({beat_last[p], rdata_o[p]}), .out_tvalid_o(beat_valid[p]), .out_tready_i(take)
    );
  end
endmodule

`default_nettype wire
