// A long delay in RAM: out_o is in_i as it was STEPS steps ago, and comes from a flip-flop.
`default_nettype none

module irdc_line #(
    parameter int unsigned WIDTH = 8,   // bits in a word
    parameter int unsigned STEPS = 32,  // delay; 0 is a wire
    parameter bit          BLOCK = 0    // 1: block RAM, 0: LUTs
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire              step_i,
    input  wire  [WIDTH-1:0] in_i,
    output logic [WIDTH-1:0] out_o
);
  if (STEPS <= 4) begin : g_registers
    wire unused = rst_ni;
    irdc_delay #(.WIDTH(WIDTH), .STEPS(STEPS)) u_delay (.rst_ni(1'b1), .*);
  end else begin : g_ram
    // The write address trails the read address by a step, so the two never meet.
    localparam int unsigned Depth = STEPS - 1;

    logic [$clog2(Depth)-1:0] raddr, waddr_q;

    irdc_counter #(.COUNT(Depth)) u_read (.clk_i, .rst_ni, .step_i, .value_o(raddr), .last_o());
    irdc_ram #(.WIDTH(WIDTH), .DEPTH(Depth), .BLOCK(BLOCK), .LATENCY(2)) u_ram (
        .clk_i,
        .we_i(step_i), .waddr_i(waddr_q), .wdata_i(in_i),
        .re_i(step_i), .raddr_i(raddr), .rdata_o(out_o)
    );

    always_ff @(posedge clk_i) begin
      if (!rst_ni) waddr_q <= $bits(waddr_q)'(Depth - 1);
      else if (step_i) waddr_q <= raddr;
    end
  end
endmodule

`default_nettype wire
