import numpy as np
import pytest

from irdc.flow.dataflow.units.requant import Requant
from irdc.model.integer.types import Integer


@pytest.mark.parametrize(
    ("kind", "lanes", "shift", "low", "high"),
    [
        (Integer(10, False), 1, 11, -128, 127),
        (Integer(18, True), 3, 20, 0, 63),
        (Integer(30, True), 1, 30, -128, 127),
        (Integer(8, True), 2, 1, -32768, 32767),
        (Integer(4, True), 6, 9, -7, 7),
    ],
)
def test_requant(bench, rng, kind, lanes, shift, low, high):
    gain = np.r_[0, -1023, 1023, rng.integers(-600, 600, 3)]
    bias = rng.integers(low << shift, high << shift, 6) // 2
    layer = Requant(
        shape=(3, 4, 6),
        in_type=kind,
        lanes=lanes,
        gain=gain,
        bias=bias,
        shift=shift,
        low=low,
        high=high,
    )
    bench(layer, lambda x: np.clip(np.floor((x * gain + bias) / 2**shift), low, high))


def test_ties_round_to_even(bench):
    gain, bias = np.array([2, -4, 6]), np.array([4, 12, 5])
    limits = {"shift": 3, "even": True, "low": -19, "high": 21}
    layer = Requant(shape=(4, 5, 3), in_type=Integer(6, True), gain=gain, bias=bias, **limits)
    bench(layer, lambda x: np.rint((x * gain + bias - 4) / 8).clip(-19, 21))
