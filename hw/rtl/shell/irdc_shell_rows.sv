// For each network row of each queued frame, sends the row buffers for the one or two picture rows
// that it blends. Each takes four cycles, in which one DSP slice works out its address.
`default_nettype none

module irdc_shell_rows
  import irdc_shell_pkg::*;
#(
    parameter int unsigned HEIGHT = 256  // rows of the network's input, or ANY_SIZE
) (
    input  wire                    clk_i,
    input  wire                    rst_ni,
    input  wire  store_t           store_i,
    input  wire  frame_t           submitted_i,
    output logic                   started_o,  // the first row of a picture is being asked for
    // The row buffers.
    input  wire  [1:0]             idle_i,
    input  wire  [1:0][11:0]       next_i,     // the place of each one's next word
    output logic [1:0]             load_o,
    output logic [28:0]            first_o,    // as irdc_shell_bursts takes them
    output logic [11:0]            reach_o,
    // The queue of network rows.
    input  wire                    room_i,
    output logic                   push_o,
    output slot_t                  slot_o,
    output row_t                   row_o
);
  frame_t frame_q;
  layout_t layout;
  sample_t y;
  (* use_dsp = "yes" *) logic [27:0] offset_q;
  (* use_dsp = "yes" *) logic [31:0] address_q;
  logic [31:0] source, source_q;
  logic [15:0] stride_q;
  logic [11:0] index_q;
  logic [1:0] settled_q;  // cycles since the picture row changed
  logic frame_ready, y_valid, due_q, blends_q, second_q;

  wire queued = frame_q != submitted_i;
  wire one_more = blends_q && !second_q;
  wire [2:0] next_offset = address_q[2:0] + layout.stride[2:0];

  assign push_o    = due_q && !second_q;
  assign load_o    = {due_q && second_q, push_o && !y.border};
  assign started_o = load_o[0] && y.opens;
  assign first_o   = address_q[31:3];
  assign reach_o   = 12'((15'({1'b1, address_q[6:0]}) + 15'(layout.last_byte)) >> 3);
  assign row_o = '{
      border: y.border, last: y.last, bgr: layout.bgr, blends: blends_q, fraction: y.fraction,
      origin: {next_i[1], next_offset, next_i[0], address_q[2:0]}
  };

  irdc_shell_sampler #(.LENGTH(HEIGHT), .FIELD(Y_STEP)) u_sampler (
      .clk_i, .rst_ni, .store_i, .step_i(!y_valid || (due_q && !one_more)),
      .slot_i(frame_q[2:0]), .valid_i(queued), .ready_o(frame_ready),
      .sample_o(y), .slot_o, .valid_o(y_valid)
  );
  irdc_shell_field #(.FIELD(SOURCE), .WIDTH(32)) u_source (
      .clk_i, .store_i, .slot_i(slot_o), .value_o(source)
  );
  irdc_shell_field #(.FIELD(LAYOUT), .WIDTH($bits(layout_t))) u_layout (
      .clk_i, .store_i, .slot_i(slot_o), .value_o(layout)
  );

  always_ff @(posedge clk_i) begin
    index_q   <= y.index + 12'(second_q);
    stride_q  <= layout.stride;
    offset_q  <= index_q * stride_q;
    source_q  <= source;
    address_q <= source_q + 32'(offset_q);

    blends_q  <= !y.border && y.fraction != '0;
    settled_q <= due_q ? '0 : {settled_q[0], y_valid};
    due_q     <= settled_q[1] && !due_q && (second_q || (&idle_i && room_i));
    if (due_q) second_q <= one_more;
    if (queued && frame_ready) frame_q <= frame_q + 1'b1;
    if (!rst_ni) {frame_q, settled_q, due_q, second_q} <= '0;
  end
endmodule

`default_nettype wire
