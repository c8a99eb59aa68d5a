// sum_o = value_i * gain_i + addend_i on a DSP slice, two steps later. addend_i comes a step late.
//
// A value of more than 25 bits takes two slices, and a third step to add up their results.
// No width has a spare sign bit: Yosys loses one when it packs the sum into a slice.
`default_nettype none

module irdc_multiply_add #(
    parameter int unsigned VALUE_BITS  = 12,  // at most 42
    parameter int unsigned GAIN_BITS   = 12,  // at most 18
    parameter int unsigned ADDEND_BITS = 20,  // at most SUM_BITS
    parameter int unsigned SUM_BITS    = 25   // more than VALUE_BITS + GAIN_BITS
) (
    input  wire                           clk_i,
    input  wire                           step_i,
    input  wire  signed [VALUE_BITS-1:0]  value_i,
    input  wire  signed [GAIN_BITS-1:0]   gain_i,
    input  wire  signed [ADDEND_BITS-1:0] addend_i,
    output logic signed [SUM_BITS-1:0]    sum_o
);
  if (VALUE_BITS <= 25) begin : g_one
    (* use_dsp = "yes" *) logic signed [VALUE_BITS+GAIN_BITS-1:0] product_q;
    (* use_dsp = "yes" *) logic signed [SUM_BITS-1:0] sum_q;

    always_ff @(posedge clk_i) begin
      if (step_i) begin
        product_q <= value_i * gain_i;
        sum_q     <= SUM_BITS'(product_q) + SUM_BITS'(addend_i);
      end
    end
    assign sum_o = sum_q;

  end else begin : g_two
    // The value and the addend are each cut into their lowest bits, unsigned, and the rest.
    localparam int unsigned Low = 17;
    localparam int unsigned AddendBits = ADDEND_BITS > Low ? ADDEND_BITS : Low + 1;

    logic [AddendBits-1:0] addend;
    (* use_dsp = "yes" *) logic signed [Low+GAIN_BITS:0] low_product_q;
    (* use_dsp = "yes" *) logic signed [VALUE_BITS-Low+GAIN_BITS-1:0] high_product_q;
    (* use_dsp = "yes" *) logic signed [Low+GAIN_BITS+1:0] low_q;
    (* use_dsp = "yes" *) logic signed [SUM_BITS-Low-1:0] high_q;

    irdc_extend #(.IN_BITS(ADDEND_BITS), .OUT_BITS(AddendBits)) u_addend (.in_i(addend_i), .out_o(addend));

    wire signed [Low:0] low_value = {1'b0, value_i[Low-1:0]};
    wire signed [Low:0] low_addend = {1'b0, addend[Low-1:0]};
    wire signed [VALUE_BITS-Low-1:0] high_value = value_i[VALUE_BITS-1:Low];
    wire signed [AddendBits-Low-1:0] high_addend = addend[AddendBits-1:Low];
    wire signed [GAIN_BITS+1:0] carried = low_q[Low+:GAIN_BITS+2];

    always_ff @(posedge clk_i) begin
      if (step_i) begin
        low_product_q         <= low_value * gain_i;
        high_product_q        <= high_value * gain_i;
        low_q                 <= $bits(low_q)'(low_product_q) + $bits(low_q)'(low_addend);
        high_q                <= $bits(high_q)'(high_product_q) + $bits(high_q)'(high_addend);
        sum_o[Low-1:0]        <= low_q[Low-1:0];
        sum_o[SUM_BITS-1:Low] <= high_q + $bits(high_q)'(carried);
      end
    end
  end
endmodule

`default_nettype wire
