import numpy as np
import pytest

from irdc.flow.dataflow.units.threshold import Threshold
from irdc.model.integer.types import Integer


@pytest.mark.parametrize(
    ("kind", "lanes", "block"),
    [
        (Integer(3, False), 1, ()),
        (Integer(4, True), 3, ("thresholds",)),
        (Integer(6, False), 6, ()),
    ],
)
def test_threshold(bench, rng, kind, lanes, block):
    thresholds = np.r_[kind.low, kind.high + 1, rng.integers(kind.low, kind.high + 1, 4)]
    layer = Threshold(
        shape=(3, 5, 6), in_type=kind, lanes=lanes, block=block, thresholds=thresholds
    )
    bench(layer, lambda x: np.heaviside(x - thresholds, 1))
