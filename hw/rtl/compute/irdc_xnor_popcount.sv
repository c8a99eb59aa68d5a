// count_o[p] is the number of lanes in which activations_i agrees with the weights of PE p.
//
// The lanes come in SLICES slices, each a cycle after the one below it. tag_i comes with the
// lowest slice's activations, and each slice's weights come one cycle after its activations.
//
// Lanes i, T + i and 2T + i of a slice (T = a third of its lanes) go through a full adder. Its carry
// is one LUT. Its sum is the XNOR of the activations' parity, which all PEs share, and the weights'
// parity, which is stored in place of the third weight. So the sums cost nothing, and are a third as
// many new lanes. Those go through ordinary full adders, and a compressor tree adds up what is left.
`default_nettype none

module irdc_xnor_popcount #(
    parameter int unsigned SIMD     = 32,  // lanes of a PE
    parameter int unsigned PE       = 2,   // processing elements
    parameter int unsigned TAG_BITS = 1,   // side signals, cleared by reset
    parameter int unsigned SLICES   = 1,   // divides SIMD
    localparam int unsigned Bits = $clog2(SIMD + 1)
) (
    input  wire                     clk_i,
    input  wire                     rst_ni,
    input  wire  [SIMD-1:0]         activations_i,
    input  wire  [SIMD-1:0][PE-1:0] weights_i,
    input  wire  [TAG_BITS-1:0]     tag_i,
    output logic [PE-1:0][Bits-1:0] count_o,
    output logic [TAG_BITS-1:0]     tag_o
);
  if (SIMD % SLICES != 0) begin : g_bad_slices
    $error("SLICES must divide SIMD");
  end

  localparam int unsigned Lanes = SIMD / SLICES;
  localparam int unsigned T = Lanes / 3;         // triples of the first rank
  localparam int unsigned Rest = Lanes - 2 * T;  // their sums, and the lanes left over
  localparam int unsigned U = Rest / 3;          // triples of the second rank
  localparam int unsigned Ones = Rest - 2 * U;
  localparam int unsigned Twos = T + U;

  logic [SLICES-1:0][Ones+Twos-1:0][PE-1:0] heaps;
  logic [TAG_BITS-1:0] tag_q;

  for (genvar k = 0; k < SLICES; k++) begin : g_slice
    wire [Lanes-1:0] x = activations_i[k*Lanes+:Lanes];
    wire [Lanes-1:0][PE-1:0] w = weights_i[k*Lanes+:Lanes];

    logic [Rest-1:0] rest_d, rest_q;
    logic [Rest-1:0][PE-1:0] rest;  // each of rest_q, once for every PE

    if (T > 0) begin : g_first
      logic [3*T-1:0] x_q;
      logic [3*T-1:0][PE-1:0] spread;

      always_ff @(posedge clk_i) x_q <= x[3*T-1:0];
      always_comb for (int i = 0; i < 3 * T; i++) spread[i] = {PE{x_q[i]}};

      irdc_xnor_adders #(.N(T * PE), .PARITY(1)) u_adders (
          .a_i(spread), .w_i(w[0+:3*T]), .sum_o(), .carry_o(heaps[k][Ones+:T])
      );
      assign rest_d = x[2*T+:Rest] ^ Rest'(x[0+:T] ^ x[T+:T]);
    end else begin : g_no_first
      assign rest_d = x;
    end

    always_ff @(posedge clk_i) rest_q <= rest_d;
    always_comb for (int i = 0; i < Rest; i++) rest[i] = {PE{rest_q[i]}};

    if (U > 0) begin : g_second
      irdc_xnor_adders #(.N(U * PE), .PARITY(0)) u_adders (
          .a_i(rest[0+:3*U]), .w_i(w[2*T+:3*U]),
          .sum_o(heaps[k][0+:U]), .carry_o(heaps[k][Ones+T+:U])
      );
    end
    for (genvar i = 3 * U; i < Rest; i++) begin : g_single
      assign heaps[k][i-2*U] = rest[i] ~^ w[2*T+i];
    end
  end

  always_ff @(posedge clk_i) tag_q <= rst_ni ? tag_i : '0;

  irdc_compressor #(
      .PE(PE), .BITS(Bits), .HEIGHTS((16 * Bits)'({16'(Twos), 16'(Ones)})),
      .TOTAL(SLICES * (Ones + Twos)), .TAG_BITS(TAG_BITS), .JOINS(SLICES - 1)
  ) u_compressor (.clk_i, .rst_ni, .heap_i(heaps), .tag_i(tag_q), .sum_o(count_o), .tag_o);
endmodule

`default_nettype wire
