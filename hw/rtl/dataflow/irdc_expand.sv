// Makes DOWN x ACROSS output pixels of each input pixel.
//
// If OUT_BEATS equals IN_BEATS they are copies, which is nearest upsampling. Otherwise they are its
// pieces in row order, which is depth-to-space.
`default_nettype none

module irdc_expand #(
    parameter int unsigned WIDTH       = 8,  // bits in a beat
    parameter int unsigned PIXELS      = 3,  // in an input row; 1 will do if DOWN is 1
    parameter int unsigned IN_BEATS    = 2,  // in an input pixel
    parameter int unsigned OUT_BEATS   = 2,  // in an output pixel
    parameter int unsigned DOWN        = 2,  // output rows for each input row
    parameter int unsigned ACROSS      = 2,  // output columns for each input column
    parameter bit          BANKS_BLOCK = 0   // 1: block RAM, 0: LUTs
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire  [WIDTH-1:0] in_tdata_i,
    input  wire              in_tvalid_i,
    output logic             in_tready_o,
    output logic [WIDTH-1:0] out_tdata_o,
    output logic             out_tvalid_o,
    input  wire              out_tready_i
);
  if (IN_BEATS != OUT_BEATS && IN_BEATS != DOWN * ACROSS * OUT_BEATS) begin : g_bad_beats
    $error("an output pixel must be a whole input pixel, or an equal share of one");
  end

  localparam int unsigned Row = PIXELS * IN_BEATS;
  localparam int unsigned AW = Row > 1 ? $clog2(Row) : 1;
  localparam int Piece = IN_BEATS == OUT_BEATS ? 0 : OUT_BEATS;

  // Each loop's span is the distance from its first beat to its last, as in irdc_window.
  localparam int PieceSpan = OUT_BEATS - 1;
  localparam int PixelSpan = PieceSpan + (ACROSS - 1) * Piece;
  localparam int RowSpan = PixelSpan + (PIXELS - 1) * IN_BEATS;

  // Which of the loops, innermost first, are on their last round; and which take a step.
  localparam int unsigned Rounds[4] = '{OUT_BEATS, ACROSS, PIXELS, DOWN};
  logic [3:0] last;
  wire [3:0] moves = {&last[2:0], &last[1:0], last[0], 1'b1};

  logic [AW-1:0] address_q;
  logic step;

  for (genvar i = 0; i < 4; i++) begin : g_loop
    irdc_counter #(.COUNT(Rounds[i])) u_round (
        .clk_i, .rst_ni, .step_i(step && moves[i]), .value_o(), .last_o(last[i])
    );
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (step && &last)) address_q <= '0;
    else if (step)
      address_q <= address_q + AW'(!last[0] ? 1
                                 : !last[1] ? Piece - PieceSpan
                                 : !last[2] ? IN_BEATS - PixelSpan : ACROSS * Piece - RowSpan);
  end

  irdc_reorder #(.WIDTH(WIDTH), .BEATS(Row), .BANKS_BLOCK(BANKS_BLOCK)) u_reorder (
      .address_i(address_q), .last_i(&last), .step_o(step), .*
  );
endmodule

`default_nettype wire
