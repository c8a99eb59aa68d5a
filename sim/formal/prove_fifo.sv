// The FIFO keeps the handshake rule, gives every word once and in order, and holds what it says.
`default_nettype none

module prove_fifo #(
    parameter int unsigned DEPTH = 3
) (
    input wire       clk_i, rst_ni,
    input wire [3:0] in_tdata_i,
    input wire       in_tvalid_i, out_tready_i
);
  wire [3:0] out_tdata_o;
  wire in_tready_o, out_tvalid_o;

  irdc_fifo #(.WIDTH(4), .DEPTH(DEPTH)) dut (.*);
  irdc_handshake #(.WIDTH(4)) u_out (
      .*, .data_i(out_tdata_o), .valid_i(out_tvalid_o), .ready_i(out_tready_i)
  );

  // The reference: a list of words, oldest first.
  logic [DEPTH:0][3:0] words_q;
  logic [7:0] count_q;
  logic begun_q = 1'b0, waited_q, running_q;
  logic [3:0] shown_q;

  wire push = in_tvalid_i && in_tready_o, pop = out_tvalid_o && out_tready_i;
  wire [7:0] stored = count_q - 8'(out_tvalid_o);

  always_ff @(posedge clk_i) begin
    begun_q  <= 1'b1;
    waited_q <= rst_ni && count_q > 8'(pop);
    count_q  <= rst_ni ? count_q + 8'(push) - 8'(pop) : '0;
    running_q <= rst_ni;
    shown_q   <= out_tdata_o;
    if (pop) words_q <= words_q >> 4;
    if (push) words_q[count_q-8'(pop)] <= in_tdata_i;

    if (!begun_q) assume (!rst_ni);
    else begin
      if (out_tvalid_o) assert (count_q != 0 && out_tdata_o == words_q[0]);
      else if (running_q) assert (out_tdata_o == shown_q);
      if (waited_q) assert (out_tvalid_o);
      assert (stored <= DEPTH && in_tready_o == (stored < DEPTH));

      // Lemmas for the induction.
      assert (dut.level_q + 1'b1 == ($clog2(DEPTH) + 1)'(stored));
      assert (dut.raddr < DEPTH && dut.waddr == (dut.raddr + stored) % DEPTH);
      assert (dut.u_read.last_o == (dut.raddr == DEPTH - 1));
      assert (dut.u_write.last_o == (dut.waddr == DEPTH - 1));
      for (int k = 0; k < DEPTH; k++) begin
        if (k < stored)
          assert (dut.u_ram.g_lut.mem[(dut.raddr+k)%DEPTH] == words_q[k+out_tvalid_o]);
      end
    end
  end
endmodule

`default_nettype wire
