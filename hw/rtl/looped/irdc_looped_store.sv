// The store unit: results wait in a ring, and leave pixel by pixel as chunks for memory.
//
// Once a turn's blocks are all in the ring, it is read for the low destination and then for the
// high one, a block of a pixel each cycle. It also keeps each channel's tally, for global pools.
`default_nettype none

module irdc_looped_store
  import irdc_looped_pkg::*;
#(
    parameter int unsigned ROWS = 8  // pixels in a turn
) (
    input  wire                    clk_i,
    input  wire                    rst_ni,
    input  wire                    start_i,
    input  wire store_t            store_i,
    output logic                   done_o,

    input  wire  [Block-1:0][15:0] results_i,
    input  wire                    valid_i,
    output logic [5:0]             freed_o,       // blocks of the ring, in this cycle

    input  wire  [4:0]             tally_slot_i,  // read while this unit is not tallying
    output tally_t                 tallies_o[Block],

    output logic [31:0]            address_o,
    output logic [1:0]             size_o,
    output logic [Lanes-1:0]       chunk_o,
    output logic                   last_o,
    output logic                   valid_o,
    input  wire                    ready_i,
    input  wire                    written_i      // all up to last_o is in memory
);
  localparam int unsigned Waiting = 16;  // chunks that can be on their way to the output

  typedef struct packed {
    logic        writes;
    logic        tallies;
    logic        restart;
    logic        last;
    logic        high;  // the results' high bytes, or of whole results the later half
    logic [4:0]  slot;
    logic [1:0]  width;
    logic [31:0] address;
  } beat_t;

  // Walk the ring.
  logic [8:0] head_q;
  logic [6:0] waiting_q, beat_q, beats_q, before_last_q;
  logic [5:0] tail_q;
  logic [2:0] row_q;
  logic [1:0] real_q, last_pixel_q;
  logic [1:0][31:0] address_q;
  logic walking_q, reading_q, high_q, last_beat_q, restart_q, enough_q, claimed_q, room_q;

  wire first_high = !store_i.low.writes && !store_i.tally;
  wire step = reading_q && room_q;
  wire ends_pixel = !real_q[high_q] || last_beat_q;
  wire last_pixel = last_pixel_q[high_q];
  wire ends_rows = ends_pixel && (last_pixel || row_q == 3'(ROWS - 1));
  wire ends_turn = step && ends_rows && (high_q || !store_i.high.writes);
  wire [5:0] block = store_i.whole ? beat_q[6:1] : beat_q[5:0];
  // A turn is claimed as the one before it ends, so that no cycle passes between them.
  wire claims = walking_q && enough_q && (!reading_q || (ends_turn && !last_pixel));

  for (genvar k = 0; k < 2; k++) begin : g_destination
    /* verilator lint_off UNUSEDSIGNAL */
    wire destination_t destination = k ? store_i.high : store_i.low;
    /* verilator lint_on UNUSEDSIGNAL */
    logic [28:0] place_q;
    logic [15:0] pixels_q;
    logic [13:0] column_q, columns_q;  // that are left of the pitch, and of the real ones
    logic ends_row_q;

    always_ff @(posedge clk_i) begin
      if (start_i || (step && ends_pixel && high_q == k)) begin
        place_q <= (start_i ? '0 : place_q) + (start_i ? destination.address[28:0]
                   : ends_row_q ? destination.row_jump : 29'(destination.pixel_pitch));
        pixels_q        <= start_i ? store_i.pixels : pixels_q - 1'b1;
        last_pixel_q[k] <= start_i ? store_i.pixels == 16'd1 : pixels_q == 16'd2;
        if (start_i || ends_row_q) begin
          {column_q, columns_q}   <= {store_i.pitch, store_i.columns};
          {ends_row_q, real_q[k]} <= {store_i.pitch == 14'd1, 1'b1};
        end else begin
          {column_q, columns_q}   <= {column_q - 1'b1, columns_q - 1'b1};
          {ends_row_q, real_q[k]} <= {column_q == 14'd2, real_q[k] && columns_q != 14'd1};
        end
      end
    end
    assign address_q[k] = {destination.address[31:29], place_q};
  end

  always_ff @(posedge clk_i) begin
    beats_q       <= 7'(store_i.blocks) << store_i.whole;
    before_last_q <= beats_q - 7'd2;
    if (start_i || (step && ends_pixel)) begin
      {beat_q, last_beat_q, restart_q} <= {7'd0, beats_q == 7'd1, start_i && store_i.restart};
      row_q <= start_i || ends_rows ? '0 : row_q + 1'b1;
      if (start_i || ends_rows) high_q <= first_high || !(start_i || ends_turn);
    end else if (step) begin
      {beat_q, last_beat_q} <= {beat_q + 1'b1, beat_q == before_last_q};
    end

    if (!rst_ni) begin
      {head_q, tail_q, waiting_q, freed_o, walking_q, reading_q, claimed_q, enough_q} <= '0;
    end else begin
      head_q    <= head_q + 9'(valid_i);
      freed_o   <= ends_turn ? store_i.blocks : '0;
      walking_q <= start_i || (walking_q && !(ends_turn && last_pixel));
      if (ends_turn) tail_q <= tail_q + store_i.blocks;
      if (!reading_q || ends_turn) reading_q <= claims;
      claimed_q <= claims;
      enough_q  <= waiting_q >= 7'(store_i.blocks) && !claims && !claimed_q;
      waiting_q <= waiting_q + 7'(valid_i && &head_q[2:0]) - (claimed_q ? 7'(store_i.blocks) : '0);
    end
  end

  // Read it, and pack. Nothing here stalls: a step waits until the output has room for it.
  logic [Block-1:0][15:0] read;
  logic [Block-1:0][7:0] bytes_q;
  logic [Lanes-1:0] chunk;
  logic [10:0] offset_q;
  logic [$clog2(Waiting):0] owed_q;
  logic left_q;
  (* keep = "true", shreg_extract = "no" *) beat_t asked_q, read_q, packed_q;

  irdc_ram #(.WIDTH(2 * Lanes), .DEPTH(RingBlocks * Beats), .BLOCK(1), .LATENCY(2)) u_ring (
      .clk_i, .we_i(valid_i), .waddr_i(head_q), .wdata_i(results_i),
      .re_i(1'b1), .raddr_i({6'(tail_q + block), row_q}), .rdata_o(read)
  );

  wire writes = high_q ? store_i.high.writes : store_i.low.writes;
  wire [1:0] width = high_q ? store_i.high.width : store_i.low.width;

  always_ff @(posedge clk_i) begin
    asked_q <= '{
        writes: step && real_q[high_q] && writes,
        tallies: step && real_q[high_q] && store_i.tally && !high_q,
        restart: restart_q, last: ends_turn && last_pixel,
        high: store_i.whole ? beat_q[0] : high_q,
        slot: store_i.slot + block[4:0], width: width, address: address_q[high_q]
    };
    offset_q             <= 11'(beat_q) << 1 << width;
    read_q               <= asked_q;
    read_q.address[28:0] <= asked_q.address[28:0] + 29'(offset_q);
    packed_q             <= read_q;
    for (int c = 0; c < Block; c++) bytes_q[c] <= read_q.high ? read[c][15:8] : read[c][7:0];
    if (store_i.whole) bytes_q <= read_q.high ? read[Block-1:Block/2] : read[Block/2-1:0];

    // A tally takes two cycles, so the same block must not come again in the next.
    room_q <= !owed_q[$clog2(Waiting)] && !(step && store_i.tally && beats_q == 7'd1);
    owed_q <= owed_q + $bits(owed_q)'(asked_q.writes) - $bits(owed_q)'(left_q);
    left_q <= valid_o && ready_i;
    done_o <= written_i || (packed_q.last && !packed_q.writes);
    if (!rst_ni) begin
      {asked_q.writes, asked_q.tallies, asked_q.last} <= '0;
      {read_q.writes, read_q.tallies, read_q.last} <= '0;
      {packed_q.writes, packed_q.tallies, packed_q.last} <= '0;
      {owed_q, left_q, done_o} <= '0;
    end
  end

  always_comb begin
    chunk = bytes_q;
    for (int c = 0; c < Block; c++) begin
      if (packed_q.width == 2'd0) chunk[c] = bytes_q[c][0];
      if (packed_q.width == 2'd1) chunk[2*c+:2] = bytes_q[c][1:0];
      if (packed_q.width == 2'd2) chunk[4*c+:4] = bytes_q[c][3:0];
    end
  end

  irdc_fifo #(.WIDTH(Lanes + 35), .DEPTH(2 * Waiting)) u_chunks (
      .clk_i, .rst_ni, .in_tdata_i({packed_q.last, packed_q.width, packed_q.address, chunk}),
      .in_tvalid_i(packed_q.writes), .in_tready_o(),
      .out_tdata_o({last_o, size_o, address_o, chunk_o}), .out_tvalid_o(valid_o),
      .out_tready_i(ready_i)
  );

  // Tally.
  logic [4:0] slot_q;  // read_q's, or else the one that the post-processor wants
  logic restarts_q;
  wire unused = &{packed_q.high, packed_q.restart};

  always_ff @(posedge clk_i) begin
    slot_q     <= asked_q.tallies ? asked_q.slot : tally_slot_i;
    restarts_q <= asked_q.tallies && asked_q.restart;
  end

  for (genvar c = 0; c < Block; c++) begin : g_tally
    tally_t kept;

    irdc_ram #(.WIDTH($bits(tally_t)), .DEPTH(RunBlocks), .LATENCY(0)) u_tallies (
        .clk_i, .we_i(packed_q.tallies), .waddr_i(packed_q.slot),
        .wdata_i(tallies_o[c] + tally_t'(bytes_q[c])), .re_i(1'b1), .raddr_i(slot_q), .rdata_o(kept)
    );

    always_ff @(posedge clk_i) tallies_o[c] <= restarts_q ? '0 : kept;
  end
endmodule

`default_nettype wire
