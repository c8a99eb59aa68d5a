// The map and weight memories. Four cycles after a step, it gives each row of the array its word
// of the map, and each filter its word of weights.
//
// Pixel n of a tile is in bank n mod ROWS, so any ROWS pixels in a row can be read at once.
// Weights are loaded a filter at a time, at the address {word, filter}.
`default_nettype none

module irdc_looped_operands
  import irdc_looped_pkg::*;
#(
    parameter int unsigned ROWS         = 8,     // pixels at once
    parameter int unsigned MAP_WORDS    = 1024,  // in each bank
    parameter int unsigned WEIGHT_WORDS = 1024,  // of each filter
    parameter bit          ULTRA        = 0      // 1: the weights are in UltraRAM
) (
    input  wire              clk_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire fill_t       fill_i,
    input  wire step_t       step_i,
    /* verilator lint_on UNUSEDSIGNAL */
    output logic [Lanes-1:0] pixels_o[ROWS],
    output logic [Lanes-1:0] weights_o[Block]
);
  localparam int unsigned MapBits = $clog2(MAP_WORDS);
  localparam int unsigned WeightBits = $clog2(WEIGHT_WORDS);

  logic [Lanes-1:0] banks[ROWS], turned_q[ROWS];
  logic [2:0] bank;
  logic [1:0] bank_q;
  logic [WeightBits-1:0] weights_word;

  irdc_delay #(.WIDTH(3 + WeightBits), .STEPS(2)) u_step (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1),
      .in_i({step_i.bank, step_i.slot[3+:WeightBits]}), .out_o({bank, weights_word})
  );

  always_ff @(posedge clk_i) bank_q <= bank[1:0];

  for (genvar r = 0; r < ROWS; r++) begin : g_bank
    logic [MapBits-1:0] word_q;

    irdc_ram #(.WIDTH(Lanes), .DEPTH(MAP_WORDS), .BLOCK(1)) u_map (
        .clk_i, .we_i(fill_i.targets[MAP] && fill_i.bank == 3'(r)),
        .waddr_i(fill_i.word[MapBits-1:0]), .wdata_i(fill_i.data),
        .re_i(1'b1), .raddr_i(word_q), .rdata_o(banks[r])
    );

    always_ff @(posedge clk_i) begin
      // The banks before the first row's have already had their turn.
      word_q      <= MapBits'(step_i.word)
                     + (4'(r) < 4'(step_i.bank) ? MapBits'(step_i.stride) : '0);
      // Row r gets bank r + `bank`. In two steps, a bit costs two LUTs.
      turned_q[r] <= bank[2] ? banks[(r+4)%ROWS] : banks[r];
      pixels_o[r] <= bank_q[1] ? (bank_q[0] ? turned_q[(r+3)%ROWS] : turned_q[(r+2)%ROWS])
                               : (bank_q[0] ? turned_q[(r+1)%ROWS] : turned_q[r]);
    end
  end

  for (genvar f = 0; f < Block; f++) begin : g_filter
    logic [Lanes-1:0] read;

    irdc_ram #(.WIDTH(Lanes), .DEPTH(WEIGHT_WORDS), .BLOCK(1), .ULTRA(ULTRA)) u_weights (
        .clk_i, .we_i(fill_i.targets[WEIGHTS] && fill_i.word[3:0] == 4'(f)),
        .waddr_i(fill_i.word[4+:WeightBits]), .wdata_i(fill_i.data),
        .re_i(1'b1), .raddr_i(weights_word), .rdata_o(read)
    );

    always_ff @(posedge clk_i) weights_o[f] <= read;
  end
endmodule

`default_nettype wire
