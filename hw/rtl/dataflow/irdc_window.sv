// Sliding window with padding: for each output pixel, the pixels under the kernel in row order.
//
// Padding is FILL, so by default all zero bits, which is -1 on a binary stream. The input goes into
// a ring that knows nothing of rows or frames, and the reader walks it in constant steps, so
// neither side pauses at an edge. The padding on an axis may total at most the kernel's reach.
`default_nettype none

module irdc_window #(
    parameter int unsigned BITS       = 8,   // in a beat
    parameter int unsigned BEATS      = 2,   // in a pixel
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
    parameter int unsigned DEPTH      = 32,  // beats in the ring, a power of two
    parameter bit          RING_BLOCK = 0    // 1: block RAM, 0: LUTs
) (
    input  wire             clk_i,
    input  wire             rst_ni,
    input  wire  [BITS-1:0] in_tdata_i,
    input  wire             in_tvalid_i,
    output logic            in_tready_o,
    output logic [BITS-1:0] out_tdata_o,
    output logic            out_tvalid_o,
    input  wire             out_tready_i
);
  localparam int ReachY = (KERNEL_Y - 1) * DILATION_Y;
  localparam int ReachX = (KERNEL_X - 1) * DILATION_X;
  localparam int Row = WIDTH * BEATS;

  // Each loop's span is the distance from its first beat to its last. On moving to its next
  // round, a loop steps by its pitch, less the span of the loops inside it.
  localparam int TapSpan = BEATS - 1;
  localparam int LineSpan = TapSpan + ReachX * BEATS;
  localparam int WindowSpan = LineSpan + ReachY * Row;
  localparam int RowSpan = WindowSpan + (OUT_WIDTH - 1) * STRIDE_X * BEATS;
  localparam int FrameSpan = RowSpan + (OUT_HEIGHT - 1) * STRIDE_Y * Row;

  if (DEPTH != 2 ** $clog2(DEPTH) || DEPTH < WindowSpan + 2) begin : g_bad_depth
    $error("DEPTH must be a power of two, and more than a window spans");
  end
  if ((OUT_HEIGHT - 1) * STRIDE_Y >= HEIGHT || (OUT_WIDTH - 1) * STRIDE_X >= WIDTH)
  begin : g_bad_padding
    $error("the padding on an axis exceeds the kernel's reach");
  end

  localparam int unsigned AW = $clog2(DEPTH);
  // The reader may jump over a stride, or over the rows that no window reaches.
  localparam int Unread = HEIGHT - (OUT_HEIGHT - 1) * STRIDE_Y - ReachY;
  localparam int Leap = Unread > int'(STRIDE_Y) + 1 ? Unread : STRIDE_Y + 1;
  // Positions count beats, with room for the signed distance between reader and writer.
  typedef logic signed [$clog2(2 * DEPTH + Leap * Row):0] position_t;
  // Coordinates count pixels from the corner of the padding.
  typedef logic [$clog2(HEIGHT + ReachY + 1)-1:0] y_t;
  typedef logic [$clog2(WIDTH + ReachX + 1)-1:0] x_t;

  localparam logic [BITS-1:0] Pad = {(BITS / FILL_BITS){FILL_BITS'(FILL)}};
  localparam position_t Start = position_t'(-(PAD_TOP * Row + PAD_LEFT * BEATS));

  position_t write_q, read_q, corner_q, jump;
  y_t y_q;
  x_t x_q;
  logic [BITS-1:0] word, word_q;
  logic advance, padding_q;

  // Which of the loops, innermost first, are on their last round; and which take a step.
  localparam int unsigned Rounds[5] = '{BEATS, KERNEL_X, KERNEL_Y, OUT_WIDTH, OUT_HEIGHT};
  logic [4:0] last;
  wire [4:0] moves = {&last[3:0], &last[2:0], &last[1:0], last[0], 1'b1};

  wire padding = y_t'(y_q - y_t'(PAD_TOP)) >= y_t'(HEIGHT) || x_t'(x_q - x_t'(PAD_LEFT)) >= x_t'(WIDTH);
  wire position_t ahead = read_q - write_q;
  wire position_t held = write_q - corner_q;
  wire valid = padding || ahead < 0;
  wire step = valid && advance;
  wire write = in_tvalid_i && in_tready_o;

  for (genvar i = 0; i < 5; i++) begin : g_loop
    irdc_counter #(.COUNT(Rounds[i])) u_round (
        .clk_i, .rst_ni, .step_i(step && moves[i]), .value_o(), .last_o(last[i])
    );
  end

  always_comb begin
    if (!last[0]) jump = 1;
    else if (!last[1]) jump = position_t'(DILATION_X * BEATS - TapSpan);
    else if (!last[2]) jump = position_t'(DILATION_Y * Row - LineSpan);
    else if (!last[3]) jump = position_t'(STRIDE_X * BEATS - WindowSpan);
    else if (!last[4]) jump = position_t'(STRIDE_Y * Row - RowSpan);
    else jump = position_t'(HEIGHT * Row - FrameSpan);
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      write_q     <= '0;
      read_q      <= Start;
      corner_q    <= Start;
      in_tready_o <= 1'b0;
    end else begin
      if (write) write_q <= write_q + 1'b1;
      if (step) read_q <= read_q + jump;
      if (step && moves[3]) corner_q <= read_q + jump;
      in_tready_o <= held < position_t'(DEPTH - 1);
    end

    if (!rst_ni || (step && moves[4])) x_q <= '0;
    else if (step && moves[1])
      x_q <= x_q + x_t'(!last[1] ? DILATION_X : !last[2] ? -ReachX : STRIDE_X - ReachX);

    if (!rst_ni || (step && &last)) y_q <= '0;
    else if (step && moves[2])
      y_q <= y_q + y_t'(!last[2] ? DILATION_Y : !last[3] ? -ReachY : STRIDE_Y - ReachY);

    if (advance) begin
      padding_q <= padding;
      word_q    <= padding_q ? Pad : word;
    end
  end

  irdc_ram #(.WIDTH(BITS), .DEPTH(DEPTH), .BLOCK(RING_BLOCK)) u_ring (
      .clk_i,
      .we_i(write), .waddr_i(write_q[AW-1:0]), .wdata_i(in_tdata_i),
      .re_i(advance), .raddr_i(read_q[AW-1:0]), .rdata_o(word)
  );

  // Whatever reads a window has a quick ready signal: no skid buffer here.
  irdc_delay #(.STEPS(2)) u_valid (.clk_i, .rst_ni, .step_i(advance), .in_i(valid), .out_o(out_tvalid_o));
  assign advance     = !out_tvalid_o || out_tready_i;
  assign out_tdata_o = word_q;

`ifndef SYNTHESIS
  irdc_handshake #(.WIDTH(BITS)) u_handshake (
      .clk_i, .rst_ni, .data_i(out_tdata_o), .valid_i(out_tvalid_o), .ready_i(out_tready_i)
  );
`endif
endmodule

`default_nettype wire
