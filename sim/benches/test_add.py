import numpy as np
import pytest

from irdc.flow.dataflow.units import Add
from irdc.model.integer.types import Integer


@pytest.mark.parametrize(
    ("a", "b", "lanes", "low", "high"),
    [
        (Integer(6, False), Integer(8, True), 2, 0, 63),
        (Integer(5, True), Integer(3, True), 1, -20, 18),
        (Integer(4, False), Integer(4, False), 4, 0, 31),
    ],
)
def test_add(bench, a, b, lanes, low, high):
    layer = Add(shape=(3, 5, 4), in_type=a, other_type=b, lanes=lanes, low=low, high=high)
    bench(layer, lambda x, y: np.maximum(np.minimum(x + y, high), low))
