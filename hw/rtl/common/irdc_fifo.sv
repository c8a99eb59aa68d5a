// First-in first-out stream buffer that holds DEPTH + LATENCY words, for any DEPTH.
//
// A word comes out LATENCY + 1 cycles after it went in. From DEPTH = 3 it passes a word every cycle.
// Every output comes from a flip-flop, and out_tdata_o keeps the last word until there is another.
`default_nettype none

module irdc_fifo #(
    parameter int unsigned WIDTH   = 8,             // bits in a word
    parameter int unsigned DEPTH   = 32,            // words in the RAM
    parameter bit          BLOCK   = 0,             // 1: block RAM, 0: LUTs
    parameter int unsigned LATENCY = BLOCK ? 2 : 1  // registers after the RAM: 1 or 2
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

  logic [WIDTH-1:0] word;
  logic fetched;

  // A gap between two words closes up while the first waits.
  wire push = in_tvalid_i && in_tready_o;
  wire advance = !out_tvalid_o || out_tready_i;
  wire fetch = !fetched || advance;
  wire pop = fetch && !level_q[AW];

  irdc_counter #(.COUNT(DEPTH)) u_write (.clk_i, .rst_ni, .step_i(push), .value_o(waddr), .last_o());
  irdc_counter #(.COUNT(DEPTH)) u_read (.clk_i, .rst_ni, .step_i(pop), .value_o(raddr), .last_o());

  irdc_ram #(.WIDTH(WIDTH), .DEPTH(DEPTH), .BLOCK(BLOCK)) u_ram (
      .clk_i,
      .we_i(push), .waddr_i(waddr), .wdata_i(in_tdata_i),
      .re_i(pop), .raddr_i(raddr), .rdata_o(word)
  );
  irdc_delay u_fetched (.clk_i, .rst_ni, .step_i(fetch), .in_i(!level_q[AW]), .out_o(fetched));
  irdc_delay #(.STEPS(LATENCY - 1)) u_valid (.clk_i, .rst_ni, .step_i(advance), .in_i(fetched), .out_o(out_tvalid_o));
  irdc_delay #(.WIDTH(WIDTH), .STEPS(LATENCY - 1)) u_word (
      .clk_i, .rst_ni(1'b1), .step_i(advance && fetched), .in_i(word), .out_o(out_tdata_o)
  );

  // pop settles late, so it only enables the adder's register.
  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      level_q     <= '1;
      in_tready_o <= 1'b1;
    end else if (push != pop) begin
      level_q     <= level_q + {{AW{!push}}, 1'b1};
      in_tready_o <= !push || level_q != (AW + 1)'(DEPTH - 2);
    end
  end

`ifndef SYNTHESIS
  irdc_handshake #(.WIDTH(WIDTH)) u_handshake (
      .clk_i, .rst_ni, .data_i(out_tdata_o), .valid_i(out_tvalid_o), .ready_i(out_tready_i)
  );
`endif
endmodule

`default_nettype wire
