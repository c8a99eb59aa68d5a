// Writes chunks of 2 << size_i bytes to memory, at up to a chunk a cycle.
//
// Chunks that follow one another into the same word are merged, and so are words that follow one
// another in a block of 16. Addresses are in bytes, and multiples of a chunk. A chunk may wait for
// its neighbours until one comes with last_i; done_o then pulses when all are in memory.
`default_nettype none

module irdc_scatter
  import irdc_memory_pkg::*;
(
    input  wire          clk_i,
    input  wire          rst_ni,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire  [31:0]  address_i,  // the buffer in the top three bits
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire  [1:0]   size_i,
    input  wire  [127:0] chunk_i,    // in the low bits
    input  wire          last_i,
    input  wire          valid_i,
    output logic         ready_o,
    output logic         done_o,
    output request_t     write_o,
    output logic         write_valid_o,
    input  wire          write_ready_i,
    output word_t        wdata_o,
    output logic [15:0]  wstrb_o,
    output logic         wvalid_o,
    input  wire          wready_i,
    input  wire          write_done_i
);
  // The newest chunk, repeated over a word's eight lanes, and how it lies to the chunk before it.
  logic [7:0][15:0] lanes_q;
  logic [7:0] covers_q;
  logic [27:0] at_q;  // buffer and word
  logic valid_q, last_q, same_word_q, next_word_q;

  // The word being filled, and the request that it is the end of so far.
  logic [27:0] first_q;
  logic [3:0] len_q;
  logic filling_q, closed_q;
  logic [1:0] room;

  wire [2:0] spread = ~(3'b111 << size_i);  // lanes in a chunk, less one
  wire same_block = address_i[31:8] == at_q[27:4] && !last_q;
  wire word_ends = filling_q && (closed_q || (valid_q && !same_word_q));
  wire send = wvalid_o && wready_i;
  wire request_ends = closed_q || !next_word_q;
  wire merge = valid_q && (!word_ends || send);

  assign wvalid_o = word_ends && &room;
  assign ready_o  = !valid_q || merge;

  always_ff @(posedge clk_i) begin
    if (ready_o) valid_q <= valid_i;
    if (ready_o && valid_i) begin
      for (int k = 0; k < 8; k++) begin
        lanes_q[k]  <= chunk_i[{3'(k) & spread, 4'd0}+:16];
        covers_q[k] <= (3'(k) & ~spread) == address_i[3:1];
      end
      {at_q, last_q} <= {address_i[31:4], last_i};
      same_word_q    <= same_block && address_i[7:4] == at_q[3:0];
      next_word_q    <= same_block && 5'(address_i[7:4]) == at_q[3:0] + 5'd1;
    end

    if (send) filling_q <= 1'b0;
    if (merge) begin
      {filling_q, closed_q} <= {1'b1, last_q};
      for (int k = 0; k < 8; k++) begin
        // Lanes outside the strobes are filled too, so that no byte is ever undefined.
        if (covers_q[k] || !same_word_q) wdata_o[16*k+:16] <= lanes_q[k];
        wstrb_o[2*k+:2] <= {2{covers_q[k] || (same_word_q && wstrb_o[2*k])}};
      end
      if (next_word_q) len_q <= len_q + 1'b1;
      else if (!same_word_q) {first_q, len_q} <= {at_q, 4'd0};
    end
    if (!rst_ni) {valid_q, filling_q, last_q} <= 3'b001;
  end

  logic [27:0] first;
  logic [3:0] len;
  logic finishes;

  assign write_o = '{
      address: '{buffer: first[27:25], word: 26'(first[24:0])}, words: 20'(len) + 1'b1
  };

  irdc_fifo #(.WIDTH(32), .DEPTH(32)) u_requests (
      .clk_i, .rst_ni,
      .in_tdata_i({first_q, len_q}), .in_tvalid_i(send && request_ends), .in_tready_o(room[0]),
      .out_tdata_o({first, len}), .out_tvalid_o(write_valid_o), .out_tready_i(write_ready_i)
  );
  irdc_fifo #(.WIDTH(1), .DEPTH(64)) u_unanswered (
      .clk_i, .rst_ni,
      .in_tdata_i(closed_q), .in_tvalid_i(send && request_ends), .in_tready_o(room[1]),
      .out_tdata_o(finishes), .out_tvalid_o(), .out_tready_i(write_done_i)
  );

  always_ff @(posedge clk_i) done_o <= rst_ni && write_done_i && finishes;
endmodule

`default_nettype wire
