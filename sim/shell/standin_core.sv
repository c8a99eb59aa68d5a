// Stands in for a network. Its outputs are hashes in which every pixel and its place count, and
// head k gives a frame k*SKEW cycles after the frame's last pixel. A frame that starts with the
// pixel POISON hangs it until it is reset. With +stall=N it waits in N% of cycles on each stream.
`default_nettype none

module standin_core #(
    parameter int unsigned         PIXELS   = 1,
    parameter int unsigned         LANES    = 1,  // pixels in a beat
    parameter int unsigned         BITS     = 24,  // of a pixel
    parameter int unsigned         HEADS    = 1,
    parameter logic [HEADS*32-1:0] CELLS    = 1,
    parameter logic [HEADS*32-1:0] CHANNELS = 1
) (
    input  wire                 clk_i,
    input  wire                 core_rst_no,
    input  wire  [LANES-1:0][BITS-1:0] pixel_tdata_o,
    input  wire                 pixel_tvalid_o,
    output logic                pixel_tready_i,
    output logic [HEADS*16-1:0] head_tdata_i,
    output logic [HEADS-1:0]    head_tvalid_i,
    input  wire  [HEADS-1:0]    head_tready_o
);
  localparam logic [23:0] POISON = 24'hEFBEAD;

  int unsigned sums[16][PIXELS], arrival[16];
  int unsigned cycle = 0, frames, at, sum, frame[HEADS], element[HEADS], stall = 0, skew = 0;
  bit hung, rst_n;

  irdc_reset_tree #(1) u_reset (clk_i, core_rst_no, rst_n);

  initial begin
    void'($value$plusargs("stall=%d", stall));
    void'($value$plusargs("skew=%d", skew));
  end

  function automatic bit moves();
    if (stall == 0) return 1;
    return $urandom_range(99) >= stall;
  endfunction

  always @(posedge clk_i) begin
    cycle++;
    if (!rst_n) begin
      {frames, at, sum, hung} = '0;
      for (int k = 0; k < HEADS; k++) {frame[k], element[k]} = '0;
      {pixel_tready_i, head_tvalid_i} <= '0;
    end else begin
      for (int lane = 0; lane < LANES && pixel_tvalid_o && pixel_tready_i; lane++) begin
        if (at == 0 && pixel_tdata_o[lane] == POISON) hung = 1;
        sum += pixel_tdata_o[lane] * (2 * at + 1);
        sums[frames%16][at] = sum;
        at++;
        if (at == PIXELS) begin
          arrival[frames%16] = cycle;
          frames++;
          {at, sum} = '0;
        end
      end
      pixel_tready_i <= !hung && moves();

      for (int k = 0; k < HEADS; k++) begin
        if (!head_tvalid_i[k] || head_tready_o[k]) begin
          head_tvalid_i[k] <= 1'b0;
          if (frame[k] != frames && cycle - arrival[frame[k]%16] >= k * skew && moves()) begin
            automatic int unsigned part = sums[frame[k]%16][PIXELS-1-element[k]%PIXELS];
            head_tdata_i[16*k+:16] <= ((part + element[k] + k) * 32'h9E3779B1) >> 16;
            head_tvalid_i[k] <= 1'b1;
            element[k] = (element[k] + 1) % (CELLS[32*k+:32] * CHANNELS[32*k+:32]);
            if (element[k] == 0) frame[k]++;
          end
        end
      end
    end
  end

  irdc_handshake #(.WIDTH(LANES * BITS)) u_pixel (
      .clk_i, .rst_ni(rst_n),
      .data_i(pixel_tdata_o), .valid_i(pixel_tvalid_o), .ready_i(pixel_tready_i)
  );
endmodule

`default_nettype wire
