// Gives each lane another width. The sign is copied bit by bit, since Vivado has been reported to
// lose it in a size cast.
`default_nettype none

module irdc_extend #(
    parameter int unsigned LANES    = 1,  // values
    parameter int unsigned IN_BITS  = 4,  // of each
    parameter bit          SIGNED   = 1,  // whether they are two's complement
    parameter int unsigned OUT_BITS = 8   // if fewer, the top bits are dropped
) (
    input  wire  [LANES-1:0][IN_BITS-1:0]  in_i,
    output logic [LANES-1:0][OUT_BITS-1:0] out_o
);
  for (genvar i = 0; i < LANES; i++) begin : g_lane
    assign out_o[i] = OUT_BITS'({{OUT_BITS{SIGNED && in_i[i][IN_BITS-1]}}, in_i[i]});
  end
endmodule

`default_nettype wire
