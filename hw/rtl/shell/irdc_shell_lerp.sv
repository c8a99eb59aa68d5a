// mix = (near*(256 - fraction) + far*fraction + 128) >> 8 on each byte, four cycles later.
//
// Two bytes share a DSP slice, with all its registers. They sit 16 bits apart, and each total is
// from 0 to 65535, so whatever the lower difference borrows from the upper is paid back in the sum.
`default_nettype none

module irdc_shell_lerp #(
    parameter int unsigned BYTES = 3  // bytes blended side by side
) (
    input  wire                   clk_i,
    input  wire  [BYTES-1:0][7:0] near_i,
    input  wire  [BYTES-1:0][7:0] far_i,
    input  wire  [7:0]            fraction_i,
    output logic [BYTES-1:0][7:0] mix_o
);
  localparam int unsigned PAIRS = (BYTES + 1) / 2;

  wire [PAIRS-1:0][1:0][7:0] near = (16 * PAIRS)'(near_i), far = (16 * PAIRS)'(far_i);

  // What lies between the two bytes cancels in the difference. If it were a constant, Yosys would
  // leave the input registers outside the slice.
  wire [7:0] gap = fraction_i;

  for (genvar pair = 0; pair < PAIRS; pair++) begin : g_pair
    logic [23:0] near_q, far_q;
    logic [7:0] fraction_q, weight_q;
    logic signed [24:0] difference_q;
    logic [1:0][7:0] waiting_q;
    (* use_dsp = "yes" *) logic signed [31:0] product_q;
    logic signed [31:0] base_q;
    /* verilator lint_off UNUSEDSIGNAL */
    (* use_dsp = "yes" *) logic [31:0] total_q;
    /* verilator lint_on UNUSEDSIGNAL */

    always_ff @(posedge clk_i) begin
      near_q     <= {near[pair][1], gap, near[pair][0]};
      far_q      <= {far[pair][1], gap, far[pair][0]};
      fraction_q <= fraction_i;

      difference_q <= {1'b0, far_q} - {1'b0, near_q};
      weight_q     <= fraction_q;

      product_q <= difference_q * $signed({1'b0, weight_q});
      base_q    <= {waiting_q[1], 8'd128, waiting_q[0], 8'd128};

      total_q <= product_q + base_q;
    end

    // Kept, because Yosys would make a shift register, which is too slow for the slice.
    (* keep *) always_ff @(posedge clk_i) waiting_q <= {near_q[23:16], near_q[7:0]};

    for (genvar half = 0; half < 2 && 2 * pair + half < BYTES; half++) begin : g_half
      assign mix_o[2*pair+half] = total_q[16*half+8+:8];
    end
  end
endmodule

`default_nettype wire
