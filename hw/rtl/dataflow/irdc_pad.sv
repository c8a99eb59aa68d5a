// Puts a border of FILL around each frame. The border starts only once its frame is on offer.
`default_nettype none

module irdc_pad #(
    parameter int unsigned LANES  = 2,  // channels in a beat
    parameter int unsigned BITS   = 4,  // of a value
    parameter int unsigned BEATS  = 2,  // in a pixel
    parameter int unsigned HEIGHT = 4,  // of the input, in pixels
    parameter int unsigned WIDTH  = 4,  // likewise
    parameter int unsigned TOP    = 1,  // pixels of border
    parameter int unsigned LEFT   = 1,  // likewise
    parameter int unsigned BOTTOM = 1,  // likewise
    parameter int unsigned RIGHT  = 1,  // likewise
    parameter int          FILL   = 0   // each value of the border
) (
    input  wire                   clk_i,
    input  wire                   rst_ni,
    input  wire  [LANES*BITS-1:0] in_tdata_i,
    input  wire                   in_tvalid_i,
    output logic                  in_tready_o,
    output logic [LANES*BITS-1:0] out_tdata_o,
    output logic                  out_tvalid_o,
    input  wire                   out_tready_i
);
  localparam int unsigned Rows = TOP + HEIGHT + BOTTOM;
  localparam int unsigned Columns = LEFT + WIDTH + RIGHT;

  logic [(Rows > 1 ? $clog2(Rows) : 1)-1:0] row;
  logic [(Columns > 1 ? $clog2(Columns) : 1)-1:0] column;
  logic advance, last_beat, last_column, last_row, started_q, row_inside_q, column_inside_q;

  wire border = !row_inside_q || !column_inside_q;
  wire valid = in_tvalid_i || (border && started_q);
  wire step = valid && advance;
  wire row_end = step && last_beat && last_column;

  assign in_tready_o = advance && !border;

  irdc_counter #(.COUNT(BEATS)) u_beat (.clk_i, .rst_ni, .step_i(step), .value_o(), .last_o(last_beat));
  irdc_counter #(.COUNT(Columns)) u_column (
      .clk_i, .rst_ni, .step_i(step && last_beat), .value_o(column), .last_o(last_column)
  );
  irdc_counter #(.COUNT(Rows)) u_row (.clk_i, .rst_ni, .step_i(row_end), .value_o(row), .last_o(last_row));

  always_ff @(posedge clk_i) begin
    started_q <= rst_ni && (started_q || step) && !(row_end && last_row);

    if (!rst_ni || row_end) column_inside_q <= LEFT == 0;
    else if (step && last_beat)
      column_inside_q <= column_inside_q ? 32'(column) != LEFT + WIDTH - 1 : 32'(column) == LEFT - 1;

    if (!rst_ni || (row_end && last_row)) row_inside_q <= TOP == 0;
    else if (row_end) row_inside_q <= row_inside_q ? 32'(row) != TOP + HEIGHT - 1 : 32'(row) == TOP - 1;
  end

  irdc_pipeline #(.WIDTH(LANES * BITS), .STAGES(0)) u_pipeline (
      .valid_i(valid), .advance_o(advance), .result_i(border ? {LANES{BITS'(FILL)}} : in_tdata_i), .*
  );
endmodule

`default_nettype wire
