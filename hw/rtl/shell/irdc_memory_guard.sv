// The only way to an AXI address channel. Takes bursts from its clients in turn, one in three
// cycles, and sends each to every port, unless it lies outside the client's buffers.
//
// A slot gives each buffer's first block and its number of blocks. A block is 16 words. With two
// ports it holds the 16 low halves and then the 16 high halves, so a burst is the same on both
// ports, 128 bytes apart. A burst that is refused stops the guard until it is reset.
`default_nettype none

module irdc_memory_guard
  import irdc_shell_pkg::*;
  import irdc_memory_pkg::*;
#(
    parameter int unsigned             PORTS   = 2,   // two of 64 bits, or one of 128
    parameter int unsigned             CLIENTS = 2,   // sources of bursts
    parameter logic [CLIENTS-1:0][7:0] ALLOWED = '1,  // for each, a bit for each of its buffers
    localparam int unsigned CW = CLIENTS > 1 ? $clog2(CLIENTS) : 1
) (
    input  wire                         clk_i,
    input  wire                         rst_ni,
    input  wire  store_t                store_i,
    input  wire  slot_t  [CLIENTS-1:0]  slot_i,
    input  wire  burst_t [CLIENTS-1:0]  burst_i,
    input  wire          [CLIENTS-1:0]  burst_valid_i,
    output logic         [CLIENTS-1:0]  burst_ready_o,
    output logic                        refused_o,
    // A burst is issued only when enable_i. Its address is offered from the next cycle.
    input  wire                         enable_i,
    output logic                        issue_o,
    output logic [CW-1:0]               issue_client_o,
    output logic [3:0]                  issue_len_o,
    output logic [PORTS-1:0][31:0]      addr_o,
    output logic [PORTS-1:0][7:0]       len_o,
    output logic [PORTS-1:0]            valid_o,
    input  wire  [PORTS-1:0]            ready_i,
    input  wire  [PORTS-1:0]            answered_i,  // a port has finished a burst
    output logic                        quiet_o,     // every port has finished them all
    // Bursts finish in order. This is the oldest that its client has not been told of.
    output logic [CW-1:0]               oldest_client_o,
    output logic                        oldest_last_o,
    output logic                        oldest_valid_o,
    input  wire                         oldest_ready_i
);
  logic [CW-1:0] client;
  logic [23:0] base, size, base_q, size_q, block_q;
  logic [PORTS-1:0] crowded, idle;
  logic [3:0] word_q, len_q;
  burst_t burst_q;
  slot_t slot_q;
  logic chosen_q, found_q, allowed_q, room;

  wire [21:0] block = burst_q.address.word[25:4];
  wire choose = |burst_valid_i && !chosen_q && !found_q;
  wire turn = found_q && enable_i && room && {refused_o, crowded, valid_o} == '0;
  wire legal = allowed_q && 24'(block) < size_q;

  // The first client after the last one served.
  always_comb begin
    client = '0;
    for (int k = CLIENTS - 1; k >= 0; k--) if (burst_valid_i[k]) client = CW'(k);
    for (int k = CLIENTS - 1; k > 0; k--) begin
      if (burst_valid_i[k] && CW'(k) > issue_client_o) client = CW'(k);
    end
  end

  assign burst_ready_o = CLIENTS'(choose) << client;
  assign issue_o       = turn && legal;
  assign issue_len_o   = burst_q.len;
  assign quiet_o       = &idle;

  irdc_shell_field #(.FIELD(BASE), .WIDTH(24), .LSB(8), .COUNT(8)) u_base (
      .clk_i, .store_i, .slot_i({slot_q, burst_q.address.buffer}), .value_o(base)
  );
  irdc_shell_field #(.FIELD(SIZE), .WIDTH(24), .LSB(8), .COUNT(8)) u_size (
      .clk_i, .store_i, .slot_i({slot_q, burst_q.address.buffer}), .value_o(size)
  );
  irdc_fifo #(.WIDTH(CW + 1), .DEPTH(16)) u_unfinished (
      .clk_i, .rst_ni,
      .in_tdata_i({issue_client_o, burst_q.last}), .in_tvalid_i(turn), .in_tready_o(room),
      .out_tdata_o({oldest_client_o, oldest_last_o}),
      .out_tvalid_o(oldest_valid_o), .out_tready_i(oldest_ready_i)
  );

  always_ff @(posedge clk_i) begin
    chosen_q <= choose;
    if (choose) {issue_client_o, slot_q, burst_q} <= {client, slot_i[client], burst_i[client]};

    found_q <= chosen_q || (found_q && !turn);
    if (chosen_q) begin
      {base_q, size_q} <= {base, size};
      allowed_q        <= ALLOWED[issue_client_o][burst_q.address.buffer];
    end

    refused_o <= refused_o || (turn && !legal);
    valid_o   <= issue_o ? '1 : valid_o & ~ready_i;
    if (turn) begin
      block_q         <= base_q + 24'(block);
      {word_q, len_q} <= {burst_q.address.word[3:0], burst_q.len};
    end
    if (!rst_ni) {chosen_q, found_q, refused_o, valid_o, issue_client_o} <= '0;
  end

  for (genvar p = 0; p < PORTS; p++) begin : g_port
    logic [4:0] pending_q;  // bursts issued and not answered

    assign addr_o[p]             = {block_q, PORTS == 1 ? {word_q, 4'd0} : {1'(p), word_q, 3'd0}};
    assign len_o[p]              = 8'(len_q);
    assign {crowded[p], idle[p]} = {pending_q[4], pending_q == '0};

    always_ff @(posedge clk_i) begin
      if (!rst_ni) pending_q <= '0;
      else if (issue_o != answered_i[p]) pending_q <= pending_q + {{4{answered_i[p]}}, 1'b1};
    end
  end
endmodule

`default_nettype wire
