// Register slice: every output comes from a flip-flop, and a word passes every cycle.
`default_nettype none

module irdc_skid #(
    parameter int unsigned WIDTH = 8  // bits in a word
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
  logic [WIDTH-1:0] spare_q;  // the word that arrived as the output stalled

  wire advance = !out_tvalid_o || out_tready_i;

  always_ff @(posedge clk_i) begin
    if (in_tready_o) spare_q <= in_tdata_i;
    if (advance) out_tdata_o <= in_tready_o ? in_tdata_i : spare_q;
    if (!rst_ni) begin
      in_tready_o  <= 1'b1;
      out_tvalid_o <= 1'b0;
    end else begin
      in_tready_o <= advance || (in_tready_o && !in_tvalid_i);
      if (advance) out_tvalid_o <= in_tvalid_i || !in_tready_o;
    end
  end

`ifndef SYNTHESIS
  irdc_handshake #(.WIDTH(WIDTH)) u_handshake (
      .clk_i, .rst_ni, .data_i(out_tdata_o), .valid_i(out_tvalid_o), .ready_i(out_tready_i)
  );
`endif
endmodule

`default_nettype wire
