import numpy as np
import pytest

from irdc.flow.dataflow.units.concat import Concat
from irdc.model.integer.types import Integer


@pytest.mark.parametrize(
    ("a", "channels", "b", "other_channels", "lanes"),
    [
        (Integer(8, True), 4, Integer(8, True), 4, 4),
        (Integer(6, False), 6, Integer(4, True), 10, 2),
        (Integer(3, True), 5, Integer(5, False), 1, 1),
    ],
)
def test_concat(bench, a, channels, b, other_channels, lanes):
    layer = Concat(
        shape=(2, 3, channels), in_type=a, other_type=b, other_channels=other_channels, lanes=lanes
    )
    bench(layer, lambda x, y: np.dstack([x, y]))
