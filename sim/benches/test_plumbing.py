"""The modules that pass values on unchanged."""

import numpy as np
import pytest

from irdc.flow.dataflow.units.buffer import Buffer
from irdc.flow.dataflow.units.fork import Fork
from irdc.flow.dataflow.units.width_converter import WidthConverter
from irdc.model.integer.types import Integer

STREAM = {"shape": (3, 4, 12), "in_type": Integer(5, True)}


@pytest.mark.parametrize("outputs", ["ab", "abc"])
def test_fork(bench, outputs):
    bench(Fork(**STREAM, lanes=2, outputs=tuple(outputs)), np.copy)


@pytest.mark.parametrize(("lanes", "to_lanes"), [(1, 6), (12, 2), (2, 4)])
def test_resize(bench, lanes, to_lanes):
    bench(WidthConverter(**STREAM, lanes=lanes, to_lanes=to_lanes), np.copy)


@pytest.mark.parametrize(
    ("depth", "block"), [(2, ()), (40, ()), (40, ("words",)), (1100, ("words",))]
)
def test_buffer(bench, depth, block):
    stream = {**STREAM, "shape": (5 if depth > 1000 else 1, 6, 12)}
    bench(Buffer(**stream, depth=depth, block=block), np.copy)


@pytest.mark.parametrize(
    ("module", "parameters"),
    [("irdc_skid", {}), ("irdc_fifo", {"DEPTH": 3}), ("irdc_fifo", {"DEPTH": 16, "BLOCK": 1})],
)
def test_a_word_passes_every_cycle(stream_bench, rng, module, parameters):
    words = rng.integers(0, 256, 200).tolist()
    (cycles,) = stream_bench(module, parameters, [words], [8], [words], [8])
    assert set(np.diff(cycles)) == {1}
