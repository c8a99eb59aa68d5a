// One pixel's row of the array: its lanes, and a DSP slice for each filter and one more.
// A slice's sum, less the last slice's, is twice the filter's. What the slices add up is:
//
//              for a filter                           in the last slice
//   XNOR       worth * lanes that agree               worth * (64, or the pixel's zeros)
//   DENSE      2 w * x                                0
//     pairs    (2 w + 2 y - 255) * (x - m)            (2 y - 255) * (x - 127)
//   DEPTHWISE  2 w * the column's own channel         0
//
// With m = 127 - v, a pair gives x w + y v and a constant, so one multiplier does for two channels
// (Winograd, 1968). Planes of 0 and 1 also give their product and a constant. The compiler moves
// the constants into the bias.
`default_nettype none

module irdc_looped_row
  import irdc_looped_pkg::*;
#(
    parameter int unsigned ROW   = 0,  // the cycles by which its slices are behind the first row's
    parameter bit          FLOPS = 0   // 1: those are spent in flip-flops, not LUTs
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

  logic [1:0] operand_q;
  logic [Block:0][7:0] counts;
  logic [1:0][7:0] third_q;
  logic [8:0] x_q, y_q, y;
  logic [3:0] channel_q;
  logic multiply_q;

  irdc_looped_lanes u_lanes (
      .clk_i, .enable_i(run_i.kind == XNOR), .pixel_i, .weights_i, .counts_o(counts)
  );

  wire operand_e operand = run_i.kind == XNOR ? COUNTED
                         : run_i.kind == DEPTHWISE ? OWN : run_i.pairs ? PAIRED : NOTHING;
  wire [1:0][7:0] two = pixel_o[16*channel_q[3:1]+:16];
  // Where taps have three channels, every other tap's third pairs with that of the next.
  wire [7:0] second = run_i.threes && channel_q[1] ? third_q[1] : two[1];

  irdc_copies #(.WIDTH(7), .COPIES(1)) u_own (
      .clk_i, .in_i({operand, channel_i, multiply_i}), .out_o({operand_q, channel_q, multiply_q})
  );

  always_ff @(posedge clk_i) begin
    pixel_o <= pixel_i;
    if (multiply_q) third_q <= {third_q[0], pixel_o[23:16]};
    x_q <= operand_q[1] ? '1 : {1'b0, two[channel_q[0]]};
    y_q <= operand_q == PAIRED && multiply_q ? {!second[7], second[6:0], 1'b1} : '0;
  end

  irdc_delay #(.WIDTH(9), .STEPS(ROW)) u_y (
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

    if (FLOPS && ROW > 0) begin : g_flops
      (* keep = "true", shreg_extract = "no" *) logic [ROW-1:0][8:0] values_q;
      always_ff @(posedge clk_i) values_q <= (9 * ROW)'({values_q, 9'(x_q - less)});
      assign value = values_q[ROW-1];
    end else begin : g_any
      irdc_delay #(.WIDTH(9), .STEPS(ROW)) u_value (
          .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(x_q - less), .out_o(value)
      );
    end

    irdc_looped_mac u_mac (
        .clk_i, .a_i(factors_i[f]), .d_i(y), .b_i(value), .clear_i, .sum_o(sums_o[f])
    );
  end
endmodule

`default_nettype wire
