import pytest

from irdc.flow.hardware import synthesis

TOP = """
module irdc_top (
    input wire clk_i, input wire write_i, input wire hold_i, input wire [11:0] from_i, to_i,
    input wire [71:0] data_i, output logic [71:0] data_o, output logic [39:0] held_o
);
  logic [71:0] words[4096];
  always_ff @(posedge clk_i) begin
    if (write_i) words[to_i] <= data_i;
    else data_o <= words[from_i];
    if (hold_i) held_o <= data_i[39:0];
  end
endmodule
"""


@pytest.mark.parametrize(("family", "bram36", "uram"), [("xc7", 8, 0), ("xcup", 0, 1)])
def test_each_family_has_its_own_mapping(tmp_path, family, bram36, uram):
    (tmp_path / "top.sv").write_text(TOP)
    (tmp_path / "sources.f").write_text("top.sv\n")
    figures = synthesis.measure(tmp_path, family)
    assert (figures["resources"]["bram36"], figures["resources"]["uram"]) == (bram36, uram)
    assert ("logic_delay_ns" in figures) == (family == "xc7")
    result = synthesis.synthesise(tmp_path, ["top.sv"], "irdc_top", {}, family)
    assert synthesis.fanout(result)["hold_i"] == 40
    assert 40 in synthesis.control_sets(result)
