// Cuts each request into bursts, at every multiple of 16 words.
`default_nettype none

module irdc_memory_bursts
  import irdc_memory_pkg::*;
(
    input  wire            clk_i,
    input  wire            rst_ni,
    input  wire  request_t request_i,
    input  wire            request_valid_i,
    output logic           request_ready_o,
    output burst_t         burst_o,
    output logic           burst_valid_o,
    input  wire            burst_ready_i
);
  logic [19:0] left_q;  // words from burst_o's first on, less one

  wire [3:0] block_left = ~burst_o.address.word[3:0];
  wire finishes = left_q <= 20'(block_left);

  always_ff @(posedge clk_i) begin
    if (request_ready_o) begin
      request_ready_o <= !request_valid_i;
      burst_o.address <= request_i.address;
      left_q          <= request_i.words - 1'b1;
    end else if (!burst_valid_o) begin
      burst_valid_o <= 1'b1;
      burst_o.len   <= finishes ? left_q[3:0] : block_left;
      burst_o.last  <= finishes;
    end else if (burst_ready_i) begin
      request_ready_o      <= burst_o.last;
      burst_valid_o        <= 1'b0;
      burst_o.address.word <= {burst_o.address.word[25:4] + 1'b1, 4'd0};
      left_q               <= left_q + {16'hFFFF, ~burst_o.len};
    end
    if (!rst_ni) {request_ready_o, burst_valid_o} <= 2'b10;
  end
endmodule

`default_nettype wire
