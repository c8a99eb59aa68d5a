import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irdc.flow import models
from irdc.flow.boards import board_names, load_board
from irdc.flow.dataflow import fitting, report
from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.lowering.cut import lower
from irdc.hw.driver.errors import IrdcError

Z2 = load_board("pynq-z2")


def lowered(path):
    model = qonnx_file.load(path)
    return lower(model), qonnx_file.spec_of(model)


@pytest.fixture(scope="module")
def small(small_file):
    return lowered(small_file)


@pytest.fixture(scope="module")
def flagship():
    return lowered(models.resolve("irdc-voc"))


def figures(network, board, fps=None):
    return report.estimate(fitting.fit(*network, board, 100, fps), network[1], board, 100)


@given(fps=st.floats(1, 32_000))
def test_a_frame_rate_is_reached_and_folding_changes_no_value(small, fps):
    network, spec = small
    folded = fitting.fit(network, spec, Z2, 100, fps)
    assert 1e8 / fitting.cycles_per_frame(folded, spec) >= fps
    for name, reader in folded.readers.items():
        assert folded.streams[name].lanes == reader.lanes

    image = np.random.default_rng(0).integers(0, 256, (spec.height, spec.width, 3))
    before, after = network.run(image), folded.run(image)
    for old, new in zip(network.sinks, folded.sinks, strict=True):
        np.testing.assert_array_equal(before[old], after[new])


@pytest.mark.parametrize("board", board_names())
def test_the_flagship_takes_a_pixel_every_cycle_on_every_board(flagship, board):
    found = figures(flagship, load_board(board))
    assert found["cycles_per_frame"] == 256 * 256
    assert found["binary_macs_per_frame"] >= 1.1e9
    assert found["binary_weight_bits"] >= 2.8e6
    assert found["lanes_busy"] >= 0.85
    assert found["latency_cycles"] < 300_000


def test_a_lower_frame_rate_takes_less(flagship):
    sizes = [figures(flagship, Z2, fps)["resources"] for fps in (1500, 1100, 500, 30)]
    for key in "lut", "dsp":
        assert [size[key] for size in sizes] == sorted({size[key] for size in sizes}, reverse=True)


def test_a_smaller_chip_gets_the_fastest_design_that_fits(flagship):
    board = Z2.model_copy(update={"lut": 32_000})
    found = figures(flagship, board)
    assert 0.7 * board.lut < found["resources"]["lut"] <= 0.8 * board.lut
    with pytest.raises(
        IrdcError,
        match=r"it needs .* where.*\n.*kv260 holds it at 1,525 frames/s; pynq-z1 .*it reaches",
    ):
        figures(flagship, board, 1.15e8 / found["cycles_per_frame"])


def test_weights_that_cannot_fit_are_refused_with_their_layers(flagship):
    with pytest.raises(IrdcError, match=r"most of all in .*blocks\.\d+/conv/Conv.*\n.*zcu104"):
        figures(flagship, Z2.model_copy(update={"bram36": 40, "lut": 20_000}))


def test_more_than_a_pixel_a_cycle_is_refused(small):
    with pytest.raises(IrdcError, match=r"no board reaches 40,000 frames/s.*\n.*reaches 32,552"):
        figures(small, Z2, 40_000)


def test_a_board_that_is_too_small_says_by_how_much(flagship):
    board = Z2.model_copy(update={"bram36": 20, "lut": 12_000})
    found = fitting.prospect(*flagship, board, 100)
    assert not found.fits
    assert f"is {found.load:.3g} times too small" in str(found)
    for factor, fits in ((0.7 * found.load, False), (1.1 * found.load, True)):
        larger = {key: round(factor * getattr(board, key)) for key in ("bram36", "lut")}
        assert fitting.prospect(*flagship, board.model_copy(update=larger), 100).fits == fits
