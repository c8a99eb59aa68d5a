// Packs scaled pictures into words for the PICTURE buffer: four bytes a pixel, of which the last is
// zero. Each row starts a new word, and its last word is filled up with its last pixel.
`default_nettype none

module irdc_shell_packer
  import irdc_shell_pkg::*;
  import irdc_memory_pkg::*;
(
    input  wire                      clk_i,
    input  wire                      rst_ni,
    input  wire  [23:0]              pixel_tdata_i,
    input  wire  [1:0]               pixel_ends_i,  // it is the last of its picture, of its row
    input  wire                      pixel_tvalid_i,
    output logic                     pixel_tready_o,
    output slot_t                    slot_o,
    output burst_t                   burst_o,       // a picture is one request
    output logic                     burst_valid_o,
    input  wire                      burst_ready_i,
    output logic [3:0][31:0]         wdata_o,       // as irdc_memory_writer takes them
    output logic [3:0]               wlanes_o,
    output logic                     wvalid_o,
    input  wire                      wready_i
);
  logic [1:0] at_q;
  logic [21:0] block_q;
  logic [3:0] words_q, len_q;  // of the burst being filled; of the one on offer, less one
  logic last_q;

  wire take = pixel_tvalid_i && pixel_tready_o;
  wire ends_word = &at_q || pixel_ends_i[0];
  wire ends_burst = ends_word && (&words_q || pixel_ends_i[1]);

  assign pixel_tready_o = wready_i && !(ends_burst && burst_valid_o);
  assign {wdata_o, wlanes_o, wvalid_o} = {{4{8'd0, pixel_tdata_i}}, 4'hF << at_q, take && ends_word};
  assign burst_o = '{address: '{buffer: PICTURE, word: {block_q, 4'd0}}, len: len_q, last: last_q};

  always_ff @(posedge clk_i) begin
    if (burst_ready_i) begin
      burst_valid_o <= 1'b0;
      block_q       <= last_q ? '0 : block_q + 1'b1;
      if (last_q) slot_o <= slot_o + 1'b1;
    end
    if (take) begin
      at_q <= ends_word ? '0 : at_q + 1'b1;
      if (ends_word) words_q <= ends_burst ? 4'd0 : words_q + 1'b1;
      if (ends_burst) {burst_valid_o, len_q, last_q} <= {1'b1, words_q, pixel_ends_i[1]};
    end
    if (!rst_ni) {at_q, words_q, block_q, slot_o, burst_valid_o} <= '0;
  end
endmodule

`default_nettype wire
