// Reads a box out of memory as chunks of 2 << size_i bytes, at up to a chunk a cycle.
//
// The box is rows_i rows of runs_i runs of chunks_i chunks. Each run is one contiguous request.
// Requests go ahead of the data. Addresses and pitches are in bytes and multiples of a chunk, and
// counts are at least 1. From start_i, they must not change until the last chunk has been taken.
`default_nettype none

module irdc_gather
  import irdc_memory_pkg::*;
(
    input  wire          clk_i,
    input  wire          rst_ni,
    input  wire          start_i,
    input  wire  [31:0]  address_i,  // the buffer in the top three bits
    input  wire  [1:0]   size_i,
    input  wire  [19:0]  chunks_i,
    input  wire  [11:0]  runs_i,
    input  wire  [23:0]  run_pitch_i,
    input  wire  [11:0]  rows_i,
    input  wire  [23:0]  row_pitch_i,
    output request_t     read_o,
    output logic         read_valid_o,
    input  wire          read_ready_i,
    input  wire  word_t  rdata_i,
    input  wire          rlast_i,
    input  wire          rvalid_i,
    output logic         rready_o,
    output logic [127:0] chunk_o,    // in the low bits, with zeros above
    output logic         chunk_valid_o,
    input  wire          chunk_ready_i
);
  // Requests. A word has eight lanes of two bytes.
  logic [28:0] row_q, run_q;
  logic [22:0] reach_q;  // a run's lanes, and seven more
  logic [11:0] runs_q, rows_q;
  logic walking_q, room;

  wire [22:0] reach = reach_q + 23'(run_q[3:1]);
  wire [28:0] next_row = row_q + 29'(row_pitch_i);
  wire ask = walking_q && !read_valid_o && room;

  always_ff @(posedge clk_i) begin
    if (read_ready_i) read_valid_o <= 1'b0;
    if (start_i) begin
      {row_q, run_q}              <= {2{address_i[28:0]}};
      {walking_q, runs_q, rows_q} <= {1'b1, runs_i, rows_i};
      reach_q                     <= (23'(chunks_i) << size_i) + 23'd7;
    end else if (ask) begin
      read_valid_o   <= 1'b1;
      read_o.address <= '{buffer: address_i[31:29], word: 26'(run_q[28:4])};
      read_o.words   <= reach[22:3];
      if (runs_q != 12'd1) begin
        run_q  <= run_q + 29'(run_pitch_i);
        runs_q <= runs_q - 1'b1;
      end else begin
        {row_q, run_q}              <= {2{next_row}};
        {walking_q, runs_q, rows_q} <= {rows_q != 12'd1, runs_i, rows_q - 1'b1};
      end
    end
    if (!rst_ni) {walking_q, read_valid_o} <= '0;
  end

  // Data. A queue holds each run's first and last lanes.
  logic [2:0] first_lane, last_lane, lane_q, spread_q;  // the lanes in a chunk, less one
  logic known, within_q;

  wire [7:0][15:0] lanes = rdata_i;
  wire [2:0] lane = within_q ? lane_q : first_lane;
  wire ends_run = rlast_i && (lane | spread_q) == last_lane;
  wire advance = known && (!chunk_valid_o || chunk_ready_i);
  wire take = advance && rvalid_i;

  assign rready_o = advance && (ends_run || &(lane | spread_q));

  irdc_fifo #(.WIDTH(6), .DEPTH(16)) u_runs (
      .clk_i, .rst_ni,
      .in_tdata_i({run_q[3:1], reach[2:0]}), .in_tvalid_i(ask), .in_tready_o(room),
      .out_tdata_o({first_lane, last_lane}), .out_tvalid_o(known), .out_tready_i(take && ends_run)
  );

  always_ff @(posedge clk_i) begin
    spread_q <= ~(3'b111 << size_i);
    if (chunk_ready_i) chunk_valid_o <= 1'b0;
    if (take) {chunk_valid_o, within_q, lane_q} <= {1'b1, !ends_run, (lane | spread_q) + 1'b1};
    if (!rst_ni) {chunk_valid_o, within_q} <= '0;
  end

  // A chunk is aligned, so one that has a lane k starts on a multiple of more than k lanes.
  for (genvar k = 0; k < 8; k++) begin : g_lane
    localparam logic [2:0] LOW = 3'((1 << $clog2(k + 1)) - 1);

    always_ff @(posedge clk_i) begin
      if (take) chunk_o[16*k+:16] <= (LOW & ~spread_q) != '0 ? '0 : lanes[lane&~LOW|3'(k)];
    end
  end
endmodule

`default_nettype wire
