// The Xilinx primitives that the library instantiates, declared for Yosys's slang front end.
// Vivado has its own, and simulation uses none.
`ifdef __slang__
(* blackbox *)
module LUT6 #(
    parameter logic [63:0] INIT = '0
) (
    input  wire I0, I1, I2, I3, I4, I5,
    output wire O
);
endmodule

(* blackbox *)
module LUT6_2 #(
    parameter logic [63:0] INIT = '0
) (
    input  wire I0, I1, I2, I3, I4, I5,
    output wire O5, O6
);
endmodule

(* blackbox *)
module CARRY4 (
    input  wire       CI, CYINIT,
    input  wire [3:0] DI, S,
    output wire [3:0] CO, O
);
endmodule
`endif
