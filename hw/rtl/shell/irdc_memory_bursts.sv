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
  wire [4:0] lead = 5'(request_i.address.word[3:0]) + 5'd15;

  logic [2:0] buffer_q;

  always_ff @(posedge clk_i) if (request_ready_o) buffer_q <= request_i.address.buffer;

  assign burst_o.address.buffer = buffer_q;

  irdc_shell_bursts #(.AW(26), .RW(21)) u_bursts (
      .clk_i, .rst_ni,
      .first_i(request_i.address.word), .reach_i(21'(request_i.words) + 21'(lead)),
      .run_valid_i(request_valid_i), .run_ready_o(request_ready_o), .room_i(1'b1),
      .word_o(burst_o.address.word), .len_o(burst_o.len), .last_o(burst_o.last),
      .valid_o(burst_valid_o), .ready_i(burst_ready_i)
  );
endmodule

`default_nettype wire
