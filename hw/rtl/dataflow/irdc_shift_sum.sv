// y[c] = sum over t of x[t][c] << shift[t], for a pixel of TAPS taps. It takes no DSP slice.
//
// The memory has a word for each beat of a pixel, which holds the shifts of that beat's taps.
`default_nettype none

module irdc_shift_sum #(
    parameter int unsigned TAPS       = 4,   // in an output pixel's input
    parameter int unsigned BEATS      = 4,   // in a tap, and in an output pixel
    parameter int unsigned LANES      = 2,   // channels in a beat
    parameter int unsigned BEAT_TAPS  = 1,   // taps in an input beat; see irdc_reduce
    parameter int unsigned IN_BITS    = 8,   // of x
    parameter bit          SIGNED     = 0,   // whether x and y are two's complement
    parameter int unsigned SHIFT_BITS = 2,   // of a shift
    parameter int unsigned OUT_BITS   = 12,  // of y
    parameter bit          HELD_BLOCK   = 0,            // 1: block RAM, 0: LUTs
    parameter bit          SHIFTS_BLOCK = 0,            // likewise
    parameter              SHIFTS_FILE  = "shifts.mem"  // contents
) (
    input  wire                                     clk_i,
    input  wire                                     rst_ni,
    input  wire  [BEAT_TAPS*LANES-1:0][IN_BITS-1:0] in_tdata_i,
    input  wire                                     in_tvalid_i,
    output logic                                    in_tready_o,
    output logic [LANES*OUT_BITS-1:0]               out_tdata_o,
    output logic                                    out_tvalid_o,
    input  wire                                     out_tready_i
);
  localparam int unsigned Terms = BEAT_TAPS * LANES;

  logic [BEAT_TAPS-1:0][SHIFT_BITS-1:0] shifts;
  logic [Terms-1:0][IN_BITS-1:0] x;
  logic [Terms-1:0][OUT_BITS-1:0] wide, terms_q;
  logic terms_valid;

  irdc_constants #(
      .WIDTH(BEAT_TAPS * SHIFT_BITS), .BEATS(TAPS / BEAT_TAPS * BEATS),
      .BLOCK(SHIFTS_BLOCK), .FILE(SHIFTS_FILE)
  ) u_shifts (.clk_i, .rst_ni, .valid_i(in_tvalid_i), .advance_i(in_tready_o), .word_o(shifts));

  irdc_delay #(.WIDTH(Terms * IN_BITS), .STEPS(2)) u_x (
      .clk_i, .rst_ni(1'b1), .step_i(in_tready_o), .in_i(in_tdata_i), .out_o(x)
  );
  irdc_delay #(.STEPS(3)) u_valid (
      .clk_i, .rst_ni, .step_i(in_tready_o), .in_i(in_tvalid_i), .out_o(terms_valid)
  );
  irdc_extend #(.LANES(Terms), .IN_BITS(IN_BITS), .SIGNED(SIGNED), .OUT_BITS(OUT_BITS)) u_wide (
      .in_i(x), .out_o(wide)
  );

  for (genvar i = 0; i < Terms; i++) begin : g_term
    always_ff @(posedge clk_i) if (in_tready_o) terms_q[i] <= wide[i] << shifts[i/LANES];
  end

  irdc_reduce #(
      .RULE(2), .LANES(LANES), .BITS(OUT_BITS), .SIGNED(SIGNED),
      .STRIDE(BEATS), .LENGTH(TAPS), .SIZE(TAPS), .BEAT_TAPS(BEAT_TAPS), .HELD_BLOCK(HELD_BLOCK)
  ) u_sum (.in_tdata_i(terms_q), .in_tvalid_i(terms_valid), .*);
endmodule

`default_nettype wire
