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
  (* ram_style = "distributed" *) logic [WIDTH-1:0] mem[8*COUNT];

  wire [IW+2:0] place = (IW + 3)'({store_i.slot, store_i.field[2:0]} >> (3 - IW));
  wire ours = store_i.enable && store_i.field >> IW == FIELD >> IW;

  always_ff @(posedge clk_i) if (ours) mem[place] <= store_i.data[LSB+:WIDTH];

  assign value_o = mem[slot_i];
endmodule

`default_nettype wire
