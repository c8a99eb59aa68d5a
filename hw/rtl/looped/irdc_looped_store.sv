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

  // Where each destination has got to.
  logic [31:0] address_q[2];
  logic [15:0] pixels_q[2];
  logic [13:0] column_q[2];
  logic [1:0] real_q;

  logic [8:0] head_q;
  logic [6:0] waiting_q;
  logic [5:0] tail_q, block_q;
  logic [2:0] row_q;
  logic walking_q, reading_q, high_q, part_q, restart_q, claims, advance;

  destination_t destination;
  assign destination = high_q ? store_i.high : store_i.low;

  wire first_high = !store_i.low.writes && !store_i.tally;
  wire step = reading_q && advance;
  wire last_part = part_q || !store_i.whole;
  wire ends_pixel = !real_q[high_q] || (last_part && block_q + 1'b1 == store_i.blocks);
  wire last_pixel = pixels_q[high_q] == 16'd1;
  wire ends_rows = ends_pixel && (last_pixel || row_q == 3'(ROWS - 1));
  wire ends_turn = ends_rows && (high_q || !store_i.high.writes);
  wire ends_row = column_q[high_q] == store_i.pitch;
  wire [28:0] onward = ends_row ? destination.row_jump : 29'(destination.pixel_pitch);
  wire [10:0] offset = store_i.whole ? {block_q, part_q, 4'd0}
                                     : 11'(block_q) << 1 << destination.width;

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      address_q <= '{store_i.low.address, store_i.high.address};
      pixels_q  <= '{default: store_i.pixels};
      column_q  <= '{default: 14'd1};
      real_q    <= '1;
      restart_q <= store_i.restart;
      {block_q, row_q, part_q, high_q} <= {10'd0, first_high};
    end else if (step && ends_pixel) begin
      address_q[high_q][28:0] <= address_q[high_q][28:0] + onward;
      pixels_q[high_q]        <= pixels_q[high_q] - 1'b1;
      column_q[high_q]        <= ends_row ? 14'd1 : column_q[high_q] + 1'b1;
      real_q[high_q]          <= ends_row
                                 || (real_q[high_q] && column_q[high_q] != store_i.columns);
      {block_q, part_q, restart_q} <= '0;
      row_q <= ends_rows ? '0 : row_q + 1'b1;
      if (ends_rows) high_q <= !ends_turn || first_high;
    end else if (step) begin
      part_q <= !last_part;
      if (last_part) block_q <= block_q + 1'b1;
    end

    if (!rst_ni) begin
      {head_q, tail_q, waiting_q, freed_o, walking_q, reading_q} <= '0;
    end else begin
      head_q    <= head_q + 9'(valid_i);
      freed_o   <= step && ends_turn ? store_i.blocks : '0;
      walking_q <= start_i || (walking_q && !(step && ends_turn && last_pixel));
      if (step && ends_turn) tail_q <= tail_q + store_i.blocks;
      // A turn is claimed as the one before it ends, so that no cycle passes between them.
      if (!reading_q || (step && ends_turn)) reading_q <= claims;
      waiting_q <= waiting_q + 7'(valid_i && &head_q[2:0]) - (claims ? 7'(store_i.blocks) : '0);
    end
  end

  assign claims = walking_q && waiting_q >= 7'(store_i.blocks)
                  && (!reading_q || (step && ends_turn && !last_pixel));

  // Read the ring, and pack.
  logic [Block-1:0][15:0] read;
  logic [Block-1:0][7:0] bytes_q;
  beat_t read_q, beat_q;

  irdc_ram #(.WIDTH(2 * Lanes), .DEPTH(RingBlocks * Beats), .BLOCK(1)) u_ring (
      .clk_i, .we_i(valid_i), .waddr_i(head_q), .wdata_i(results_i),
      .re_i(advance), .raddr_i({6'(tail_q + block_q), row_q}), .rdata_o(read)
  );

  assign advance = !valid_o || ready_i;

  always_ff @(posedge clk_i) begin
    if (advance) begin
      read_q <= '{
          writes: reading_q && real_q[high_q] && destination.writes,
          tallies: reading_q && real_q[high_q] && store_i.tally && !high_q,
          restart: restart_q, last: reading_q && ends_turn && last_pixel,
          high: store_i.whole ? part_q : high_q,
          slot: store_i.slot + block_q[4:0], width: destination.width,
          address: address_q[high_q] + 32'(offset)
      };
      beat_q <= read_q;
      for (int c = 0; c < Block; c++) bytes_q[c] <= read_q.high ? read[c][15:8] : read[c][7:0];
      if (store_i.whole) bytes_q <= read_q.high ? read[Block-1:Block/2] : read[Block/2-1:0];

      {valid_o, last_o}   <= {beat_q.writes, beat_q.last};
      {size_o, address_o} <= {beat_q.width, beat_q.address};
      chunk_o <= bytes_q;
      for (int c = 0; c < Block; c++) begin
        if (beat_q.width == 2'd0) chunk_o[c] <= bytes_q[c][0];
        if (beat_q.width == 2'd1) chunk_o[2*c+:2] <= bytes_q[c][1:0];
        if (beat_q.width == 2'd2) chunk_o[4*c+:4] <= bytes_q[c][3:0];
      end
    end
    done_o <= written_i || (last_o && !valid_o);
    if (!rst_ni) begin
      {read_q.writes, read_q.tallies, read_q.last} <= '0;
      {beat_q.writes, beat_q.tallies, beat_q.last} <= '0;
      {valid_o, last_o, done_o} <= '0;
    end
  end

  logic [4:0] slot_q;  // beat_q's, or else the one that the post-processor wants
  wire unused = &{beat_q.high, beat_q.slot, destination.address};

  always_ff @(posedge clk_i) begin
    if (advance) slot_q <= read_q.tallies ? read_q.slot : tally_slot_i;
    else if (!beat_q.tallies) slot_q <= tally_slot_i;
  end

  for (genvar c = 0; c < Block; c++) begin : g_tally
    (* ram_style = "distributed" *) tally_t tallies[RunBlocks];
    wire tally_t kept = beat_q.restart && beat_q.tallies ? '0 : tallies[slot_q];

    always_ff @(posedge clk_i) begin
      if (beat_q.tallies && advance) tallies[slot_q] <= kept + tally_t'(bytes_q[c]);
      tallies_o[c] <= tallies[slot_q];
    end
  end
endmodule

`default_nettype wire
