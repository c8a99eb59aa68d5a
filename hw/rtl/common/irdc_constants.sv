// The per-channel constants of each beat of a stream, two pipeline stages after the beat.
`default_nettype none

module irdc_constants #(
    parameter int unsigned WIDTH = 8,               // bits for one beat
    parameter int unsigned BEATS = 4,               // in a pixel
    parameter bit          BLOCK = 0,               // 1: block RAM, 0: LUTs
    parameter              FILE  = "constants.mem"  // one word a beat
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire              valid_i,    // a beat is offered
    input  wire              advance_i,  // the pipeline moves, and takes it
    output logic [WIDTH-1:0] word_o
);
  logic [(BEATS > 1 ? $clog2(BEATS) : 1)-1:0] beat;

  irdc_counter #(.COUNT(BEATS)) u_beat (
      .clk_i, .rst_ni, .step_i(valid_i && advance_i), .value_o(beat), .last_o()
  );
  irdc_rom #(.WIDTH(WIDTH), .DEPTH(BEATS), .BLOCK(BLOCK), .FILE(FILE), .LATENCY(2)) u_rom (
      .clk_i, .re_i(advance_i), .raddr_i(beat), .rdata_o(word_o)
  );
endmodule

`default_nettype wire
