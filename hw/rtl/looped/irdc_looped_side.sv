// The side operand: a shortcut, which a run reads from the map memory with its last one or two
// steps. All rows arrive at once, and leave a row at a time, DELAY cycles after their tokens.
//
// The step before the last gives the high bytes of a wide operand, or the second block of a pair.
`default_nettype none

module irdc_looped_side
  import irdc_looped_pkg::*;
#(
    parameter int unsigned ROWS  = 8,  // pixels at once
    parameter int unsigned DELAY = 8   // from 4 to 24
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
  localparam int unsigned RowBits = ROWS > 1 ? $clog2(ROWS) : 1;

  logic [Lanes-1:0] last_q[ROWS], earlier_q[ROWS];
  logic [Block-1:0][7:0] low_q, high_q, upper_q;
  logic [Block-1:0][15:0] beat;
  logic [4:0] write_q, read_q;
  logic [3:0] row_q;
  logic arrives, half_q;

  irdc_delay #(.STEPS(4)) u_arrives (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(step_i.side), .out_o(arrives)
  );

  always_ff @(posedge clk_i) begin
    if (arrives) begin
      earlier_q <= last_q;
      last_q    <= pixels_i;
    end
    row_q   <= arrives ? '0 : row_q + 1'b1;
    half_q  <= row_q[3];
    low_q   <= last_q[row_q[RowBits-1:0]];
    high_q  <= earlier_q[row_q[RowBits-1:0]];
    upper_q <= run_i.wide_side ? earlier_q[row_q[RowBits-1:0]] : '0;
    // A beat is written as its token sets out, unless that has the lanes to wait for.
    write_q <= rst_ni ? write_q + 1'b1 : '0;
    read_q  <= write_q - 5'(DELAY - 2) - (run_i.kind == XNOR ? 5'(LaneCycles - 1) : '0);
  end

  always_comb begin
    for (int c = 0; c < Block; c++) begin
      beat[c] = {upper_q[c], half_q ? high_q[c] : low_q[c]};
    end
  end

  irdc_ram #(.WIDTH(2 * Lanes), .DEPTH(32)) u_wait (
      .clk_i, .we_i(1'b1), .waddr_i(write_q), .wdata_i(beat),
      .re_i(1'b1), .raddr_i(read_q), .rdata_o(side_o)
  );
endmodule

`default_nettype wire
