// Any function of one value: y = table[x], addressed by the bits of x. Each lane has a table.
`default_nettype none

module irdc_lookup #(
    parameter int unsigned LANES       = 2,  // channels in a beat
    parameter int unsigned IN_BITS     = 6,  // of x
    parameter int unsigned OUT_BITS    = 4,  // of y
    parameter bit          TABLE_BLOCK = 0,  // 1: block RAM, 0: LUTs
    parameter              TABLE_FILE  = "table.mem"  // contents
) (
    input  wire                           clk_i,
    input  wire                           rst_ni,
    input  wire  [LANES-1:0][IN_BITS-1:0] in_tdata_i,
    input  wire                           in_tvalid_i,
    output logic                          in_tready_o,
    output logic [LANES*OUT_BITS-1:0]     out_tdata_o,
    output logic                          out_tvalid_o,
    input  wire                           out_tready_i
);
  logic [LANES-1:0][OUT_BITS-1:0] y;

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    irdc_rom #(.WIDTH(OUT_BITS), .DEPTH(2 ** IN_BITS), .BLOCK(TABLE_BLOCK), .FILE(TABLE_FILE), .LATENCY(2)) u_table (
        .clk_i, .re_i(in_tready_o), .raddr_i(in_tdata_i[i]), .rdata_o(y[i])
    );
  end

  irdc_pipeline #(.WIDTH(LANES * OUT_BITS), .STAGES(2)) u_pipeline (
      .valid_i(in_tvalid_i), .advance_o(in_tready_o), .result_i(y), .*
  );
endmodule

`default_nettype wire
