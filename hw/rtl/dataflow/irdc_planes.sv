// Bit planes: each pixel becomes BITS pixels of single bits, the lowest bit first.
//
// The bits are those of x less the least x, so a signed value's top bit is inverted.
`default_nettype none

module irdc_planes #(
    parameter int unsigned LANES       = 4,  // channels in a beat
    parameter int unsigned BEATS       = 3,  // in a pixel
    parameter int unsigned BITS        = 2,  // of x
    parameter bit          SIGNED      = 0,  // whether x is two's complement
    parameter bit          BANKS_BLOCK = 0   // 1: block RAM, 0: LUTs
) (
    input  wire                   clk_i,
    input  wire                   rst_ni,
    input  wire  [LANES*BITS-1:0] in_tdata_i,
    input  wire                   in_tvalid_i,
    output logic                  in_tready_o,
    output logic [LANES-1:0]      out_tdata_o,
    output logic                  out_tvalid_o,
    input  wire                   out_tready_i
);
  logic [LANES-1:0][BITS-1:0] x;
  logic [(BITS > 1 ? $clog2(BITS) : 1)-1:0] plane;
  logic last_beat, top;

  wire sent = out_tvalid_o && out_tready_i;

  irdc_expand #(
      .WIDTH(LANES * BITS), .PIXELS(1), .IN_BEATS(BEATS), .OUT_BEATS(BEATS),
      .DOWN(1), .ACROSS(BITS), .BANKS_BLOCK(BANKS_BLOCK)
  ) u_repeat (.out_tdata_o(x), .*);

  irdc_counter #(.COUNT(BEATS)) u_beat (.clk_i, .rst_ni, .step_i(sent), .value_o(), .last_o(last_beat));
  irdc_counter #(.COUNT(BITS)) u_plane (
      .clk_i, .rst_ni, .step_i(sent && last_beat), .value_o(plane), .last_o(top)
  );

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    assign out_tdata_o[i] = x[i][plane] ^ (SIGNED && top);
  end

`ifndef SYNTHESIS
  irdc_handshake #(.WIDTH(LANES)) u_handshake (
      .clk_i, .rst_ni, .data_i(out_tdata_o), .valid_i(out_tvalid_o), .ready_i(out_tready_i)
  );
`endif
endmodule

`default_nettype wire
