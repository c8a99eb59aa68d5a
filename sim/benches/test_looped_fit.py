"""Each board's looped design fits by its estimate, and the estimate agrees with Yosys.

A whole engine takes minutes to synthesise, so this takes one row of the array. Eight of those are
half of the engine. `irdc build --synth` measures it all.
"""

import pytest

from irdc.flow.boards import load_board
from irdc.flow.hardware import delays, room, rtl, synthesis
from irdc.flow.looped.hardware import largest
from irdc.flow.target import Target

ENGINES = {"pynq-z1": 1, "pynq-z2": 1, "ultra96-v2": 1, "kv260": 2, "zcu104": 3}


@pytest.mark.parametrize("name", ENGINES)
def test_every_board_has_room_for_whole_engines(name):
    target = Target(load_board(name))
    hardware = largest(target)
    assert (hardware.engines, hardware.rows) == (ENGINES[name], 8)
    assert min(hardware.map_words, hardware.weight_words) >= 1024
    assert room.assess(hardware.resources(target.board), target)["fits"]


@pytest.mark.parametrize("name", ["pynq-z2", "kv260"])
def test_a_row_is_as_small_and_quick_as_estimated(name, tmp_path):
    board = load_board(name)
    hardware = largest(Target(board))
    sources = [path.name for path in rtl.write_sources(["irdc_looped_row"], tmp_path)]
    parameters = {"ROW": "4", "FLOPS": str(int(hardware.ultra))}
    result = synthesis.synthesise(tmp_path, sources, "irdc_looped_row", parameters, board.family)

    found, estimate = synthesis.resources(result), hardware.row(board)
    assert found.dsp == estimate.dsp
    assert found.lut == pytest.approx(estimate.lut, rel=0.03)
    assert found.ff == pytest.approx(estimate.ff, rel=0.05)
    if board.family == "xc7":
        assert not delays.endpoints(synthesis.netlist(result), delays.LIMIT_NS)
