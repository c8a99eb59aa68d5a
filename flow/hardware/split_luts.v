// Yosys has no delays for LUT6_2, so timing analysis gets the two LUTs that it stands for.
module LUT6_2 (
    input  I0, I1, I2, I3, I4, I5,
    output O5, O6
);
  parameter [63:0] INIT = 0;

  LUT6 #(.INIT(INIT)) whole (.I0(I0), .I1(I1), .I2(I2), .I3(I3), .I4(I4), .I5(I5), .O(O6));
  LUT5 #(.INIT(INIT[31:0])) lower (.I0(I0), .I1(I1), .I2(I2), .I3(I3), .I4(I4), .O(O5));
endmodule
