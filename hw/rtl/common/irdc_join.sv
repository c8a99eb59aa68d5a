// The handshake that takes one word from each of INPUTS streams in the same cycle.
`default_nettype none

module irdc_join #(
    parameter int unsigned INPUTS = 2  // streams
) (
    input  wire  [INPUTS-1:0] in_tvalid_i,
    output logic [INPUTS-1:0] in_tready_o,
    output logic              out_tvalid_o,
    input  wire               out_tready_i
);
  assign out_tvalid_o = &in_tvalid_i;
  assign in_tready_o  = {INPUTS{out_tvalid_o && out_tready_i}};
endmodule

`default_nettype wire
