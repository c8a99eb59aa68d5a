// Makes whole frames of HEIGHT x WIDTH pixels from AXI4-Stream video, whatever its markers say.
//
// Each start of frame (SOF) begins exactly one frame. A line or a frame that ends early is filled
// up with grey. Pixels beyond a line's width, beyond a frame's height, or before the first SOF are
// dropped. So the core behind it never loses count.
`default_nettype none

module irdc_video_framer
  import irdc_shell_pkg::*;
#(
    parameter int unsigned HEIGHT = 256,  // lines in a frame
    parameter int unsigned WIDTH  = 256   // pixels in a line
) (
    input  wire         clk_i,
    input  wire         rst_ni,
    input  wire  [23:0] in_tdata_i,
    input  wire         in_sof_i,  // the first pixel of a frame
    input  wire         in_eol_i,  // the last of a line
    input  wire         in_tvalid_i,
    output logic        in_tready_o,
    output logic [23:0] out_tdata_o,
    output logic        out_tvalid_o,
    input  wire         out_tready_i,
    output logic [3:0]  faults_o   // each for one cycle: {stray pixel, short frame, long, short line}
);
  logic between_q;  // frames
  logic filling_q;  // a short line
  logic skipping_q;  // the rest of a long one
  logic last_column, last_line;

  wire advance = !out_tvalid_o || out_tready_i;
  wire cut_short = in_tvalid_i && in_sof_i && !between_q;  // The SOF waits for its own frame.
  wire pad = filling_q || cut_short;
  wire take = in_tvalid_i && in_tready_o;
  wire wanted = between_q ? in_sof_i : !skipping_q;
  wire pass = take && wanted;
  wire step = pass || (advance && pad);
  wire ends_line = step && last_column;
  wire short_line = pass && in_eol_i && !last_column;
  wire long_line = pass && !in_eol_i && last_column;

  assign in_tready_o = advance && !pad;

  irdc_counter #(.COUNT(WIDTH)) u_column (
      .clk_i, .rst_ni, .step_i(step), .value_o(), .last_o(last_column)
  );
  irdc_counter #(.COUNT(HEIGHT)) u_line (
      .clk_i, .rst_ni, .step_i(ends_line), .value_o(), .last_o(last_line)
  );

  always_ff @(posedge clk_i) begin
    if (advance) {out_tvalid_o, out_tdata_o} <= {step, pad ? PAD : in_tdata_i};
    if (step) begin
      between_q <= last_column && last_line;
      filling_q <= short_line || (filling_q && !last_column);
    end
    if (take) skipping_q <= wanted ? long_line : skipping_q && !in_eol_i;
    faults_o <= {
      take && !wanted && !skipping_q, ends_line && last_line && cut_short && !filling_q,
      long_line, short_line
    };
    if (!rst_ni) {between_q, filling_q, skipping_q, out_tvalid_o, faults_o} <= {1'b1, 7'd0};
  end
endmodule

`default_nettype wire
