// Widens or narrows a shortcut: beat j of an output pixel is beat j mod IN_BEATS of the input's.
`default_nettype none

module irdc_tile #(
    parameter int unsigned WIDTH       = 12,  // bits in a beat
    parameter int unsigned IN_BEATS    = 4,   // in an input pixel
    parameter int unsigned OUT_BEATS   = 8,   // in an output pixel
    parameter bit          PIXEL_BLOCK = 0    // 1: block RAM, 0: LUTs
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
  localparam int unsigned Beats = IN_BEATS > OUT_BEATS ? IN_BEATS : OUT_BEATS;

  logic [(Beats > 1 ? $clog2(Beats) : 1)-1:0] beat;
  logic [WIDTH-1:0] earlier;
  logic advance, last, repeating_q, dropping_q;

  wire valid = in_tvalid_i || repeating_q;
  wire step = valid && advance;
  wire [WIDTH-1:0] word = OUT_BEATS > IN_BEATS && repeating_q ? earlier : in_tdata_i;

  assign in_tready_o = advance && !repeating_q;

  irdc_counter #(.COUNT(Beats)) u_beat (.clk_i, .rst_ni, .step_i(step), .value_o(beat), .last_o(last));
  irdc_line #(.WIDTH(WIDTH), .STEPS(IN_BEATS), .BLOCK(PIXEL_BLOCK)) u_pixel (
      .clk_i, .rst_ni, .step_i(step), .in_i(word), .out_o(earlier)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (step && last)) begin
      repeating_q <= 1'b0;
      dropping_q  <= 1'b0;
    end else if (step) begin
      if (32'(beat) == IN_BEATS - 1) repeating_q <= 1'b1;
      if (32'(beat) == OUT_BEATS - 1) dropping_q <= 1'b1;
    end
  end

  irdc_pipeline #(.WIDTH(WIDTH), .STAGES(0)) u_pipeline (
      .valid_i(valid && !dropping_q), .advance_o(advance), .result_i(word), .*
  );
endmodule

`default_nettype wire
