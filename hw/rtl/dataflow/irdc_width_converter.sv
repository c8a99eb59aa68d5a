// Changes the number of values in a beat, with FINN's width converter.
`default_nettype none

module irdc_width_converter #(
    parameter int unsigned BITS      = 1,  // of a value
    parameter int unsigned IN_LANES  = 2,  // values in an input beat
    parameter int unsigned OUT_LANES = 8   // values in an output beat
) (
    input  wire                       clk_i,
    input  wire                       rst_ni,
    input  wire  [IN_LANES*BITS-1:0]  in_tdata_i,
    input  wire                       in_tvalid_i,
    output logic                      in_tready_o,
    output logic [OUT_LANES*BITS-1:0] out_tdata_o,
    output logic                      out_tvalid_o,
    input  wire                       out_tready_i
);
  localparam int unsigned Wider = IN_LANES > OUT_LANES ? IN_LANES : OUT_LANES;

  // FINN's converter takes other ratios too, but loses cycles on them.
  if (Wider % IN_LANES != 0 || Wider % OUT_LANES != 0) begin : g_bad_ratio
    $error("one side's lanes must be a multiple of the other's");
  end

  vpc #(.W(BITS), .N(Wider), .PI(IN_LANES), .PO(OUT_LANES)) u_finn (
      .clk(clk_i), .rst(!rst_ni),
      .idat(in_tdata_i), .ivld(in_tvalid_i), .irdy(in_tready_o),
      .odat(out_tdata_o), .ovld(out_tvalid_o), .ordy(out_tready_i)
  );

`ifndef SYNTHESIS
  irdc_handshake #(.WIDTH(OUT_LANES * BITS)) u_handshake (
      .clk_i, .rst_ni, .data_i(out_tdata_o), .valid_i(out_tvalid_o), .ready_i(out_tready_i)
  );
`endif
endmodule

`default_nettype wire
