// Flow control for a datapath of STAGES registers that all move when advance_o is high.
//
// The datapath's last stage feeds result_i. advance_o comes from a flip-flop, and is also the
// datapath's ready signal, so back-pressure never ripples from one layer into the next.
`default_nettype none

module irdc_pipeline #(
    parameter int unsigned WIDTH  = 8,  // bits in a result
    parameter int unsigned STAGES = 1   // registers between valid_i and result_i
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire              valid_i,
    output logic             advance_o,
    input  wire  [WIDTH-1:0] result_i,
    output logic [WIDTH-1:0] out_tdata_o,
    output logic             out_tvalid_o,
    input  wire              out_tready_i
);
  logic result_valid;

  irdc_delay #(.STEPS(STAGES)) u_valid (
      .clk_i, .rst_ni, .step_i(advance_o), .in_i(valid_i), .out_o(result_valid)
  );
  irdc_skid #(.WIDTH(WIDTH)) u_skid (
      .in_tdata_i(result_i), .in_tvalid_i(result_valid), .in_tready_o(advance_o), .*
  );
endmodule

`default_nettype wire
