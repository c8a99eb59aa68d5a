// One unit's instructions, in order. Each starts when the one before it is done, and the other
// units have got as far as its header asks. body_o holds still from start_o until done_i.
`default_nettype none

module irdc_looped_queue
  import irdc_looped_pkg::*;
#(
    parameter int unsigned BITS = 8  // of an instruction's body
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire  [Lanes-1:0] word_i,
    input  wire              valid_i,
    output logic             ready_o,
    input  wire  [2:0][19:0] finished_i,  // by each unit
    output logic [BITS-1:0]  body_o,
    output logic             start_o,
    input  wire              done_i
);
  if (BITS + $bits(header_t) > InstructionWords * Lanes) begin : g_bad_bits
    $error("the body does not fit in an instruction");
  end

  /* verilator lint_off UNUSEDSIGNAL */
  logic [InstructionWords*Lanes-1:0] instruction_q;
  header_t header;
  /* verilator lint_on UNUSEDSIGNAL */
  logic [InstructionWords-1:0] filled_q;
  logic [Lanes-1:0] word;
  logic [2:0] reached_q;
  logic valid, started_q;

  wire full = filled_q[InstructionWords-1];
  assign {body_o, header} = instruction_q[BITS+$bits(header_t)-1:0];

  irdc_fifo #(.WIDTH(Lanes), .DEPTH(QueueWords)) u_words (
      .clk_i, .rst_ni, .in_tdata_i(word_i), .in_tvalid_i(valid_i), .in_tready_o(ready_o),
      .out_tdata_o(word), .out_tvalid_o(valid), .out_tready_i(!full)
  );

  always_ff @(posedge clk_i) begin
    if (valid && !full) instruction_q <= {word, instruction_q[InstructionWords*Lanes-1:Lanes]};
    if (!rst_ni || done_i) begin
      {filled_q, reached_q, started_q, start_o} <= '0;
    end else begin
      if (valid) filled_q <= {filled_q[InstructionWords-2:0], 1'b1};
      if (full) begin
        reached_q <= {
          finished_i[STORE] >= header.stores,
          finished_i[RUN] >= header.runs,
          finished_i[LOAD] >= header.loads
        };
      end
      started_q <= &reached_q;
      start_o   <= &reached_q && !started_q;
    end
  end
endmodule

`default_nettype wire
