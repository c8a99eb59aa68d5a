// How a memory is cut into columns, side by side, that each hold some bits of every word.
package irdc_memory_shape_pkg;
  // Deep memories get narrow blocks, since a multiplexer after block RAM takes too long.
  function automatic int block_column(int width, int address_bits);
    case (address_bits)
      12:      return 9;
      13:      return 4;
      14:      return 2;
      default: return address_bits < 12 ? width : 1;
    endcase
  endfunction

  // A ROM's address reaches at most this many LUTs, each of which holds 64 bits.
  function automatic int lut_column(int depth);
    return depth < 512 * 64 ? 512 / ((depth + 63) / 64) : 1;
  endfunction
endpackage
