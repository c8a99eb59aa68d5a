// A buffer between two units, with FINN's FIFO. It holds at least DEPTH words.
`default_nettype none

module irdc_buffer #(
    parameter int unsigned WIDTH       = 8,   // bits in a word
    parameter int unsigned DEPTH       = 33,  // words; up to 33 make a shift register
    parameter bit          WORDS_BLOCK = 0    // 1: block RAM, 0: LUTs
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire  [WIDTH-1:0] in_tdata_i,
    input  wire              in_tvalid_i,
    output logic             in_tready_o,
    output logic [WIDTH-1:0] out_tdata_o,
    output logic             out_tvalid_o,
    input  wire              out_tready_i
);
  if (WORDS_BLOCK) begin : g_block
    fifo #(.DATA_WIDTH(WIDTH), .DEPTH(DEPTH), .RAM_STYLE("block")) u_finn (
        .clk(clk_i), .rst(!rst_ni), .count(), .maxcount(),
        .idat(in_tdata_i), .ivld(in_tvalid_i), .irdy(in_tready_o),
        .odat(out_tdata_o), .ovld(out_tvalid_o), .ordy(out_tready_i)
    );
  end else begin : g_lut
    fifo #(.DATA_WIDTH(WIDTH), .DEPTH(DEPTH), .RAM_STYLE("distributed")) u_finn (
        .clk(clk_i), .rst(!rst_ni), .count(), .maxcount(),
        .idat(in_tdata_i), .ivld(in_tvalid_i), .irdy(in_tready_o),
        .odat(out_tdata_o), .ovld(out_tvalid_o), .ordy(out_tready_i)
    );
  end

`ifndef SYNTHESIS
  irdc_handshake #(.WIDTH(WIDTH)) u_handshake (
      .clk_i, .rst_ni, .data_i(out_tdata_o), .valid_i(out_tvalid_o), .ready_i(out_tready_i)
  );
`endif
endmodule

`default_nettype wire
