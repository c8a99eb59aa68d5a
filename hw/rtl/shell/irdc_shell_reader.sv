// Reads each queued picture and gives it scaled and letterboxed, at up to a pixel a cycle.
//
// The rows run ahead and fetch the one or two picture rows under each network row into two row
// buffers. The columns follow, look up the 2x2 pixels round each sample, and blend them.
`default_nettype none

module irdc_shell_reader
  import irdc_shell_pkg::*;
#(
    parameter int unsigned HEIGHT = 256,  // rows of the network's input, or ANY_SIZE
    parameter int unsigned WIDTH  = 256   // its columns, likewise
) (
    input  wire          clk_i,
    input  wire          rst_ni,
    input  wire  store_t store_i,
    input  wire  frame_t submitted_i,
    input  wire          halt_i,     // start no more bursts
    output logic         quiet_o,    // no burst is under way
    output logic         started_o,  // the first row of a picture is being asked for
    output frame_t       fed_o,      // frames whose picture and slot are no longer needed
    output read_t        ar_o,
    output logic         arvalid_o,
    input  wire          arready_i,
    input  wire  [63:0]  rdata_i,
    input  wire          rlast_i,
    input  wire          rvalid_i,
    output logic [23:0]  pixel_tdata_o,
    output logic [1:0]   pixel_ends_o,  // it is the last of its picture, of its row
    output logic         pixel_tvalid_o,
    input  wire          pixel_tready_i
);
  localparam logic [7:0] PAD = 8'd114;

  // Rows.
  /* verilator lint_off UNUSEDSIGNAL */
  sample_t y, x;
  layout_t layout;
  row_t row;
  /* verilator lint_on UNUSEDSIGNAL */
  slot_t slot;
  row_t next_row, queued_row;
  position_t [1:0] origin;
  logic [1:0][31:0] address;
  logic [1:0] idle;
  logic y_valid, queue_ready, queued_valid, queued_ready;

  wire y_ready = &idle && queue_ready;
  wire fetch = y_valid && y_ready && !y.border;

  assign started_o = fetch && y.opens;
  assign next_row = '{
      slot: slot, border: y.border, last: y.last, bgr: layout.bgr, fraction: y.fraction,
      origin: origin
  };

  irdc_shell_rows #(.HEIGHT(HEIGHT)) u_rows (
      .clk_i, .rst_ni, .store_i, .submitted_i,
      .slot_o(slot), .sample_o(y), .layout_o(layout), .address_o(address),
      .valid_o(y_valid), .ready_i(y_ready)
  );
  irdc_fifo #(.WIDTH($bits(row_t)), .DEPTH(16)) u_queue (
      .clk_i, .rst_ni,
      .in_tdata_i(next_row), .in_tvalid_i(y_valid && &idle), .in_tready_o(queue_ready),
      .out_tdata_o(queued_row), .out_tvalid_o(queued_valid), .out_tready_i(queued_ready)
  );

  // Memory. Bursts return in order, so a queue remembers whose each is.
  read_t [1:0] read;
  logic [1:0] read_valid;
  logic owner, owner_valid, owner_ready;

  wire chosen = !read_valid[0];
  wire ask = |read_valid && !arvalid_o && owner_ready && !halt_i;

  assign quiet_o = !arvalid_o && !owner_valid;

  irdc_fifo #(.WIDTH(1), .DEPTH(16)) u_owners (
      .clk_i, .rst_ni,
      .in_tdata_i(chosen), .in_tvalid_i(ask), .in_tready_o(owner_ready),
      .out_tdata_o(owner), .out_tvalid_o(owner_valid), .out_tready_i(rvalid_i && rlast_i)
  );

  always_ff @(posedge clk_i) begin
    if (!arvalid_o) ar_o <= read[chosen];
    arvalid_o <= rst_ni && (ask || (arvalid_o && !arready_i));
  end

  // Columns.
  position_t [1:0] position_q;
  logic [1:0][47:0] pixels;
  logic [7:0] y_fraction_q, x_fraction_q;
  logic [1:0] lookup_q, present, ends_q;
  logic x_valid, waiting_q, pair_q, border_q, bgr_q, step;

  wire found = waiting_q && &present;
  wire x_ready = !waiting_q || (&present && step);
  wire border = row.border || x.border;

  irdc_shell_sampler #(.LENGTH(WIDTH), .FIELD(X_STEP), .WIDTH($bits(row_t))) u_columns (
      .clk_i, .rst_ni, .store_i,
      .in_tdata_i(queued_row), .in_tvalid_i(queued_valid), .in_tready_o(queued_ready),
      .out_sample_o(x), .out_tdata_o(row), .out_tvalid_o(x_valid), .out_tready_i(x_ready)
  );

  always_ff @(posedge clk_i) begin
    if (x_ready) begin
      waiting_q <= x_valid;
      lookup_q  <= {2{x_valid && !border}} & {row.fraction != '0, 1'b1};
      for (int k = 0; k < 2; k++) begin
        position_q[k] <= row.origin[k] + 15'(x.index) + 15'({x.index, 1'b0});
      end
      {y_fraction_q, x_fraction_q} <= {row.fraction, x.fraction};
      {pair_q, border_q, bgr_q} <= {x.fraction != '0, border, row.bgr};
      ends_q <= {row.last && x.last, x.last};
    end
    if (found && step && ends_q[1]) fed_o <= fed_o + 1'b1;
    if (!rst_ni) {waiting_q, lookup_q, fed_o} <= '0;
  end

  for (genvar k = 0; k < 2; k++) begin : g_row
    irdc_shell_row_buffer u_buffer (
        .clk_i, .rst_ni,
        .load_i(fetch && (k == 0 || y.fraction != '0)), .address_i(address[k]),
        .last_byte_i(layout.last_byte), .origin_o(origin[k]), .idle_o(idle[k]),
        .read_o(read[k]), .read_valid_o(read_valid[k]), .read_ready_i(ask && chosen == k),
        .beat_i(rdata_i), .beat_valid_i(rvalid_i && owner == k),
        .lookup_i(lookup_q[k]), .position_i(position_q[k]), .pair_i(pair_q),
        .present_o(present[k]), .step_i(step), .pixels_o(pixels[k])
    );
  end

  // Three steps each to look up, to blend the rows and to blend the columns. A pixel that was not
  // fetched has a weight of zero.
  logic [8:0] valid_q;
  logic [7:0] y_fraction, x_fraction;
  logic [1:0][23:0] columns;
  logic [2:0][7:0] mix;
  logic [1:0] ends;
  logic pad, bgr;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) valid_q <= '0;
    else if (step) valid_q <= {valid_q[7:0], found};
  end

  irdc_delay #(.WIDTH(8), .STEPS(3)) u_y_fraction (
      .clk_i, .rst_ni(1'b1), .step_i(step), .in_i(y_fraction_q), .out_o(y_fraction)
  );
  irdc_delay #(.WIDTH(8), .STEPS(6)) u_x_fraction (
      .clk_i, .rst_ni(1'b1), .step_i(step), .in_i(x_fraction_q), .out_o(x_fraction)
  );
  irdc_delay #(.WIDTH(4), .STEPS(9)) u_flags (
      .clk_i, .rst_ni(1'b1), .step_i(step),
      .in_i({ends_q, border_q, bgr_q}), .out_o({ends, pad, bgr})
  );
  irdc_shell_lerp #(.BYTES(6)) u_y_blend (
      .clk_i, .step_i(step),
      .near_i(pixels[0]), .far_i(pixels[1]), .fraction_i(y_fraction), .mix_o(columns)
  );
  irdc_shell_lerp #(.BYTES(3)) u_x_blend (
      .clk_i, .step_i(step),
      .near_i(columns[0]), .far_i(columns[1]), .fraction_i(x_fraction), .mix_o(mix)
  );
  irdc_skid #(.WIDTH(26)) u_out (
      .clk_i, .rst_ni,
      .in_tdata_i({ends, pad ? {3{PAD}} : bgr ? {mix[0], mix[1], mix[2]} : mix}),
      .in_tvalid_i(valid_q[8]), .in_tready_o(step),
      .out_tdata_o({pixel_ends_o, pixel_tdata_o}),
      .out_tvalid_o(pixel_tvalid_o), .out_tready_i(pixel_tready_i)
  );
endmodule

`default_nettype wire
