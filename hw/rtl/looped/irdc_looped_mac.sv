// One DSP slice: sum_o += a_i * b_i, three cycles later. With clear_i, that product starts the sum.
//
// a_i may pack two weights, as low + 65536 * high, if b_i is an unsigned byte. The low products
// then overflow into the high ones, and spill_o counts how often from -1, a cycle behind sum_o:
//
//   sum of low products = 65536 * (spill_o + 1) + (sum_o[15:0], signed)
`default_nettype none

module irdc_looped_mac
  import irdc_looped_pkg::*;
(
    input  wire                         clk_i,
    input  wire  signed [24:0]          a_i,
    input  wire  signed [8:0]           b_i,
    input  wire                         clear_i,
    output logic signed [SpillBits+31:0] sum_o,
    output logic [SpillBits-1:0]        spill_o
);
  logic signed [24:0] a_q;
  logic signed [8:0] b_q;
  (* use_dsp = "yes" *) logic signed [33:0] product_q;
  logic [2:0] clear_q;
  (* keep = "true", shreg_extract = "no" *) logic [1:0] falling_q;
  logic sign_q;

  wire signed [SpillBits+31:0] kept = clear_q[1] ? '0 : sum_o;
  // A low product is less than 32768, so only a change of sign against its own is an overflow.
  wire overflow = sum_o[15] != sign_q && sign_q == falling_q[1];
  wire [SpillBits-1:0] change = {{SpillBits - 1{falling_q[1]}}, 1'b1};

  always_ff @(posedge clk_i) begin
    {a_q, b_q} <= {a_i, b_i};
    product_q  <= a_q * b_q;
    sum_o      <= kept + (SpillBits + 32)'(product_q);
    clear_q    <= {clear_q[1:0], clear_i};
    falling_q  <= {falling_q[0], a_q[15]};
    sign_q     <= sum_o[15];
    if (clear_q[2]) spill_o <= '1;
    else if (overflow) spill_o <= spill_o + change;
  end
endmodule

`default_nettype wire
