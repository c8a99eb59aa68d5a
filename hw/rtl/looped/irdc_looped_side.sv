// The side operand: a shortcut, which a run reads from the map memory with its last step.
// All rows arrive at once, and leave a row at a time, DELAY cycles after their tokens.
//
// The high bytes of a wide operand come from another step, eight cycles sooner.
`default_nettype none

module irdc_looped_side
  import irdc_looped_pkg::*;
#(
    parameter int unsigned ROWS  = 8,  // pixels at once
    parameter int unsigned DELAY = 8   // from 6 to 28
) (
    input  wire                    clk_i,
    input  wire                    rst_ni,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire run_t              run_i,
    input  wire step_t             step_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire  [Lanes-1:0]       pixels_i[ROWS],  // four cycles after step_i
    output logic [Block-1:0][15:0] side_o
);
  logic [Lanes-1:0] rows_q[ROWS];
  logic [Block-1:0][7:0] beat_q, low, earlier, high_q;
  logic [4:0] write_q, read_q, wait_q;
  logic [2:0] row_q;
  logic [ROWS:0] arrives;
  logic coming;

  irdc_delay #(.STEPS(3)) u_coming (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(step_i.side), .out_o(coming)
  );
  irdc_copies #(.COPIES(ROWS + 1)) u_arrives (.clk_i, .in_i(coming), .out_o(arrives));

  always_ff @(posedge clk_i) begin
    for (int r = 0; r < ROWS; r++) if (arrives[r]) rows_q[r] <= pixels_i[r];
    row_q   <= arrives[ROWS] ? '0 : row_q + 1'b1;
    beat_q  <= rows_q[32'(row_q)%ROWS];
    // A beat is written six cycles after its step, and read two after its address is worked out.
    wait_q  <= 5'(DELAY - 6) + 5'(lag(run_i.kind));
    write_q <= rst_ni ? write_q + 1'b1 : '0;
    read_q  <= write_q - wait_q;
    high_q  <= run_i.wide_side ? earlier : '0;
  end

  irdc_ram #(.WIDTH(Lanes), .DEPTH(32)) u_low (
      .clk_i, .we_i(1'b1), .waddr_i(write_q), .wdata_i(beat_q),
      .re_i(1'b1), .raddr_i(read_q), .rdata_o(low)
  );
  irdc_ram #(.WIDTH(Lanes), .DEPTH(Beats), .LATENCY(0)) u_high (
      .clk_i, .we_i(1'b1), .waddr_i(write_q[2:0]), .wdata_i(low),
      .re_i(1'b1), .raddr_i(write_q[2:0] + 1'b1), .rdata_o(earlier)
  );

  for (genvar c = 0; c < Block; c++) begin : g_channel
    assign side_o[c] = {high_q[c], low[c]};
  end
endmodule

`default_nettype wire
