// For each network row of each queued frame, works out the two picture rows that it blends.
`default_nettype none

module irdc_shell_rows
  import irdc_shell_pkg::*;
#(
    parameter int unsigned HEIGHT = 256  // rows of the network's input, or ANY_SIZE
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire  store_t     store_i,
    input  wire  frame_t     submitted_i,
    output slot_t            slot_o,
    output sample_t          sample_o,
    output layout_t          layout_o,
    output logic [1:0][31:0] address_o,  // of picture rows index and index + 1
    output logic             valid_o,
    input  wire              ready_i
);
  wire step = !valid_o || ready_i;

  frame_t frame_q;
  slot_t slot;
  sample_t sample;
  logic frame_ready, valid;

  wire queued = frame_q != submitted_i;

  irdc_shell_sampler #(.LENGTH(HEIGHT), .FIELD(Y_STEP), .WIDTH(3)) u_sampler (
      .clk_i, .rst_ni, .store_i,
      .in_tdata_i(frame_q[2:0]), .in_tvalid_i(queued), .in_tready_o(frame_ready),
      .out_sample_o(sample), .out_tdata_o(slot), .out_tvalid_o(valid), .out_tready_i(step)
  );

  logic [3:1] valid_q;
  slot_t [3:1] slot_q;
  layout_t layout;
  logic [31:0] source, source_q, address_q;
  (* use_dsp = "yes" *) logic [27:0] offset_q;
  logic [15:0] stride, stride_q;
  logic [11:0] index_q;

  irdc_shell_field #(.FIELD(LAYOUT), .WIDTH(16)) u_stride (
      .clk_i, .store_i, .slot_i(slot), .value_o(stride)
  );
  irdc_shell_field #(.FIELD(SOURCE), .WIDTH(32)) u_source (
      .clk_i, .store_i, .slot_i(slot_q[1]), .value_o(source)
  );
  irdc_shell_field #(.FIELD(LAYOUT), .WIDTH($bits(layout_t))) u_layout (
      .clk_i, .store_i, .slot_i(slot_q[3]), .value_o(layout)
  );
  irdc_delay #(.WIDTH($bits(sample_t)), .STEPS(4)) u_sample (
      .clk_i, .rst_ni(1'b1), .step_i(step), .in_i(sample), .out_o(sample_o)
  );

  always_ff @(posedge clk_i) begin
    if (queued && frame_ready) frame_q <= frame_q + 1'b1;
    if (step) begin
      {valid_o, valid_q} <= {valid_q, valid};
      {slot_o, slot_q}   <= {slot_q, slot};

      index_q   <= sample.index;
      stride_q  <= stride;
      offset_q  <= index_q * stride_q;
      source_q  <= source;
      address_q <= source_q + 32'(offset_q);
      address_o <= {address_q + 32'(layout.stride), address_q};
      layout_o  <= layout;
    end
    if (!rst_ni) {frame_q, valid_o, valid_q} <= '0;
  end
endmodule

`default_nettype wire
