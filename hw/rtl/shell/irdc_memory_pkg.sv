// The looped engine's view of memory: a few buffers of wide words. docs/shell.md describes it.
package irdc_memory_pkg;
  typedef logic [127:0] word_t;

  // An engine reads the first five, and writes only SCRATCH and OUTPUT. PICTURE is the scaler's.
  typedef enum logic [2:0] {PROGRAM, WEIGHTS, SCRATCH, INPUT, OUTPUT, PICTURE} buffer_e;

  typedef struct packed {
    logic [2:0]  buffer;
    logic [25:0] word;  // from the start of the buffer
  } address_t;

  // A run of words, with any alignment.
  typedef struct packed {
    address_t    address;
    logic [19:0] words;  // at least one
  } request_t;

  // The part of a request that lies in one block of 16 words.
  typedef struct packed {
    address_t   address;
    logic [3:0] len;   // words, less one
    logic       last;  // of its request
  } burst_t;

  // From the looped shell to every dock.
  typedef struct packed {
    irdc_shell_pkg::store_t store;
    irdc_shell_pkg::frame_t scaled;  // jobs whose pictures are in memory
    logic                   halt;    // start no more bursts
  } orders_t;

  // From a dock to the shell.
  typedef struct packed {
    irdc_shell_pkg::frame_t  through;  // jobs that its engine has done, or that were another's
    irdc_shell_pkg::errors_t errors;
    logic                    quiet;    // no burst is under way
  } progress_t;

  // Scaled pictures on their way to memory: a stream of bursts, and one of their words.
  typedef struct packed {
    irdc_shell_pkg::slot_t slot;
    burst_t                burst;
    logic                  burst_valid;
    word_t                 word;
    logic [3:0]            lanes;  // as irdc_memory_writer takes them
    logic                  word_valid;
  } picture_t;

  typedef struct packed {
    logic burst;
    logic word;
    logic done;  // for one cycle: a whole picture is in memory
  } picture_ready_t;
endpackage
