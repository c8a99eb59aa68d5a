// Serves writes from several clients. A burst starts only when all its words are at hand, so no
// client can hold a port, and every burst finishes even if its client hangs.
//
// A client can fill a word piece by piece. In every cycle with wready_o, the quarters in wlanes_i
// are stored, and wvalid_i moves on to the next word.
`default_nettype none

module irdc_memory_writer
  import irdc_shell_pkg::*;
  import irdc_memory_pkg::*;
#(
    parameter int unsigned          PORTS   = 2,   // two of 64 bits, or one of 128
    parameter int unsigned          CLIENTS = 2,   // sources of writes
    parameter logic [CLIENTS*8-1:0] ALLOWED = '1,  // in byte k, a bit for each buffer of client k
    localparam int unsigned WORD = $bits(word_t)
) (
    input  wire                            clk_i,
    input  wire                            rst_ni,
    input  wire  store_t                   store_i,
    input  wire                            halt_i,   // start no more bursts
    output logic                           quiet_o,  // no burst is under way
    output logic                           refused_o,

    input  wire  slot_t  [CLIENTS-1:0]     slot_i,
    input  wire  burst_t [CLIENTS-1:0]     burst_i,
    input  wire  [CLIENTS-1:0]             burst_valid_i,
    output logic [CLIENTS-1:0]             burst_ready_o,
    input  wire  [CLIENTS-1:0][WORD-1:0]   wdata_i,
    input  wire  [CLIENTS-1:0][WORD/8-1:0] wstrb_i,
    input  wire  [CLIENTS-1:0][3:0]        wlanes_i,
    input  wire  [CLIENTS-1:0]             wvalid_i,
    output logic [CLIENTS-1:0]             wready_o,
    output logic [CLIENTS-1:0]             done_o,  // the last burst of a request is in memory

    output logic [PORTS-1:0][31:0]         m_awaddr,
    output logic [PORTS-1:0][7:0]          m_awlen,
    output logic [PORTS-1:0]               m_awvalid,
    input  wire  [PORTS-1:0]               m_awready,
    output logic [WORD-1:0]                m_wdata,
    output logic [WORD/8-1:0]              m_wstrb,
    output logic [PORTS-1:0]               m_wlast,
    output logic [PORTS-1:0]               m_wvalid,
    input  wire  [PORTS-1:0]               m_wready,
    input  wire  [PORTS-1:0]               m_bvalid
);
  localparam int unsigned CW = CLIENTS > 1 ? $clog2(CLIENTS) : 1;

  logic [CLIENTS-1:0][3:0][31:0] words;
  logic [CLIENTS-1:0][3:0][3:0] strobes;
  logic [CLIENTS-1:0] at_hand;
  logic [PORTS-1:0] answered;
  logic [CW-1:0] client, sender_q, owner;
  logic [3:0] len, left_q;
  logic issue, sending_q, sent, request_last, owner_valid;

  wire [CW-1:0] source = sending_q ? sender_q : client;
  wire pop = sending_q ? sent && left_q != '0 : issue;
  wire landed = &answered && owner_valid;

  for (genvar k = 0; k < CLIENTS; k++) begin : g_client
    logic [5:0] written_q, read_q;  // words, modulo 64; the RAM holds 32
    logic [5:0] spare_q;  // words in it that no burst has claimed

    wire push = wvalid_i[k] && wready_o[k];

    assign wready_o[k] = written_q != {!read_q[5], read_q[4:0]};
    assign at_hand[k]  = spare_q > 6'(burst_i[k].len);

    for (genvar lane = 0; lane < 4; lane++) begin : g_lane
      irdc_ram #(.WIDTH(36), .DEPTH(32), .LATENCY(0)) u_ram (
          .clk_i, .we_i(wready_o[k] && wlanes_i[k][lane]), .waddr_i(written_q[4:0]),
          .wdata_i({wstrb_i[k][4*lane+:4], wdata_i[k][32*lane+:32]}),
          .re_i(1'b1), .raddr_i(read_q[4:0]), .rdata_o({strobes[k][lane], words[k][lane]})
      );
    end

    always_ff @(posedge clk_i) begin
      if (push) written_q <= written_q + 1'b1;
      if (pop && source == k) read_q <= read_q + 1'b1;
      spare_q   <= spare_q + 6'(push) + (burst_ready_o[k] ? {2'b11, ~burst_i[k].len} : '0);
      done_o[k] <= landed && request_last && owner == k;
      if (!rst_ni) {written_q, read_q, spare_q, done_o[k]} <= '0;
    end
  end

  irdc_memory_guard #(.PORTS(PORTS), .CLIENTS(CLIENTS), .ALLOWED(ALLOWED)) u_guard (
      .clk_i, .rst_ni, .store_i, .slot_i, .refused_o, .quiet_o,
      .burst_i, .burst_valid_i(burst_valid_i & at_hand), .burst_ready_o,
      .enable_i(!halt_i && !sending_q), .issue_o(issue), .issue_client_o(client), .issue_len_o(len),
      .addr_o(m_awaddr), .len_o(m_awlen), .valid_o(m_awvalid), .ready_i(m_awready),
      .answered_i(m_bvalid),
      .oldest_client_o(owner), .oldest_last_o(request_last),
      .oldest_valid_o(owner_valid), .oldest_ready_i(landed)
  );

  irdc_fork #(.WIDTH(1), .OUTPUTS(PORTS)) u_beats (
      .clk_i, .rst_ni,
      .in_tdata_i(left_q == '0), .in_tvalid_i(sending_q), .in_tready_o(sent),
      .out_tdata_o(m_wlast), .out_tvalid_o(m_wvalid), .out_tready_i(m_wready)
  );

  always_ff @(posedge clk_i) begin
    if (!sending_q || sent) {m_wstrb, m_wdata} <= {strobes[source], words[source]};
    if (issue) {sending_q, sender_q, left_q} <= {1'b1, client, len};
    else if (sending_q && sent) {sending_q, left_q} <= {left_q != '0, left_q - 1'b1};
    if (!rst_ni) sending_q <= 1'b0;
  end

  for (genvar p = 0; p < PORTS; p++) begin : g_port
    logic [4:0] answers_q;  // for bursts that another port has yet to answer

    assign answered[p] = answers_q != '0;

    always_ff @(posedge clk_i) begin
      if (!rst_ni) answers_q <= '0;
      else answers_q <= answers_q + 5'(m_bvalid[p]) - 5'(landed);
    end
  end
endmodule

`default_nettype wire
