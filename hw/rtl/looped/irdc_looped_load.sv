// The load unit: chunks from memory become words of the on-chip memories, one a cycle.
//
// A feature map is padded on the way, and its values are spread to bytes. With `planes`, it waits
// for up to eight beats, and then writes bit b of their 128 channels as word b, lowest plane first.
// The other targets take this path as a tile of one pixel.
`default_nettype none

module irdc_looped_load
  import irdc_looped_pkg::*;
#(
    parameter int unsigned ROWS = 8  // banks of the map memory
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire              start_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire load_t       load_i,  // irdc_gather reads the rest
    /* verilator lint_on UNUSEDSIGNAL */
    output logic             done_o,
    input  wire  [Lanes-1:0] chunk_i,
    input  wire              chunk_valid_i,
    output logic             chunk_ready_o,
    output fill_t            fill_o
);
  localparam int unsigned Group = Lanes / Block;

  // Walk the tile.
  logic [19:0] beats_q;
  logic [15:0] pixels_q;
  logic [13:0] row_q, column_q;
  logic walking_q, last_beat_q, inside_rows_q, inside_columns_q, advance;

  wire inside_map = inside_rows_q && inside_columns_q;
  wire step = walking_q && advance && (chunk_valid_i || !inside_map);
  wire last_pixel = pixels_q == 16'd1;
  assign chunk_ready_o = walking_q && advance && inside_map;

  // row_q and column_q are one ahead, so that the flags need no adder.
  always_ff @(posedge clk_i) begin
    if (start_i || (step && last_beat_q)) begin
      beats_q     <= load_i.beats;
      last_beat_q <= load_i.beats == 20'd1;
      pixels_q    <= start_i ? load_i.pixels : pixels_q - 1'b1;
      if (start_i || column_q == load_i.pitch) begin
        column_q         <= 14'd1;
        inside_columns_q <= load_i.left == '0;
        row_q            <= start_i ? 14'd1 : row_q + 1'b1;
        inside_rows_q    <= start_i ? load_i.top == '0 && load_i.rows != '0
            : (inside_rows_q || row_q == load_i.top) && row_q != load_i.bottom;
      end else begin
        column_q         <= column_q + 1'b1;
        inside_columns_q <= (inside_columns_q || column_q == load_i.left)
            && column_q != load_i.right;
      end
    end else if (step) begin
      beats_q     <= beats_q - 1'b1;
      last_beat_q <= beats_q == 20'd2;
    end
    walking_q <= rst_ni && (start_i || (walking_q && !(step && last_beat_q && last_pixel)));
  end

  // Spread a chunk to a beat.
  logic [Block-1:0][7:0] beat_q;
  logic beat_valid_q, ends_pixel_q;

  always_ff @(posedge clk_i) begin
    if (step) begin
      for (int c = 0; c < Block; c++) begin
        if (!inside_map) beat_q[c] <= load_i.pad;
        else if (load_i.width == 2'd0) beat_q[c] <= 8'(chunk_i[c]);
        else if (load_i.width == 2'd1) beat_q[c] <= 8'(chunk_i[2*c+:2]);
        else if (load_i.width == 2'd2) beat_q[c] <= 8'(chunk_i[4*c+:4]);
        else beat_q[c] <= chunk_i[8*c+:8];
      end
      ends_pixel_q <= last_beat_q;
    end
    beat_valid_q <= rst_ni && (advance ? step : beat_valid_q);
  end

  // Turn beats into planes.
  logic [Group-1:0][Block-1:0][7:0] group_q;
  logic [$clog2(Group)-1:0] filled_q;
  logic [3:0] plane_q;
  logic direct_q, turning_q;

  wire gathers = beat_valid_q && !direct_q && !turning_q;
  wire turned = turning_q && plane_q + 1'b1 == load_i.planes;
  assign advance = !turning_q;

  always_ff @(posedge clk_i) begin
    direct_q <= load_i.planes == '0;
    // A group's first beat clears the rest, in case the pixel ends before they come.
    for (int k = 0; k < Group; k++) begin
      if (gathers && filled_q == 3'(k)) group_q[k] <= beat_q;
      if (gathers && filled_q == '0 && k > 0) group_q[k] <= '0;
    end
    if (start_i || turned) begin
      {filled_q, plane_q} <= '0;
    end else if (gathers) begin
      filled_q <= filled_q + 1'b1;
    end else if (turning_q) begin
      plane_q <= plane_q + 1'b1;
    end
    turning_q <= rst_ni && (turning_q ? !turned : gathers && (ends_pixel_q || &filled_q));
  end

  // Write.
  logic [15:0] base_q;
  logic [11:0] offset_q, before_last_q;
  logic [2:0] bank_q;
  logic ends_span_q, busy_q;

  wire writes = turning_q || (beat_valid_q && direct_q);
  wire last_bank = bank_q == 3'(ROWS - 1) || load_i.target != MAP;
  wire active = walking_q || beat_valid_q || turning_q;

  always_ff @(posedge clk_i) begin
    fill_o.targets <= 5'(writes) << load_i.target;
    fill_o.bank    <= bank_q;
    fill_o.word    <= base_q + 16'(offset_q);
    if (turning_q) begin
      for (int c = 0; c < Lanes; c++) fill_o.data[c] <= group_q[c/Block][c%Block][plane_q[2:0]];
    end else begin
      fill_o.data <= beat_q;
    end

    before_last_q <= load_i.span - 12'd2;
    if (start_i || (writes && ends_span_q)) begin
      {offset_q, ends_span_q} <= {12'd0, &before_last_q};
    end else if (writes) begin
      {offset_q, ends_span_q} <= {offset_q + 1'b1, offset_q == before_last_q};
    end
    if (start_i) begin
      {base_q, bank_q} <= {load_i.word, 3'd0};
    end else if (writes && ends_span_q) begin
      bank_q <= last_bank ? '0 : bank_q + 1'b1;
      if (last_bank) base_q <= base_q + 16'(load_i.stride);
    end

    busy_q <= rst_ni && active;
    done_o <= rst_ni && busy_q && !active;
  end
endmodule

`default_nettype wire
