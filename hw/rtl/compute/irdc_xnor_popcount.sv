// count_o[p] is the number of lanes in which activations_i agrees with the weights of PE p.
//
// Lanes i, T + i and 2T + i (T = SIMD / 3) go through a full adder. Its carry is one LUT. Its sum
// is the XNOR of the activations' parity, which all PEs share, and the weights' parity, which is
// stored in place of the third weight. So the sums cost nothing, and are a third as many new
// lanes. Those go through ordinary full adders, and a compressor tree adds up what is left.
//
// weights_i arrives one cycle after activations_i and tag_i.
`default_nettype none

module irdc_xnor_popcount #(
    parameter int unsigned SIMD     = 32,  // lanes of a PE
    parameter int unsigned PE       = 2,   // processing elements
    parameter int unsigned TAG_BITS = 1,   // side signals, cleared by reset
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
  localparam int unsigned T = SIMD / 3;         // triples of the first rank
  localparam int unsigned Rest = SIMD - 2 * T;  // their sums, and the lanes left over
  localparam int unsigned U = Rest / 3;         // triples of the second rank
  localparam int unsigned Ones = Rest - 2 * U;
  localparam int unsigned Twos = T + U;

  logic [Rest-1:0] rest_d, rest_q;
  logic [Rest-1:0][PE-1:0] rest;  // each of rest_q, once for every PE
  logic [Ones+Twos-1:0][PE-1:0] heap;
  logic [TAG_BITS-1:0] tag_q;

  if (T > 0) begin : g_first
    logic [3*T-1:0] activations_q;
    logic [3*T-1:0][PE-1:0] activations;

    always_ff @(posedge clk_i) activations_q <= activations_i[3*T-1:0];
    always_comb for (int i = 0; i < 3 * T; i++) activations[i] = {PE{activations_q[i]}};

    irdc_xnor_adders #(.N(T * PE), .PARITY(1)) u_adders (
        .a_i(activations), .w_i(weights_i[0+:3*T]), .sum_o(), .carry_o(heap[Ones+:T])
    );
    assign rest_d = activations_i[2*T+:Rest] ^ Rest'(activations_i[0+:T] ^ activations_i[T+:T]);
  end else begin : g_no_first
    assign rest_d = activations_i;
  end

  always_comb for (int i = 0; i < Rest; i++) rest[i] = {PE{rest_q[i]}};

  if (U > 0) begin : g_second
    irdc_xnor_adders #(.N(U * PE), .PARITY(0)) u_adders (
        .a_i(rest[0+:3*U]), .w_i(weights_i[2*T+:3*U]),
        .sum_o(heap[0+:U]), .carry_o(heap[Ones+T+:U])
    );
  end
  for (genvar i = 3 * U; i < Rest; i++) begin : g_single
    assign heap[i-2*U] = rest[i] ~^ weights_i[2*T+i];
  end

  always_ff @(posedge clk_i) begin
    rest_q <= rest_d;
    tag_q  <= rst_ni ? tag_i : '0;
  end

  irdc_compressor #(
      .PE(PE), .BITS(Bits), .HEIGHTS((16 * Bits)'({16'(Twos), 16'(Ones)})), .TOTAL(Ones + Twos),
      .TAG_BITS(TAG_BITS)
  ) u_compressor (.clk_i, .rst_ni, .heap_i(heap), .tag_i(tag_q), .sum_o(count_o), .tag_o);
endmodule

`default_nettype wire
