// The memory of irdc_window: a ring of words that gives ROWS x COLUMNS of them a cycle.
//
// Word n lives in bank n mod Banks. There are as many banks as one row of taps spans, so the row
// takes one read of each. Every row has a copy of the banks.
//
// load_i names the position of a beat's last tap. The beat is read in a later cycle, in which
// valid_i and advance_o are high, and each tap in a row or a column that is outside becomes PAD.
`default_nettype none

module irdc_window_ring #(
    parameter int unsigned     BITS         = 8,   // in a word
    parameter int unsigned     WRITES       = 2,   // words written at once, a power of two
    parameter int unsigned     ROWS         = 2,   // of taps
    parameter int unsigned     ROW_PITCH    = 6,   // words from one to the next
    parameter int unsigned     COLUMNS      = 3,   // of taps
    parameter int unsigned     COLUMN_PITCH = 1,   // words from one to the next
    parameter logic [BITS-1:0] PAD          = '0,  // a word of padding
    parameter int unsigned     DEPTH        = 32,  // words, a power of two
    parameter bit              BLOCK        = 0,   // 1: block RAM, 0: LUTs
    localparam int unsigned AW = $clog2(DEPTH)
) (
    input  wire                                    clk_i,
    input  wire                                    rst_ni,
    input  wire                                    write_i,
    input  wire  [AW-1:0]                          write_position_i,  // a multiple of WRITES
    input  wire  [WRITES-1:0][BITS-1:0]            words_i,
    input  wire                                    load_i,
    input  wire  [AW-1:0]                          read_position_i,
    input  wire                                    valid_i,
    output logic                                   advance_o,
    input  wire  [ROWS-1:0]                        row_outside_i,
    input  wire  [COLUMNS-1:0]                     column_outside_i,
    output logic [ROWS-1:0][COLUMNS-1:0][BITS-1:0] out_tdata_o,
    output logic                                   out_tvalid_o,
    input  wire                                    out_tready_i
);
  localparam int unsigned Spanned = (COLUMNS - 1) * COLUMN_PITCH + 1;
  localparam int unsigned BankBits = $clog2(Spanned > WRITES ? Spanned : WRITES);
  localparam int unsigned Banks = 2 ** BankBits;
  // Block RAM leaves no time to choose a bank in the cycle of its read.
  localparam int unsigned Pause = 32'(BLOCK && Banks > 1);

  if (WRITES != 2 ** $clog2(WRITES) || DEPTH < 2 * Banks) begin : g_bad_banks
    $error("WRITES must be a power of two, and DEPTH must give each bank two words");
  end

  typedef logic [(BankBits > 0 ? BankBits : 1)-1:0] bank_t;

  bank_t loaded_bank_q, last_bank;  // of the beat's last tap
  logic [ROWS-1:0] row_outside;
  logic [COLUMNS-1:0] column_outside;

  always_ff @(posedge clk_i) if (load_i) loaded_bank_q <= bank_t'(32'(read_position_i) % Banks);

  irdc_delay #(.WIDTH($bits(bank_t) + ROWS + COLUMNS), .STEPS(1 + Pause)) u_beat (
      .clk_i, .rst_ni(1'b1), .step_i(advance_o),
      .in_i({loaded_bank_q, row_outside_i, column_outside_i}), .out_o({last_bank, row_outside, column_outside})
  );

  for (genvar r = 0; r < ROWS; r++) begin : g_row
    localparam int unsigned Above = (ROWS - 1 - r) * ROW_PITCH;

    logic [Banks-1:0][BITS-1:0] words;

    for (genvar b = 0; b < Banks; b++) begin : g_bank
      logic [AW-BankBits-1:0] address_q;  // of the bank's last word up to the row's end

      always_ff @(posedge clk_i)
        if (load_i) address_q <= (AW - BankBits)'((32'(read_position_i) - (Above + b)) >> BankBits);

      irdc_ram #(.WIDTH(BITS), .DEPTH(DEPTH / Banks), .BLOCK(BLOCK), .LATENCY(1 + Pause)) u_bank (
          .clk_i,
          .we_i(write_i && 32'(write_position_i) % Banks / WRITES == b / WRITES),
          .waddr_i(write_position_i[AW-1:BankBits]), .wdata_i(words_i[b%WRITES]),
          .re_i(advance_o), .raddr_i(address_q), .rdata_o(words[b])
      );
    end

    for (genvar c = 0; c < COLUMNS; c++) begin : g_column
      localparam int unsigned Before = Above + (COLUMNS - 1 - c) * COLUMN_PITCH;

      wire bank_t bank = bank_t'((32'(last_bank) - Before) % Banks);

      always_ff @(posedge clk_i)
        if (advance_o) out_tdata_o[r][c] <= row_outside[r] || column_outside[c] ? PAD : words[bank];
    end
  end

  // Whatever reads a window has a quick ready signal: no skid buffer here.
  irdc_delay #(.STEPS(2 + Pause)) u_valid (
      .clk_i, .rst_ni, .step_i(advance_o), .in_i(valid_i), .out_o(out_tvalid_o)
  );
  assign advance_o = !out_tvalid_o || out_tready_i;

`ifndef SYNTHESIS
  irdc_handshake #(.WIDTH(ROWS * COLUMNS * BITS)) u_handshake (
      .clk_i, .rst_ni, .data_i(out_tdata_o), .valid_i(out_tvalid_o), .ready_i(out_tready_i)
  );
`endif
endmodule

`default_nettype wire
