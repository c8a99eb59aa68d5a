// Gives every word to each of OUTPUTS streams, which may take it in different cycles.
`default_nettype none

module irdc_fork #(
    parameter int unsigned WIDTH   = 8,  // bits in a word
    parameter int unsigned OUTPUTS = 2   // streams; output k is slice k of each port
) (
    input  wire                      clk_i,
    input  wire                      rst_ni,
    input  wire  [WIDTH-1:0]         in_tdata_i,
    input  wire                      in_tvalid_i,
    output logic                     in_tready_o,
    output logic [OUTPUTS*WIDTH-1:0] out_tdata_o,
    output logic [OUTPUTS-1:0]       out_tvalid_o,
    input  wire  [OUTPUTS-1:0]       out_tready_i
);
  logic [OUTPUTS-1:0] taken_q;

  assign out_tdata_o  = {OUTPUTS{in_tdata_i}};
  assign out_tvalid_o = {OUTPUTS{in_tvalid_i}} & ~taken_q;
  assign in_tready_o  = &(taken_q | out_tready_i);

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (in_tvalid_i && in_tready_o)) taken_q <= '0;
    else taken_q <= taken_q | (out_tvalid_o & out_tready_i);
  end

`ifndef SYNTHESIS
  for (genvar k = 0; k < OUTPUTS; k++) begin : g_rule
    irdc_handshake #(.WIDTH(WIDTH)) u_handshake (
        .clk_i, .rst_ni, .data_i(in_tdata_i), .valid_i(out_tvalid_o[k]), .ready_i(out_tready_i[k])
    );
  end
`endif
endmodule

`default_nettype wire
