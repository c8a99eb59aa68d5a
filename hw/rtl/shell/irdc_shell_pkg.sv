// Types that the parts of the shell share. docs/shell.md describes the registers.
package irdc_shell_pkg;
  typedef logic [3:0] frame_t;  // frames since the start, modulo 16
  typedef logic [2:0] slot_t;  // a frame's place in the queue: the low bits of its number

  // The words of a slot. The driver reads STARTED and DONE, and writes the others. Those from ENTRY
  // on are a looped design's, where BASE and SIZE each begin a table with a word for each buffer.
  typedef enum logic [4:0] {
    SOURCE, LAYOUT, Y_STEP, Y_SPAN, Y_LAST, X_STEP, X_SPAN, X_LAST, RESULTS, LEVEL, STARTED, DONE,
    ENTRY, WORDS, SHAPE, BASE = 16, SIZE = 24
  } field_e;

  // As a height or width, this leaves the size of the network's input to each slot's SHAPE.
  typedef enum int unsigned {ANY_SIZE} size_e;

  /* verilator lint_off UNUSEDPARAM */
  localparam logic [23:0] PAD = {3{8'd114}};  // the grey that stands where there is no picture
  /* verilator lint_on UNUSEDPARAM */

  // What halts the shell, in the order of the STATUS register.
  typedef struct packed {
    logic engine;  // the looped engine cannot run its program
    logic bounds;  // it tried to reach outside its buffers
    logic write;   // memory answered with an error
    logic read;
  } errors_t;

  // A write to a slot, seen by every part that keeps a field.
  typedef struct packed {
    logic        enable;
    slot_t       slot;
    logic [4:0]  field;
    logic [31:0] data;
  } store_t;

  typedef struct packed {
    logic        bgr;
    logic [13:0] last_byte;  // of those needed from each row
    logic [15:0] stride;     // bytes from one row to the next
  } layout_t;

  // Where one network row or column falls in the picture.
  typedef struct packed {
    logic        border;    // outside the picture
    logic        opens;     // the first inside it
    logic        last;      // the network's last
    logic [11:0] index;
    logic [7:0]  fraction;  // the weight of index + 1, in 256ths
  } sample_t;

  // A place in the endless run of bytes that passes through a row buffer.
  typedef logic [14:0] position_t;

  // One network row: a blend of two picture rows, each in its own row buffer.
  typedef struct packed {
    logic            border;
    logic            last;
    logic            bgr;
    logic            blends;  // the second row has some weight
    logic [7:0]      fraction;
    position_t [1:0] origin;
  } row_t;

  // How one network pixel is made from the 2x2 picture pixels round it.
  typedef struct packed {
    logic [1:0] ends;  // it is the last of its picture, of its row
    logic       border;
    logic       bgr;
    logic [7:0] y_fraction;
    logic [7:0] x_fraction;
  } blend_t;

  typedef struct packed {
    logic [28:0] word;  // the address of the first 64-bit word
    logic [3:0]  len;   // beats, less one
  } read_t;

  typedef struct packed {
    slot_t       slot;
    logic [24:0] line;  // the offset in the frame's results, in 128-byte lines
    logic [3:0]  len;   // beats, less one
    logic        last;  // of this head in this frame
  } write_t;

  // A cell's record is its 32-bit number and its 16-bit channels, padded to 64-bit words.
  function automatic int unsigned record_words(int unsigned channels);
    return (channels + 5) / 4;
  endfunction
endpackage
