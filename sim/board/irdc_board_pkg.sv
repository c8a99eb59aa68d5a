// What the memory's ports share: its bytes, and its time.
//
// The bytes are those of the file +memory=, which the host reads and writes. The file +allocated=
// has a non-zero byte for each 8 bytes that the accelerator may touch.
package irdc_board_pkg;
  int memory, allocated;
  real port_cycles_per_byte, total_cycles_per_byte;
  real memory_free;  // the cycle from which no port has booked the memory

  function automatic void open();
    string path;
    int seed;
    if ($value$plusargs("memory=%s", path)) memory = $fopen(path, "r+b");
    if ($value$plusargs("allocated=%s", path)) allocated = $fopen(path, "rb");
    void'($value$plusargs("port_cycles_per_byte=%f", port_cycles_per_byte));
    void'($value$plusargs("total_cycles_per_byte=%f", total_cycles_per_byte));
    if ($value$plusargs("seed=%d", seed)) void'($urandom(seed));
  endfunction

  function automatic real later(real first, real second);
    return first > second ? first : second;
  endfunction

  // Go to a burst in the file. Flushing drops what the C library read before the host wrote.
  function automatic void seek(int address, int bytes);
    $fflush(allocated);
    void'($fseek(allocated, address / 8, 0));
    repeat (bytes / 8) begin
      automatic int flag = $fgetc(allocated);
      if (flag <= 0) $fatal(1, "a burst at %h is outside every buffer", address);
    end
    $fflush(memory);
    void'($fseek(memory, address, 0));
  endfunction
endpackage
