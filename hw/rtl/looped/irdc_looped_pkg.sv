// The looped engine's instructions, and what its units pass to one another.
//
// The compiler reads the types and the numbers in this file, so they are defined only here.
// An instruction is three words, {body, header}. docs/looped.md explains the engine.
`default_nettype none

/* verilator lint_off UNUSEDPARAM */
package irdc_looped_pkg;
  localparam int unsigned Block = 16;             // channels in a beat
  localparam int unsigned Lanes = 128;            // bits in a word, and XNOR lanes of a filter
  localparam int unsigned InstructionWords = 3;
  localparam int unsigned QueueWords = 32;        // that wait for each unit
  localparam int unsigned Beats = 8;              // cycles for which a block's sums leave the array
  localparam int unsigned Slots = 8;              // 16-bit weights in a word
  localparam int unsigned RunBlocks = 32;         // the most that one run computes
  localparam int unsigned RingBlocks = 64;        // of results that can wait for the store unit
  localparam int unsigned TapEntries = 512;
  localparam int unsigned TableEntries = 1024;
  localparam int unsigned SumBits = 25;           // of a sum that enters the post-processor
  localparam int unsigned CoarseBits = 5;         // that a tally has beyond that
  localparam int unsigned ArrayBits = 32;         // of a sum in the array
  localparam int unsigned FactorBits = 18;        // of twice a weight, or of two planes' worth
  localparam int unsigned LaneCycles = 8;         // from a word to its counts
  localparam int unsigned RunCycles = 56;         // from a run's last step until it has all left

  typedef logic [SumBits+CoarseBits-2:0] tally_t;

  typedef enum logic [1:0] {LOAD, RUN, STORE} unit_e;
  typedef enum logic [2:0] {MAP, WEIGHTS, TAPS, TABLE, CONSTANTS} target_e;

  // What a step multiplies: a bit plane of 128 channels by a plane of 16 filters, one or two
  // channels by 16 filters, or 16 channels each by a weight of its own.
  typedef enum logic [1:0] {XNOR, DENSE, DEPTHWISE} kind_e;

  // The cycles by which its operands reach the DSP slices later than those of DEPTHWISE.
  function automatic int lag(kind_e kind);
    return kind == XNOR ? int'(LaneCycles) - 1 : int'(kind == DENSE);
  endfunction

  // An instruction starts once each unit has finished this many.
  typedef struct packed {
    logic [19:0] stores;
    logic [19:0] runs;
    logic [19:0] loads;
    unit_e       unit;
  } header_t;

  // Memory holds `rows` of `runs` of `chunks`. Targets other than MAP put each chunk `stride` on
  // from the last. MAP walks a padded tile, and deals its pixels to the banks in turn.
  typedef struct packed {
    logic [31:0] address;
    logic [1:0]  size;       // a chunk is 2 << size bytes
    logic [19:0] chunks;
    logic [11:0] runs;
    logic [23:0] run_pitch;
    logic [11:0] rows;       // 0 if the tile is all padding
    logic [23:0] row_pitch;
    target_e     target;
    logic [15:0] word;       // where the first chunk goes
    logic [11:0] stride;     // words from one turn of a bank to its next
    logic [11:0] span;       // words that a bank gets in its turn
    logic [19:0] beats;      // chunks in a pixel
    logic [15:0] pixels;     // in the tile
    logic [13:0] pitch;      // pixels in a row of the tile
    logic [13:0] top;        // the first row that is not padding,
    logic [13:0] bottom;     // and the first after those that is
    logic [13:0] left;
    logic [13:0] right;
    logic [7:0]  pad;
    logic [1:0]  width;      // values of 1 << width bits are spread to bytes
    logic [3:0]  planes;     // if not 0, every 128 bytes become this many bit planes
  } load_t;

  // y = clip(total >> shift, low, high). With `even`, a tie goes to the even neighbour.
  typedef struct packed {
    logic [4:0]  shift;
    logic        even;
    logic [16:0] low;
    logic [16:0] high;
  } limit_t;

  // For each turn of the banks, and each block of filters, a run follows its list of taps.
  typedef struct packed {
    kind_e       kind;
    logic [11:0] turns;
    logic [11:0] word;           // of the tile's first pixel
    logic [11:0] stride;         // as it was loaded
    logic [11:0] side_word;      // the same of the side operand's tile
    logic [11:0] side_stride;
    logic [4:0]  last_block;
    logic        pairs;          // DENSE: a step takes two channels,
    logic        threes;         // and every tap has three
    logic [8:0]  first_tap;
    logic [8:0]  last_tap;
    logic [11:0] weights;        // their first word
    logic [2:0]  last_plane;     // XNOR: of the activations,
    logic [2:0]  last_weight;    // and of the weights,
    logic        odd;            // whose planes are ±1, or else two's complement
    logic [1:0]  exponent;       // XNOR: of the lowest planes' worth
    logic [5:0]  constants;      // the first block's place in their memories
    logic        tallies;        // the sums are the store unit's tallies, not the array's,
    logic        coarse;         // without their lowest CoarseBits
    logic        gate;           // the dynamic scale factor; the first tap gives the spatial factor
    logic        narrow;         // the gate's product saturates to 16 bits
    logic [28:0] spatial_bias;
    logic [4:0]  spatial_shift;
    limit_t      first;
    logic        lookup;
    logic [9:0]  table_base;     // where the entry for 0 is
    logic        wide_side;      // the side operand has 16 bits
    limit_t      second;         // its shift is 8 more than it says, and a multiple of 8
    limit_t      third;          // likewise
    logic        wide;           // a result is 16 bits of the second stage, not a byte of each
    logic [15:0] zero;           // added to the second stage's result,
    logic [7:0]  third_zero;     // and to the third's, so that memory holds no signs
  } run_t;

  // One entry of a run's list: `count` channels, pairs or words of them, at one place in the window.
  typedef struct packed {
    logic        spatial;  // its sums add up to the gate's spatial factor
    logic        commit;   // what it drains ends a pool's window, and is stored
    logic        drain;    // the sums are complete after it
    logic        waits;    // its last step waits until sums can leave, eight cycles after the last
    logic        side;     // it reads the side operand, and multiplies nothing
    logic [2:0]  bank;     // of the first row's pixel
    logic [11:0] count;
    logic [11:0] word;
  } tap_t;

  typedef struct packed {
    logic        writes;
    logic [31:0] address;
    logic [1:0]  width;        // a value takes 1 << width bits
    logic [23:0] pixel_pitch;
    logic [28:0] row_jump;     // from the last pixel of a tile's row to the first of the next
  } destination_t;

  // Takes one run's results. Of each `pitch` pixels, only the first `columns` are real.
  typedef struct packed {
    logic [15:0]  pixels;
    logic [13:0]  pitch;
    logic [13:0]  columns;
    logic [5:0]   blocks;
    destination_t low;      // for the results' low bytes,
    destination_t high;     // and their high bytes
    logic         whole;    // `low` gets both
    logic         tally;    // add up each channel's low bytes,
    logic         restart;  // from nothing,
    logic [4:0]   slot;     // for the blocks from this one on
  } store_t;

  // From the load unit to the on-chip memories.
  typedef struct packed {
    logic [4:0]   targets;  // a bit for each
    logic [2:0]   bank;
    logic [15:0]  word;
    logic [127:0] data;
  } fill_t;

  // What the array does with a step's operands.
  typedef struct packed {
    logic       multiply;
    logic       negative;
    logic [4:0] exponent;
    logic       drain;
    logic       commit;
    logic       spatial;
    logic [4:0] block;
  } action_t;

  typedef struct packed {
    logic        side;
    logic [2:0]  bank;
    logic [11:0] word;
    logic [11:0] stride;
    logic [3:0]  channel;  // DENSE: which byte of the word
    logic [14:0] slot;     // of the weights
    action_t     action;
  } step_t;

  // Travels beside a beat: the sums of one pixel and one block.
  typedef struct packed {
    logic       valid;
    logic       starts;  // its block
    logic [2:0] row;
    logic [4:0] block;
    logic       opens;   // a pool's window
    logic       commit;
    logic       spatial;
  } token_t;
endpackage
/* verilator lint_on UNUSEDPARAM */

`default_nettype wire
