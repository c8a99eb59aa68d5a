// Pipelined compressor trees, one for each of PE heaps of the same shape.
//
// Column c of a heap has HEIGHTS[c] bits of weight 2**c. heap_i lists the columns from the
// lightest, and gives each bit for every PE side by side. An instance is one level of counters and
// a register, and holds the next level. When no column has more than two bits, an adder finishes.
// Every sum must fit in BITS bits. tag_i comes out with its sums.
//
// Above the heap, heap_i may list JOINS more of the shape JOINING. These belong to the same sums,
// but arrive one, two or more cycles later, and so each joins the tree a level further down.
`default_nettype none

module irdc_compressor #(
    parameter int unsigned           PE       = 2,       // heaps
    parameter int unsigned           BITS     = 4,       // columns, and bits in a sum
    parameter logic [BITS-1:0][15:0] HEIGHTS  = 64'd15,  // bits in each column
    parameter int unsigned           TOTAL    = 15,      // bits in all columns of all heaps
    parameter int unsigned           TAG_BITS = 1,       // side signals, cleared by reset
    parameter int unsigned           JOINS    = 0,       // heaps that come later
    parameter logic [BITS-1:0][15:0] JOINING  = HEIGHTS  // bits in each of their columns
) (
    input  wire                      clk_i,
    input  wire                      rst_ni,
    input  wire  [TOTAL-1:0][PE-1:0] heap_i,
    input  wire  [TAG_BITS-1:0]      tag_i,
    output logic [PE-1:0][BITS-1:0]  sum_o,
    output logic [TAG_BITS-1:0]      tag_o
);
  typedef logic [BITS-1:0][15:0] heights_t;

  function automatic int height(int c);
    return c < 0 ? 0 : int'(HEIGHTS[c]);
  endfunction

  // A 7:3 counter pays only when nearly full, so a few spare bits wait for the next level.
  function automatic int sevens(int c);
    return height(c) == 5 ? 1 : (height(c) + 1) / 7;
  endfunction

  function automatic int threes(int c);
    return height(c) == 3 || height(c) == 4 ? 1 : 0;
  endfunction

  function automatic int spare(int c);
    int left = height(c) - 7 * sevens(c) - 3 * threes(c);
    return left > 0 ? left : 0;
  endfunction

  // A column of the next level holds its own spare bits and sums, then the twos of the column
  // below, then the fours of the one below that. This is where digit d of column c's counts starts.
  function automatic int start(int c, int d);
    int position = spare(c + d);
    for (int k = 0; k < d; k++) position += sevens(c + d - k) + (k < 2 ? threes(c + d - k) : 0);
    return position;
  endfunction

  function automatic heights_t next_heights();
    heights_t heights;
    for (int c = 0; c < BITS; c++) heights[c] = 16'(start(c - 2, 2) + sevens(c - 2));
    return heights;
  endfunction

  function automatic int base(heights_t heights, int column);
    int position = 0;
    for (int c = 0; c < column; c++) position += int'(heights[c]);
    return position;
  endfunction

  function automatic bit two_rows();
    bit low = 1'b1;
    for (int c = 0; c < BITS; c++) if (height(c) > 2) low = 1'b0;
    return low;
  endfunction

  localparam int Own = base(HEIGHTS, BITS);
  localparam int Joining = base(JOINING, BITS);

  if (TOTAL != Own + JOINS * Joining) begin : g_bad_total
    $error("TOTAL must be the sum of all heights");
  end

  logic [TAG_BITS-1:0] tag_q;
  always_ff @(posedge clk_i) tag_q <= rst_ni ? tag_i : '0;

  if (two_rows() && JOINS == 0) begin : g_add
    for (genvar p = 0; p < PE; p++) begin : g_pe
      logic [1:0][BITS-1:0] rows;
      for (genvar c = 0; c < BITS; c++) begin : g_column
        for (genvar r = 0; r < 2; r++) begin : g_row
          localparam int Index = base(HEIGHTS, c) + r;
          if (r < height(c)) begin : g_bit
            assign rows[r][c] = heap_i[Index][p];
          end else begin : g_empty
            assign rows[r][c] = 1'b0;
          end
        end
      end
      always_ff @(posedge clk_i) sum_o[p] <= rows[0] + rows[1];
    end
    assign tag_o = tag_q;

  end else begin : g_level
    localparam heights_t Next = next_heights();
    localparam int NextTotal = base(Next, BITS);

    logic [NextTotal-1:0][PE-1:0] heap_d;
    // Bits that wait several levels are cheaper in flip-flops than in a LUT's shift register.
    (* keep = "true", shreg_extract = "no" *) logic [NextTotal-1:0][PE-1:0] heap_q;

    for (genvar c = 0; c < BITS; c++) begin : g_column
      localparam int Base = base(HEIGHTS, c);
      localparam int NextBase = base(Next, c);
      localparam int Spare = spare(c);
      localparam int Used = height(c) - Spare;
      localparam int Counters = sevens(c) + threes(c);
      localparam int Inputs = threes(c) > 0 ? 3 : 7;
      localparam int Digits = threes(c) > 0 ? 2 : 3;

      if (Spare > 0) begin : g_spare
        assign heap_d[NextBase+:Spare] = heap_i[Base+Used+:Spare];
      end
      if (Counters > 0) begin : g_count
        // Digits beyond the top column are zero, since the sum fits.
        /* verilator lint_off UNUSEDSIGNAL */
        logic [Digits-1:0][Counters*PE-1:0] counts;
        /* verilator lint_on UNUSEDSIGNAL */
        irdc_bit_counters #(.N(Counters * PE), .INPUTS(Inputs)) u_counters (
            .bits_i((Inputs * Counters * PE)'(heap_i[Base+:Used])), .count_o(counts)
        );
        for (genvar d = 0; d < Digits && c + d < BITS; d++) begin : g_digit
          localparam int Index = base(Next, c + d) + start(c, d);
          assign heap_d[Index+:Counters] = counts[d];
        end
      end
    end

    always_ff @(posedge clk_i) heap_q <= heap_d;

    // No column's height comes near 16 bits, so one addition adds them all.
    localparam heights_t Joined = JOINS > 0 ? Next + JOINING : Next;

    logic [NextTotal+JOINS*Joining-1:0][PE-1:0] joined;

    if (JOINS == 0) begin : g_alone
      assign joined = heap_q;
    end else begin : g_join
      for (genvar c = 0; c < BITS; c++) begin : g_column
        localparam int Old = int'(Next[c]), OldBase = base(Next, c);
        localparam int New = int'(JOINING[c]), NewBase = Own + base(JOINING, c);
        localparam int Base = base(Joined, c);
        if (Old > 0) begin : g_old
          assign joined[Base+:Old] = heap_q[OldBase+:Old];
        end
        if (New > 0) begin : g_new
          assign joined[Base+Old+:New] = heap_i[NewBase+:New];
        end
      end
      if (JOINS > 1) begin : g_later
        assign joined[NextTotal+Joining+:(JOINS-1)*Joining] = heap_i[TOTAL-1:Own+Joining];
      end
    end

    irdc_compressor #(
        .PE(PE), .BITS(BITS), .HEIGHTS(Joined), .TOTAL(NextTotal + JOINS * Joining),
        .TAG_BITS(TAG_BITS), .JOINS(JOINS > 0 ? JOINS - 1 : 0), .JOINING(JOINING)
    ) u_next (.clk_i, .rst_ni, .heap_i(joined), .tag_i(tag_q), .sum_o, .tag_o);
  end
endmodule

`default_nettype wire
