import numpy as np
import pytest

from irdc.flow.dataflow.units.add import Add, ScaledAdd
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


@pytest.mark.parametrize(
    ("a", "b", "lanes", "even"),
    [
        (Integer(27, True), Integer(26, False), 2, False),
        (Integer(4, False), Integer(5, True), 1, True),
    ],
)
def test_scaled_add(bench, rng, a, b, lanes, even):
    shift = a.bits
    gain, bias = rng.integers(-60, 60, (2, 4)), rng.integers(-9 << shift, 9 << shift, 4)
    scales = {"gain": gain, "bias": bias, "shift": shift, "even": even, "low": -30, "high": 40}
    rounding = (lambda real: np.rint(real - 0.5)) if even else np.floor
    bench(
        ScaledAdd(shape=(3, 5, 4), in_type=a, other_type=b, lanes=lanes, **scales),
        lambda x, y: rounding((x * gain[0] + y * gain[1] + bias) / 2**shift).clip(-30, 40),
    )
