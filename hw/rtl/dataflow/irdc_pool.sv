// Pooling over windows that do not overlap: along each row, then down each column.
`default_nettype none

module irdc_pool #(
    parameter int unsigned RULE   = 0,  // irdc_combine's: maximum, greatest magnitude or sum
    parameter int unsigned HEIGHT = 4,  // of the input, in pixels
    parameter int unsigned WIDTH  = 4,  // likewise
    parameter int unsigned BEATS  = 4,  // in a pixel
    parameter int unsigned LANES  = 2,  // channels in a beat
    parameter int unsigned BITS   = 6,  // of an input value
    parameter bit          SIGNED = 0,  // whether values are two's complement
    parameter int unsigned SIZE_Y = 2,  // window height, and vertical stride
    parameter int unsigned SIZE_X = 2,  // window width, and horizontal stride
    parameter bit          CEIL   = 1,  // whether windows cut short by an edge give results
    parameter int unsigned OUT_BITS = BITS,  // of a result
    parameter bit          PIXEL_BLOCK = 0,  // 1: block RAM, 0: LUTs
    parameter bit          ROW_BLOCK   = 0   // likewise
) (
    input  wire                        clk_i,
    input  wire                        rst_ni,
    input  wire  [LANES-1:0][BITS-1:0] in_tdata_i,
    input  wire                        in_tvalid_i,
    output logic                       in_tready_o,
    output logic [LANES*OUT_BITS-1:0]  out_tdata_o,
    output logic                       out_tvalid_o,
    input  wire                        out_tready_i
);
  localparam int unsigned OutWidth = (WIDTH + (CEIL ? SIZE_X - 1 : 0)) / SIZE_X;

  logic [LANES-1:0][OUT_BITS-1:0] wide, row_tdata;
  logic row_tvalid, row_tready;

  irdc_extend #(.LANES(LANES), .IN_BITS(BITS), .SIGNED(SIGNED), .OUT_BITS(OUT_BITS)) u_wide (
      .in_i(in_tdata_i), .out_o(wide)
  );

  irdc_reduce #(
      .RULE(RULE), .LANES(LANES), .BITS(OUT_BITS), .SIGNED(SIGNED), .CEIL(CEIL),
      .STRIDE(BEATS), .LENGTH(WIDTH), .SIZE(SIZE_X), .HELD_BLOCK(PIXEL_BLOCK)
  ) u_along (
      .in_tdata_i(wide),
      .out_tdata_o(row_tdata), .out_tvalid_o(row_tvalid), .out_tready_i(row_tready), .*
  );

  irdc_reduce #(
      .RULE(RULE), .LANES(LANES), .BITS(OUT_BITS), .SIGNED(SIGNED), .CEIL(CEIL),
      .STRIDE(OutWidth * BEATS), .LENGTH(HEIGHT), .SIZE(SIZE_Y), .HELD_BLOCK(ROW_BLOCK)
  ) u_down (.in_tdata_i(row_tdata), .in_tvalid_i(row_tvalid), .in_tready_o(row_tready), .*);
endmodule

`default_nettype wire
