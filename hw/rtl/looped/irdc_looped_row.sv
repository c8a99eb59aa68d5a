// One pixel's row of the array: its lanes, and a DSP slice for each filter and one more.
// A slice's sum, less the last slice's, is twice the filter's. What the slices add up is:
//
//              for a filter                           in the last slice
//   XNOR       worth * lanes that agree               worth * (64, or the pixel's zeros)
//   DENSE      2 w * x                                0
//     pairs    2 (w + y) * (x - m), m = 127 - v       2 y * (x - 127)
//   DEPTHWISE  2 w * the column's own channel         0
//
// A pair leaves x w + y v - w m, so one multiplier does for two channels (Winograd, 1968).
// Planes of ±1 give their product, halved. So do planes of 0 and 1, but for a constant.
// The compiler moves all constants into the bias.
`default_nettype none

module irdc_looped_row
  import irdc_looped_pkg::*;
#(
    parameter int unsigned ROW = 0  // the cycles by which its slices are behind the first row's
) (
    input  wire                          clk_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire run_t                    run_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire  [Lanes-1:0]             pixel_i,             // three cycles after its step
    input  wire  [3:0]                   channel_i,           // likewise,
    input  wire                          multiply_i,          // and so is this
    output logic [Lanes-1:0]             pixel_o,             // a cycle later,
    input  wire  [Lanes-1:0]             weights_i[Block],    // as these are
    input  wire  [Block-1:0][7:0]        m_i,                 // a cycle later still
    input  wire  signed [FactorBits-1:0] factors_i[Block+1],  // 2 w or the worth, ROW cycles late
    input  wire                          clear_i,             // two cycles after those
    output logic signed [ArrayBits:0]    sums_o[Block+1]
);
  typedef enum logic [1:0] {NOTHING, PAIRED, COUNTED, OWN} operand_e;

  operand_e operand_q;
  logic [Block:0][7:0] counts;
  logic [1:0][7:0] third_q;
  logic [8:0] x_q;
  logic [7:0] y_q, y;
  logic [3:0] channel_q;
  logic multiply_q;

  irdc_looped_lanes u_lanes (
      .clk_i, .enable_i(run_i.kind == XNOR), .pixel_i, .weights_i, .counts_o(counts)
  );

  wire [1:0][7:0] two = pixel_o[16*channel_q[3:1]+:16];

  always_ff @(posedge clk_i) begin
    operand_q <= run_i.kind == XNOR ? COUNTED
               : run_i.kind == DEPTHWISE ? OWN : run_i.pairs ? PAIRED : NOTHING;
    {pixel_o, channel_q, multiply_q} <= {pixel_i, channel_i, multiply_i};

    // Where taps have three channels, every other tap's third pairs with that of the next.
    if (multiply_q) third_q <= {third_q[0], pixel_o[23:16]};
    x_q <= operand_q[1] ? '1 : {1'b0, two[channel_q[0]]};
    if (operand_q != PAIRED || !multiply_q) y_q <= '0;
    else y_q <= run_i.threes && channel_q[1] ? third_q[1] : two[1];
  end

  irdc_delay #(.WIDTH(8), .STEPS(ROW)) u_y (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(y_q), .out_o(y)
  );

  for (genvar f = 0; f <= Block; f++) begin : g_column
    logic [8:0] less, value;

    // As a difference, each bit's multiplexer and adder share a LUT. -1 - ~n is n.
    if (f < Block) begin : g_filter
      assign less = operand_q[1] ? ~{1'b0, operand_q[0] ? pixel_o[8*f+:8] : counts[f]}
                                 : {1'b0, operand_q[0] ? m_i[f] : 8'd0};
    end else begin : g_last
      assign less = operand_q[1] ? ~{1'b0, run_i.odd ? 8'(Lanes / 2) : counts[f]} : 9'd127;
    end

    irdc_delay #(.WIDTH(9), .STEPS(ROW)) u_value (
        .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(x_q - less), .out_o(value)
    );
    irdc_looped_mac u_mac (
        .clk_i, .a_i(factors_i[f]), .d_i({y, 1'b0}), .b_i(value), .clear_i, .sum_o(sums_o[f])
    );
  end
endmodule

`default_nettype wire
