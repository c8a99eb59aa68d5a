// The front of a matrix unit: gathers input vectors, and replays them once for each neuron fold.
//
// A vector of MW values becomes SF words of SIMD, the last filled out with zeros. Words leave in
// the order (group of REUSE vectors, neuron fold, synapse fold, vector), so that one weight word
// serves REUSE cycles. A pass, which is one neuron fold of one group, is never interrupted.
//
// word_o comes in SLICES slices of ceil(SIMD / SLICES) values. The lowest follows its step_o by two
// cycles, with valid_o, and each of the others follows the one below it by a cycle. word_o may come
// straight out of LUT RAM, which leaves time for one LUT or for a DSP slice's input register.
//
// A ring in LUTs is written COLUMN values at a time, so only those have to be gathered in flip-flops.
`default_nettype none

module irdc_matrix_feed #(
    parameter int unsigned BITS   = 1,      // of a value
    parameter int unsigned MW     = 24,     // values in a vector
    parameter int unsigned LANES  = 4,      // values in an input beat; divides MW and COLUMN
    parameter int unsigned SIMD   = 16,     // values in a word
    parameter int unsigned COLUMN = LANES,  // divides SIMD
    parameter int unsigned SLICES = 1,      // see above
    parameter int unsigned NF     = 2,      // neuron folds
    parameter int unsigned REUSE  = 2,      // vectors in a group
    parameter int unsigned DEPTH  = 8,      // words in the ring: a power of two, at least a group
    parameter bit          BLOCK  = 0       // 1: block RAM, 0: LUTs
) (
    input  wire                   clk_i,
    input  wire                   rst_ni,
    input  wire  [LANES*BITS-1:0] in_tdata_i,
    input  wire                   in_tvalid_i,
    output logic                  in_tready_o,
    input  wire                   room_i,      // a pass may run; falls only after pass_end_o
    output logic                  step_o,      // a word starts on its way
    output logic                  pass_end_o,  // and it is the last of its pass
    output logic [SIMD*BITS-1:0]  word_o,
    output logic                  valid_o,
    output logic                  last_o       // word_o ends its vector
);
  localparam int unsigned SF = (MW + SIMD - 1) / SIMD;
  localparam int unsigned Group = REUSE * SF;
  localparam int unsigned AW = $clog2(DEPTH);

  if (MW % LANES != 0 || COLUMN % LANES != 0 || SIMD % COLUMN != 0) begin : g_bad_lanes
    $error("LANES must divide MW and COLUMN, which must divide SIMD");
  end
  if (DEPTH != 2 ** AW || DEPTH < Group || DEPTH < 2) begin : g_bad_depth
    $error("DEPTH must be a power of two that holds a group");
  end

  // Both are offset so that their sign bit is the answer.
  logic signed [AW+1:0] free_q;   // unused words of the ring, less one
  logic signed [AW+1:0] ready_q;  // words not yet replayed, less a group

  // Gathering
  localparam int unsigned Beats = SF * SIMD / LANES;
  localparam int unsigned Column = BLOCK ? SIMD : COLUMN;
  localparam int unsigned Columns = SIMD / Column;

  logic [(Beats > 1 ? $clog2(Beats) : 1)-1:0] beat;
  logic [Column*BITS-1:0] gather_q;
  logic [Columns-1:0] column_q;  // the one that gather_q is for
  logic [AW-1:0] waddr_q;
  logic column_end, vector_end, full_q, filling_q;

  wire write = full_q && free_q >= 0;
  wire commit = write && column_q[Columns-1];
  wire open = !full_q || write;
  wire shift = open && (in_tvalid_i || filling_q);
  wire [LANES*BITS-1:0] arrival = filling_q ? '0 : in_tdata_i;

  assign in_tready_o = open && !filling_q;

  irdc_counter #(.COUNT(Column / LANES)) u_column (.clk_i, .rst_ni, .step_i(shift), .value_o(), .last_o(column_end));
  irdc_counter #(.COUNT(Beats)) u_beat (.clk_i, .rst_ni, .step_i(shift), .value_o(beat), .last_o(vector_end));

  always_ff @(posedge clk_i) begin
    // A column of one beat needs no enable but `open`, which settles early.
    if (Column == LANES ? open : shift) gather_q <= (Column * BITS)'({arrival, gather_q} >> LANES * BITS);
    if (!rst_ni) begin
      full_q    <= 1'b0;
      filling_q <= 1'b0;
      column_q  <= Columns'(1);
      waddr_q   <= '0;
    end else begin
      if (open) full_q <= shift && column_end;
      if (shift && MW % SIMD != 0)
        filling_q <= !vector_end && (filling_q || 32'(beat) == MW / LANES - 1);
      if (write && Columns > 1) column_q <= Columns'({column_q, column_q[Columns-1]});
      if (commit) waddr_q <= waddr_q + 1'b1;
    end
  end

  // Replaying
  logic [AW-1:0] next_q;
  logic last_vector, last_synapse, last_neuron, retire;

  wire group_end = pass_end_o && last_neuron;

  assign step_o     = room_i && ready_q >= 0;
  assign pass_end_o = step_o && last_vector && last_synapse;

  irdc_counter #(.COUNT(REUSE)) u_vector (.clk_i, .rst_ni, .step_i(step_o), .value_o(), .last_o(last_vector));
  irdc_counter #(.COUNT(SF)) u_synapse (
      .clk_i, .rst_ni, .step_i(step_o && last_vector), .value_o(), .last_o(last_synapse)
  );
  irdc_counter #(.COUNT(NF)) u_neuron (.clk_i, .rst_ni, .step_i(pass_end_o), .value_o(), .last_o(last_neuron));

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      next_q  <= '0;
      free_q  <= (AW + 2)'(DEPTH - 1);
      ready_q <= (AW + 2)'(-Group);
    end else begin
      if (step_o)
        next_q <= next_q + AW'(!last_vector ? SF
                             : !last_synapse ? 1 - (Group - SF)
                             : !last_neuron ? 1 - Group : 1);
      free_q  <= free_q + (AW + 2)'(retire ? (commit ? Group - 1 : Group) : (commit ? -1 : 0));
      ready_q <= ready_q + (AW + 2)'(group_end ? (commit ? 1 - Group : -Group) : (commit ? 1 : 0));
    end
  end

  irdc_delay #(.WIDTH(2), .STEPS(2)) u_flags (
      .clk_i, .rst_ni, .step_i(1'b1), .in_i({step_o, last_synapse}), .out_o({valid_o, last_o})
  );
  irdc_delay #(.STEPS(SLICES)) u_retire (.clk_i, .rst_ni, .step_i(1'b1), .in_i(group_end), .out_o(retire));

  // The ring has a bank wherever a slice and a column overlap. It is cheaper to delay an address
  // than a word, so a bank has no more output registers than its speed calls for.
  localparam int unsigned Slice = (SIMD + SLICES - 1) / SLICES;
  localparam int unsigned Latency = BLOCK ? 2 : DEPTH > 64 ? 1 : 0;

  logic [AW-1:0] raddr[SLICES+1]  /* verilator split_var */;

  assign raddr[0] = next_q;

  for (genvar k = 0; k < SLICES; k++) begin : g_slice
    localparam int unsigned First = k * Slice;
    localparam int unsigned End = First + Slice < SIMD ? First + Slice : SIMD;

    irdc_delay #(.WIDTH(AW), .STEPS(k == 0 ? 2 - Latency : 1)) u_address (
        .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(raddr[k]), .out_o(raddr[k+1])
    );

    for (genvar c = First / Column; c * Column < End && First < End; c++) begin : g_bank
      localparam int unsigned Low = c * Column > First ? c * Column : First;
      localparam int unsigned Width = (((c + 1) * Column < End ? (c + 1) * Column : End) - Low) * BITS;

      irdc_ram #(.WIDTH(Width), .DEPTH(DEPTH), .BLOCK(BLOCK), .LATENCY(Latency)) u_ring (
          .clk_i,
          .we_i(write && column_q[c]), .waddr_i(waddr_q), .wdata_i(gather_q[(Low-c*Column)*BITS+:Width]),
          .re_i(1'b1), .raddr_i(raddr[k+1]), .rdata_o(word_o[Low*BITS+:Width])
      );
    end
  end
endmodule

`default_nettype wire
