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
  // Rows. The columns need a row's slot a few steps before the rest, so it has a queue of its own.
  /* verilator lint_off UNUSEDSIGNAL */
  sample_t x;
  /* verilator lint_on UNUSEDSIGNAL */
  slot_t next_slot, slot;
  row_t next_row, row;
  logic [1:0][11:0] next_word;
  logic [28:0] first;
  logic [11:0] reach;
  logic [1:0] idle, load;
  logic push, queue_ready, slot_valid, slot_ready, x_valid, step_q;

  irdc_shell_rows #(.HEIGHT(HEIGHT)) u_rows (
      .clk_i, .rst_ni, .store_i, .submitted_i, .started_o,
      .idle_i(idle), .next_i(next_word), .load_o(load), .first_o(first), .reach_o(reach),
      .room_i(queue_ready), .push_o(push), .slot_o(next_slot), .row_o(next_row)
  );
  irdc_fifo #(.WIDTH($bits(slot_t)), .DEPTH(16)) u_slots (
      .clk_i, .rst_ni, .in_tdata_i(next_slot), .in_tvalid_i(push), .in_tready_o(),
      .out_tdata_o(slot), .out_tvalid_o(slot_valid), .out_tready_i(slot_ready)
  );
  irdc_fifo #(.WIDTH($bits(row_t)), .DEPTH(16)) u_queue (
      .clk_i, .rst_ni, .in_tdata_i(next_row), .in_tvalid_i(push), .in_tready_o(queue_ready),
      .out_tdata_o(row), .out_tvalid_o(), .out_tready_i(step_q && x_valid && x.last)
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

  // Columns. On each step, a sample gets its position in each row buffer, the one before it becomes
  // their cursors, and the one before that goes to be blended.
  blend_t [2:1] blend_q;
  logic [2:1] valid_q;
  logic [1:0][47:0] pixels;
  logic [1:0] present;
  logic room;

  wire border = row.border || x.border;
  wire start = step_q && valid_q[2];

  irdc_shell_sampler #(.LENGTH(WIDTH), .FIELD(X_STEP)) u_columns (
      .clk_i, .rst_ni, .store_i, .step_i(step_q),
      .slot_i(slot), .valid_i(slot_valid), .ready_o(slot_ready),
      .sample_o(x), .slot_o(), .valid_o(x_valid)
  );

  always_ff @(posedge clk_i) begin
    step_q <= &present && room;
    if (step_q) begin
      valid_q    <= {valid_q[1], x_valid};
      blend_q[2] <= blend_q[1];
      blend_q[1] <= '{
          ends: {row.last && x.last, x.last}, border: border, bgr: row.bgr,
          y_fraction: row.fraction, x_fraction: x.fraction
      };
    end
    if (start && blend_q[2].ends[1]) fed_o <= fed_o + 1'b1;
    if (!rst_ni) {step_q, valid_q, fed_o} <= '0;
  end

  for (genvar k = 0; k < 2; k++) begin : g_row
    position_t position_q;
    logic needed_q, straddles_q;

    wire position_t position = row.origin[k] + 15'(x.index) + 15'({x.index, 1'b0});

    always_ff @(posedge clk_i) begin
      if (step_q) begin
        needed_q    <= x_valid && !border && (k == 0 || row.blends);
        position_q  <= position;
        straddles_q <= position[2:0] > (x.fraction != '0 ? 3'd2 : 3'd5);
      end
      if (!rst_ni) needed_q <= 1'b0;
    end

    irdc_shell_row_buffer u_buffer (
        .clk_i, .rst_ni,
        .load_i(load[k]), .first_i(first), .reach_i(reach), .next_o(next_word[k]), .idle_o(idle[k]),
        .read_o(read[k]), .read_valid_o(read_valid[k]), .read_ready_i(ask && chosen == k),
        .beat_i(rdata_i), .beat_valid_i(rvalid_i && owner == k),
        .move_i(step_q && needed_q), .position_i(position_q), .straddles_i(straddles_q),
        .present_o(present[k]), .pixels_o(pixels[k])
    );
  end

  irdc_shell_blender u_blender (
      .room_o(room), .start_i(start), .blend_i(blend_q[2]), .pixels_i(pixels), .*
  );
endmodule

`default_nettype wire
