// 64 bits for each channel of a block, which hold for a token's beats from ten cycles after it.
//
// A block lasts eight beats, so the memory is only a byte a channel wide. It is loaded at the
// address {place, INDEX, byte}, lowest byte first.
`default_nettype none

module irdc_looped_constants
  import irdc_looped_pkg::*;
#(
    parameter logic [1:0] INDEX = 0  // among the engine's four
) (
    input  wire         clk_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire fill_t  fill_i,
    input  wire token_t token_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire  [5:0]  first_i,  // the place of the run's first block
    output logic [63:0] words_o[Block]
);
  logic [Block-1:0][7:0] bytes;
  logic [1:0] complete_q;

  irdc_ram #(.WIDTH(Lanes), .DEPTH(2 * RunBlocks * Beats), .BLOCK(1)) u_bytes (
      .clk_i, .we_i(fill_i.targets[CONSTANTS] && fill_i.word[4:3] == INDEX),
      .waddr_i({fill_i.word[10:5], fill_i.word[2:0]}), .wdata_i(fill_i.data),
      .re_i(1'b1), .raddr_i({6'(first_i + 6'(token_i.block)), token_i.row}), .rdata_o(bytes)
  );

  always_ff @(posedge clk_i) complete_q <= {complete_q[0], token_i.valid && &token_i.row};

  for (genvar c = 0; c < Block; c++) begin : g_channel
    logic [63:0] next_q;
    always_ff @(posedge clk_i) begin
      next_q <= {bytes[c], next_q[63:8]};
      if (complete_q[1]) words_o[c] <= next_q;
    end
  end
endmodule

`default_nettype wire
