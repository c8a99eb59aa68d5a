// First-in first-out stream buffer that holds DEPTH + 1 words, for any DEPTH.
//
// A word comes out two cycles after it went in. From DEPTH = 3 it passes a word every cycle.
// No input reaches an output in the same cycle.
`default_nettype none

module irdc_fifo #(
    parameter int unsigned WIDTH = 8,   // bits in a word
    parameter int unsigned DEPTH = 32,  // words in the RAM
    parameter bit          BLOCK = 0    // 1: block RAM, 0: LUTs
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire  [WIDTH-1:0] in_tdata_i,
    input  wire              in_tvalid_i,
    output logic             in_tready_o,
    output logic [WIDTH-1:0] out_tdata_o,
    output logic             out_tvalid_o,
    input  wire              out_tready_i
);
  if (DEPTH < 2) begin : g_bad_depth
    $error("DEPTH must be at least 2");
  end

  localparam int unsigned AW = $clog2(DEPTH);

  logic [AW-1:0] waddr, raddr;
  logic [AW:0] level_q;  // words in the RAM, less one: negative when it is empty

  wire push = in_tvalid_i && in_tready_o;
  wire advance = !out_tvalid_o || out_tready_i;
  wire pop = advance && !level_q[AW];

  irdc_counter #(.COUNT(DEPTH)) u_write (.clk_i, .rst_ni, .step_i(push), .value_o(waddr), .last_o());
  irdc_counter #(.COUNT(DEPTH)) u_read (.clk_i, .rst_ni, .step_i(pop), .value_o(raddr), .last_o());

  irdc_ram #(.WIDTH(WIDTH), .DEPTH(DEPTH), .BLOCK(BLOCK)) u_ram (
      .clk_i,
      .we_i(push), .waddr_i(waddr), .wdata_i(in_tdata_i),
      .re_i(pop), .raddr_i(raddr), .rdata_o(out_tdata_o)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      level_q      <= '1;
      in_tready_o  <= 1'b1;
      out_tvalid_o <= 1'b0;
    end else begin
      if (push != pop) begin
        level_q     <= level_q + {{AW{pop}}, 1'b1};
        in_tready_o <= pop || level_q != (AW + 1)'(DEPTH - 2);
      end
      if (advance) out_tvalid_o <= pop;
    end
  end

`ifndef SYNTHESIS
  irdc_handshake #(.WIDTH(WIDTH)) u_handshake (
      .clk_i, .rst_ni, .data_i(out_tdata_o), .valid_i(out_tvalid_o), .ready_i(out_tready_i)
  );
`endif
endmodule

`default_nettype wire
