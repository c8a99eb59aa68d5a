// The map and weight memories. Three cycles after a step, each row of the array has its word of the
// map. Each filter has its word of weights a cycle later, or for DEPTHWISE at the same time.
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
    input  wire kind_e       kind_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire fill_t       fill_i,
    input  wire step_t       step_i,
    /* verilator lint_on UNUSEDSIGNAL */
    output logic [Lanes-1:0] pixels_o[ROWS],
    output logic [Lanes-1:0] weights_o[Block]
);
  localparam int unsigned MapBits = $clog2(MAP_WORDS);
  localparam int unsigned WeightBits = $clog2(WEIGHT_WORDS);

  logic [Lanes-1:0] banks[ROWS], turned[ROWS];
  logic [ROWS-1:0][2:0] bank;
  logic [2:0] early_bank;
  logic [WeightBits-1:0] slot_q, weights_word_q;

  irdc_delay #(.WIDTH(3), .STEPS(2)) u_step (
      .clk_i, .rst_ni(1'b1), .step_i(1'b1), .in_i(step_i.bank), .out_o(early_bank)
  );
  irdc_copies #(.WIDTH(3), .COPIES(ROWS)) u_bank (.clk_i, .in_i(early_bank), .out_o(bank));

  always_ff @(posedge clk_i) begin
    slot_q         <= step_i.slot[3+:WeightBits];
    weights_word_q <= kind_i == DEPTHWISE ? step_i.slot[3+:WeightBits] : slot_q;
  end

  for (genvar r = 0; r < ROWS; r++) begin : g_bank
    logic [MapBits-1:0] word_q;

    irdc_ram #(.WIDTH(Lanes), .DEPTH(MAP_WORDS), .BLOCK(1), .LATENCY(2)) u_map (
        .clk_i, .we_i(fill_i.targets[MAP] && fill_i.bank == 3'(r)),
        .waddr_i(fill_i.word[MapBits-1:0]), .wdata_i(fill_i.data),
        .re_i(1'b1), .raddr_i(word_q), .rdata_o(banks[r])
    );

    // The banks before the first row's have already had their turn.
    always_ff @(posedge clk_i) begin
      word_q <= MapBits'(step_i.word) + (4'(r) < 4'(step_i.bank) ? MapBits'(step_i.stride) : '0);
    end

    // Row r gets bank r + `bank`. In two steps, a bit costs two LUTs.
    assign turned[r] = bank[r][2] ? banks[(r+4)%ROWS] : banks[r];
    assign pixels_o[r] = bank[r][1] ? (bank[r][0] ? turned[(r+3)%ROWS] : turned[(r+2)%ROWS])
                                    : (bank[r][0] ? turned[(r+1)%ROWS] : turned[r]);
  end

  for (genvar f = 0; f < Block; f++) begin : g_filter
    irdc_ram #(
        .WIDTH(Lanes), .DEPTH(WEIGHT_WORDS), .BLOCK(1), .ULTRA(ULTRA), .LATENCY(2)
    ) u_weights (
        .clk_i, .we_i(fill_i.targets[WEIGHTS] && fill_i.word[3:0] == 4'(f)),
        .waddr_i(fill_i.word[4+:WeightBits]), .wdata_i(fill_i.data),
        .re_i(1'b1), .raddr_i(weights_word_q), .rdata_o(weights_o[f])
    );
  end
endmodule

`default_nettype wire
