// The registers after a memory that make its latency up to LATENCY.
`default_nettype none

module irdc_read_registers #(
    parameter int unsigned WIDTH   = 8,  // bits in a word
    parameter bit          BLOCK   = 0,  // 1: block RAM, which has a register of its own
    parameter int unsigned LATENCY = 1   // at most 2
) (
    input  wire              clk_i,
    input  wire              step_i,
    input  wire  [WIDTH-1:0] in_i,
    output logic [WIDTH-1:0] out_o
);
  if (LATENCY > 2 || (BLOCK && LATENCY == 0)) begin : g_bad_latency
    $error("LATENCY must be 1 or 2, or in LUTs 0");
  end

  if (BLOCK && LATENCY == 2) begin : g_block
    // Vivado moves this into the RAM. Yosys cannot, and must not move it into a DSP slice instead.
`ifdef __slang__
    (* keep *)
`endif
    logic [WIDTH-1:0] word_q;
    always_ff @(posedge clk_i) if (step_i) word_q <= in_i;
    assign out_o = word_q;
  end else begin : g_other
    irdc_delay #(.WIDTH(WIDTH), .STEPS(BLOCK ? 0 : LATENCY)) u_word (.rst_ni(1'b1), .*);
  end
endmodule

`default_nettype wire
