// Eight bytes for each channel of a block, which pass by one a cycle, lowest first.
//
// Nine cycles after a block's first token, recent_o[c][71:8] is the whole word. The registers of
// the DSP slices take their fields from it then, or a cycle sooner or later, and hold them.
// The memory is loaded at the address {place, INDEX, byte}.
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
    output logic [71:0] recent_o[Block]
);
  logic [Block-1:0][7:0] bytes;

  irdc_ram #(.WIDTH(Lanes), .DEPTH(2 * RunBlocks * Beats), .BLOCK(1), .LATENCY(2)) u_bytes (
      .clk_i, .we_i(fill_i.targets[CONSTANTS] && fill_i.word[4:3] == INDEX),
      .waddr_i({fill_i.word[10:5], fill_i.word[2:0]}), .wdata_i(fill_i.data),
      .re_i(1'b1), .raddr_i({6'(first_i + 6'(token_i.block)), token_i.row}), .rdata_o(bytes)
  );

  for (genvar c = 0; c < Block; c++) begin : g_channel
    logic [63:0] earlier_q;
    always_ff @(posedge clk_i) earlier_q <= recent_o[c][71:8];
    assign recent_o[c] = {bytes[c], earlier_q};
  end
endmodule

`default_nettype wire
