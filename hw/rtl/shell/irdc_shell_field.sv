// One field of all eight slots, in LUT RAM beside the logic that reads it.
`default_nettype none

module irdc_shell_field
  import irdc_shell_pkg::*;
#(
    parameter logic [4:0]  FIELD = SOURCE,  // which word of a slot
    parameter int unsigned WIDTH = 32,      // bits kept
    parameter int unsigned LSB   = 0,       // the lowest of them
    parameter int unsigned COUNT = 1,       // words from FIELD on, if it is a table: 1 or 8
    localparam int unsigned IW = $clog2(COUNT)
) (
    input  wire              clk_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire  store_t     store_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire  [IW+2:0]    slot_i,  // followed by the place in the table
    output logic [WIDTH-1:0] value_o
);
  wire [IW+2:0] place = (IW + 3)'({store_i.slot, store_i.field[2:0]} >> (3 - IW));
  wire ours = store_i.enable && store_i.field >> IW == FIELD >> IW;

  irdc_ram #(.WIDTH(WIDTH), .DEPTH(8 * COUNT), .LATENCY(0)) u_ram (
      .clk_i, .we_i(ours), .waddr_i(place), .wdata_i(store_i.data[LSB+:WIDTH]),
      .re_i(1'b1), .raddr_i(slot_i), .rdata_o(value_o)
  );
endmodule

`default_nettype wire
