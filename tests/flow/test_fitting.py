import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irdc.flow import models
from irdc.flow.boards import board_names, load_board
from irdc.flow.bundle import steps
from irdc.flow.dataflow import design
from irdc.flow.hardware.memory import QUICK_LUT_WORDS
from irdc.flow.target import DoesNotFit, Target

Z2 = load_board("pynq-z2")


@pytest.fixture(scope="module")
def small(small_file):
    return steps.front(small_file)


@pytest.fixture(scope="module")
def flagship():
    return steps.front(models.resolve("irdc-voc"))


def plan(build, board=Z2, **options):
    return design.plan(build.graph, build.spec, Target(board, **options))


@given(fps=st.floats(1, 30_000))
def test_a_frame_rate_is_reached_and_folding_changes_no_value(small, fps):
    planned = plan(small, fps=fps)
    network = planned.network
    assert 1e8 / planned.report()["cycles_per_frame"] >= fps
    for name, reader in network.readers.items():
        assert network.streams[name].lanes == reader.lanes

    image = np.random.default_rng(0).integers(0, 256, small.graph.input.shape)
    streams = network.run(image)
    for sink, expected in zip(network.sinks, small.graph.evaluate(image), strict=True):
        np.testing.assert_array_equal(streams[sink], expected)


def test_the_flagship_leaves_room_to_be_placed(flagship):
    found = plan(flagship).report()
    assert found["resources"]["ff"] <= 0.55 * Z2.ff
    assert found["resources"]["slice"] < 0.9 * 13_300
    assert found["xnor_lanes"] == 17_280
    assert found["bottleneck"] == "It cannot go faster, as the shell takes in one pixel a cycle."


@pytest.mark.parametrize("board", board_names())
def test_the_flagship_takes_a_pixel_every_cycle_on_every_board(flagship, board):
    found = plan(flagship, load_board(board)).report()
    assert found["cycles_per_frame"] == 256 * 256
    assert found["binary_macs_per_frame"] >= 1.1e9
    assert found["binary_weight_bits"] >= 2.8e6
    assert found["lanes_busy"] >= 0.85
    assert found["latency_cycles"] < 300_000


def test_a_lower_frame_rate_takes_less(flagship):
    sizes = [plan(flagship, fps=fps).report()["resources"] for fps in (1500, 1100, 500, 30)]
    for key in "lut", "dsp":
        assert [size[key] for size in sizes] == sorted({size[key] for size in sizes}, reverse=True)


def test_a_slow_design_keeps_its_weights_in_block_ram(flagship):
    assert plan(flagship, load_board("kv260"), fps=60).report()["resources"]["lut"] < 12_000


def test_deep_memories_stay_out_of_luts(flagship):
    for unit in plan(flagship, fps=30).network.units:
        assert all(m.name in unit.block for m in unit.memories() if m.depth > QUICK_LUT_WORDS)


def test_a_budget_gets_the_fastest_design_within_it(flagship):
    found = plan(flagship, budget={"lut": 25_600, "dsp": 150}).report()
    assert 22_000 < found["resources"]["lut"] <= 25_600 == found["usable"]["lut"]
    assert found["resources"]["dsp"] <= 150
    assert found["bottleneck"].startswith("A faster design would run out of")
    with pytest.raises(
        DoesNotFit, match=r"reaches [\d,]+ frames/s .* 1,500 frames/s, .* are usable"
    ):
        plan(flagship, budget={"lut": 25_600}, fps=1500)


def test_a_budget_of_slices_is_kept(flagship):
    found = plan(flagship, budget={"slice": 8_000}).report()
    assert 6_500 < found["resources"]["slice"] <= 8_000 == found["usable"]["slice"]


def test_weights_that_cannot_fit_are_refused_with_their_layers(flagship):
    with pytest.raises(DoesNotFit, match=r"does not fit .* most of all \S+/Conv"):
        plan(flagship, Z2.model_copy(update={"bram36": 72, "lut": 20_000}))


def test_far_too_many_weights_are_refused_before_any_folding(flagship, monkeypatch):
    monkeypatch.delattr("irdc.flow.dataflow.folding.fold")
    with pytest.raises(DoesNotFit, match=r"its 3\.3\d Mbit are more than the 1\.\d+ Mbit"):
        plan(flagship, Z2.model_copy(update={"bram36": 20, "lut": 12_000}))


def test_a_pixel_a_cycle_is_passed_where_a_frame_rate_needs_it(flagship):
    found = plan(flagship, load_board("zcu104"), fps=3000).report()
    assert (found["feed"], found["cycles_per_frame"]) == ("rgb", 256 * 256 // 2)
    with pytest.raises(DoesNotFit, match=r"reaches 3,051 .* 4,000 frames/s, .* 2 pixels a cycle"):
        plan(flagship, load_board("zcu104"), fps=4000)
