// Sliding window with padding: for each output pixel, the pixels under the kernel in row order.
//
// Padding is FILL, so by default all zero bits, which is -1 on a binary stream. The input goes into
// a ring that knows nothing of rows or frames, and the reader walks it in constant steps, so
// neither side pauses at an edge. The padding on an axis may total at most the kernel's reach.
//
// A pixel is BEATS words. If it is one word, an input beat can carry PIXELS pixels, and an output
// beat TAPS_Y x TAPS_X taps: part of a row of the kernel, or whole rows.
`default_nettype none

module irdc_window #(
    parameter int unsigned BITS       = 8,   // in a word
    parameter int unsigned BEATS      = 2,   // words in a pixel
    parameter int unsigned PIXELS     = 1,   // in an input beat; a power of two that divides WIDTH
    parameter int unsigned TAPS_Y     = 1,   // in an output beat, down; divides KERNEL_Y
    parameter int unsigned TAPS_X     = 1,   // and across; divides KERNEL_X
    parameter int unsigned HEIGHT     = 4,   // of the input, in pixels
    parameter int unsigned WIDTH      = 4,   // likewise
    parameter int unsigned OUT_HEIGHT = 4,   // of the output, in windows
    parameter int unsigned OUT_WIDTH  = 4,   // likewise
    parameter int unsigned KERNEL_Y   = 3,   // taps down
    parameter int unsigned KERNEL_X   = 3,   // taps across
    parameter int unsigned STRIDE_Y   = 1,   // pixels between windows, down
    parameter int unsigned STRIDE_X   = 1,   // and across
    parameter int unsigned DILATION_Y = 1,   // pixels between taps, down
    parameter int unsigned DILATION_X = 1,   // and across
    parameter int unsigned PAD_TOP    = 1,   // pixels; the bottom's follows from OUT_HEIGHT
    parameter int unsigned PAD_LEFT   = 1,   // pixels; the right's follows from OUT_WIDTH
    parameter int unsigned FILL_BITS  = 1,   // of a value
    parameter int          FILL       = 0,   // each value of the padding
    parameter int unsigned DEPTH      = 32,  // words in the ring, a power of two
    parameter bit          RING_BLOCK = 0    // 1: block RAM, 0: LUTs
) (
    input  wire                           clk_i,
    input  wire                           rst_ni,
    input  wire  [PIXELS*BITS-1:0]        in_tdata_i,
    input  wire                           in_tvalid_i,
    output logic                          in_tready_o,
    output logic [TAPS_Y*TAPS_X*BITS-1:0] out_tdata_o,
    output logic                          out_tvalid_o,
    input  wire                           out_tready_i
);
  localparam int Row = WIDTH * BEATS;
  // Pixels from the first tap of a window's first beat to that of its last.
  localparam int TravelY = (KERNEL_Y - TAPS_Y) * DILATION_Y;
  localparam int TravelX = (KERNEL_X - TAPS_X) * DILATION_X;

  // Each loop's span is the distance from its first beat to its last. On moving to its next
  // round, a loop steps by its pitch, less the span of the loops inside it.
  localparam int TapSpan = BEATS - 1;
  localparam int LineSpan = TapSpan + TravelX * BEATS;
  localparam int WindowSpan = LineSpan + TravelY * Row;
  localparam int RowSpan = WindowSpan + (OUT_WIDTH - 1) * STRIDE_X * BEATS;
  localparam int FrameSpan = RowSpan + (OUT_HEIGHT - 1) * STRIDE_Y * Row;
  localparam int BeatSpan = (TAPS_Y - 1) * DILATION_Y * Row + (TAPS_X - 1) * DILATION_X;

  if (DEPTH != 2 ** $clog2(DEPTH) || DEPTH < WindowSpan + BeatSpan + 2 * PIXELS) begin : g_bad_depth
    $error("DEPTH must be a power of two, and more than a window spans");
  end
  if ((OUT_HEIGHT - 1) * STRIDE_Y >= HEIGHT || (OUT_WIDTH - 1) * STRIDE_X >= WIDTH)
  begin : g_bad_padding
    $error("the padding on an axis exceeds the kernel's reach");
  end
  if (KERNEL_Y % TAPS_Y != 0 || KERNEL_X % TAPS_X != 0 || (TAPS_Y > 1 && TAPS_X < KERNEL_X))
  begin : g_bad_taps
    $error("a beat's taps must divide a row of the kernel, or be whole rows that divide it");
  end
  if (WIDTH % PIXELS != 0 || (BEATS > 1 && PIXELS * TAPS_Y * TAPS_X > 1)) begin : g_bad_beat
    $error("a beat with several pixels or taps needs BEATS = 1, and PIXELS must divide WIDTH");
  end

  localparam int unsigned AW = $clog2(DEPTH);
  // The reader may jump over a stride, or over the rows that no window reaches.
  localparam int Unread = HEIGHT - (OUT_HEIGHT - 1) * STRIDE_Y - (KERNEL_Y - 1) * DILATION_Y;
  localparam int Leap = Unread > int'(STRIDE_Y) + 1 ? Unread : STRIDE_Y + 1;
  // Positions count words, with room for the signed distance between reader and writer.
  typedef logic [$clog2(2 * DEPTH + Leap * Row):0] position_t;

  function automatic logic precedes(position_t a, position_t b);
    return 1'((a - b) >> $high(a));
  endfunction

  // Walking: the next beat. Its position is that of its last tap, and its coordinates, which count
  // from the corner of the padding, are those of its first.
  localparam int unsigned Rounds[5] = '{BEATS, KERNEL_X / TAPS_X, KERNEL_Y / TAPS_Y, OUT_WIDTH, OUT_HEIGHT};
  localparam int LastY = (OUT_HEIGHT - 1) * STRIDE_Y + TravelY;
  localparam int LastX = (OUT_WIDTH - 1) * STRIDE_X + TravelX;

  position_t next_q, jump;
  logic [$clog2(LastY + 2)-1:0] y_q;
  logic [$clog2(LastX + 2)-1:0] x_q;
  logic [TAPS_Y-1:0] row_outside;
  logic [TAPS_X-1:0] column_outside;
  logic advance, step;

  // Which of the loops, innermost first, are on their last round; and which take a step.
  logic [4:0] last;
  wire [4:0] moves = {&last[3:0], &last[2:0], &last[1:0], last[0], 1'b1};

  for (genvar i = 0; i < 5; i++) begin : g_loop
    irdc_counter #(.COUNT(Rounds[i])) u_round (
        .clk_i, .rst_ni, .step_i(step && moves[i]), .value_o(), .last_o(last[i])
    );
  end

  always_comb begin
    if (!last[0]) jump = 1;
    else if (!last[1]) jump = position_t'(TAPS_X * DILATION_X * BEATS - TapSpan);
    else if (!last[2]) jump = position_t'(TAPS_Y * DILATION_Y * Row - LineSpan);
    else if (!last[3]) jump = position_t'(STRIDE_X * BEATS - WindowSpan);
    else if (!last[4]) jump = position_t'(STRIDE_Y * Row - RowSpan);
    else jump = position_t'(HEIGHT * Row - FrameSpan);
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) next_q <= position_t'(BeatSpan - PAD_TOP * Row - PAD_LEFT * BEATS);
    else if (step) next_q <= next_q + jump;

    if (!rst_ni || (step && moves[4])) x_q <= '0;
    else if (step && moves[1])
      x_q <= x_q + $bits(x_q)'(!last[1] ? TAPS_X * DILATION_X : !last[2] ? -TravelX : STRIDE_X - TravelX);

    if (!rst_ni || (step && &last)) y_q <= '0;
    else if (step && moves[2])
      y_q <= y_q + $bits(y_q)'(!last[2] ? TAPS_Y * DILATION_Y : !last[3] ? -TravelY : STRIDE_Y - TravelY);
  end

  // Whether `at`, which never exceeds `most`, misses the `length` pixels from `first` on.
  function automatic logic outside(int at, int most, int first, int length);
    return (first > 0 && at < first) || (first + length <= most && at >= first + length);
  endfunction

  for (genvar r = 0; r < TAPS_Y; r++) begin : g_row_outside
    assign row_outside[r] = outside(int'(y_q), LastY, PAD_TOP - r * DILATION_Y, HEIGHT);
  end
  for (genvar t = 0; t < TAPS_X; t++) begin : g_column_outside
    assign column_outside[t] = outside(int'(x_q), LastX, PAD_LEFT - t * DILATION_X, WIDTH);
  end

  // Waiting: the beat before that, until its pixels are in the ring. After a reset it is a blank
  // that ends a window.
  position_t write_q, read_q, limit_q;
  logic [TAPS_Y-1:0] row_outside_q;
  logic [TAPS_X-1:0] column_outside_q;
  logic stored_q, blank_q, window_end_q, frame_stored;

  wire write = in_tvalid_i && in_tready_o;
  wire stored = stored_q || frame_stored;

  assign step = stored && advance;

  always_ff @(posedge clk_i) begin
    if (step) begin
      read_q           <= next_q;
      row_outside_q    <= row_outside;
      column_outside_q <= column_outside;
      window_end_q     <= moves[3];
      blank_q          <= 1'b0;
      stored_q         <= &row_outside || &column_outside || precedes(next_q, write_q);
    end else stored_q <= stored_q || precedes(read_q, write_q);

    // The writer stays clear of the window's corner, with room for the beat that may be under way.
    if (step && window_end_q) limit_q <= next_q + position_t'(DEPTH - BeatSpan - 2 * PIXELS + 1);
    if (write) write_q <= write_q + position_t'(PIXELS);
    in_tready_o <= !blank_q && precedes(write_q, limit_q);

    if (!rst_ni) begin
      write_q                           <= '0;
      in_tready_o                       <= 1'b0;
      {blank_q, stored_q, window_end_q} <= '1;
    end
  end

  // A beat that hangs over the frame's end has its last tap in the next frame, which may never come.
  if (BeatSpan > 0 && FrameSpan + BeatSpan - PAD_TOP * Row - PAD_LEFT >= HEIGHT * Row) begin : g_overhang
    logic [$clog2(DEPTH / (HEIGHT * Row) + 3):0] frames_q;  // stored whole and not yet read, less one
    logic last_write, frame_end_q;

    wire filled = write && last_write;
    wire emptied = step && frame_end_q;

    irdc_counter #(.COUNT(HEIGHT * Row / PIXELS)) u_written (
        .clk_i, .rst_ni, .step_i(write), .value_o(), .last_o(last_write)
    );
    always_ff @(posedge clk_i) begin
      if (!rst_ni) frames_q <= '1;
      else if (filled != emptied) frames_q <= frames_q + {{$high(frames_q){emptied}}, 1'b1};
      if (!rst_ni) frame_end_q <= 1'b0;
      else if (step) frame_end_q <= &last;
    end
    assign frame_stored = !frames_q[$high(frames_q)];
  end else begin : g_inside
    assign frame_stored = 1'b0;
  end

  irdc_window_ring #(
      .BITS(BITS), .WRITES(PIXELS), .ROWS(TAPS_Y), .ROW_PITCH(DILATION_Y * Row), .COLUMNS(TAPS_X),
      .COLUMN_PITCH(DILATION_X), .PAD({(BITS / FILL_BITS){FILL_BITS'(FILL)}}), .DEPTH(DEPTH), .BLOCK(RING_BLOCK)
  ) u_ring (
      .write_i(write), .write_position_i(write_q[AW-1:0]), .words_i(in_tdata_i),
      .load_i(step), .read_position_i(next_q[AW-1:0]), .valid_i(stored && !blank_q), .advance_o(advance),
      .row_outside_i(row_outside_q), .column_outside_i(column_outside_q), .*
  );
endmodule

`default_nettype wire
