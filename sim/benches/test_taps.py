import numpy as np
import pytest

from irdc.flow.dataflow.units.taps import Depthwise, ShiftSum, TapMax
from irdc.flow.graph import BIT
from irdc.model.integer.types import Integer


@pytest.mark.parametrize(
    ("kind", "taps", "channels", "lanes"), [(Integer(8, True), 9, 12, 2), (BIT, 4, 3, 6)]
)
def test_tap_max(bench, kind, taps, channels, lanes):
    layer = TapMax(shape=(2, 3, taps * channels), in_type=kind, taps=taps, lanes=lanes)
    bench(layer, lambda x: np.max(np.split(x, taps, 2), 0))


@pytest.mark.parametrize(
    ("kind", "top", "taps", "channels", "lanes"),
    [(BIT, 1, 9, 12, 2), (Integer(4, False), 15, 9, 4, 12), (Integer(8, True), 127, 1, 5, 1)],
)
def test_depthwise(bench, rng, kind, top, taps, channels, lanes):
    weights = rng.integers(-top, top + 1, (taps, channels))
    weights[:, 0], weights[:, 1] = top, -top
    most = taps * top * max(kind.high, -kind.low)
    layer = Depthwise(
        shape=(2, 3, taps * channels),
        in_type=kind,
        taps=taps,
        lanes=lanes,
        weights=weights,
        sum_type=Integer.holding(-most, most),
    )
    bench(
        layer, lambda x: sum(tap * w for tap, w in zip(np.split(x, taps, 2), weights, strict=True))
    )


def test_tap_abs_max(bench):
    layer = TapMax(shape=(2, 3, 15), in_type=Integer(3, True), taps=5, lanes=15, rule="abs-max")

    def reference(x):
        taps = np.stack(np.split(x, 5, 2))
        return np.take_along_axis(taps, (2 * abs(taps) + (taps > 0)).argmax(0)[None], 0)[0]

    bench(layer, reference)


@pytest.mark.parametrize(
    ("kind", "shifts", "span", "lanes"),
    [(Integer(7, False), (0, 1, 0, 1, 2, 1), 2, 2), (Integer(5, True), (0, 2, 1, 0, 3, 0), 2, 12)],
)
def test_shift_sum(bench, kind, shifts, span, lanes):
    fields = {"taps": len(shifts), "span": span, "shifts": shifts, "lanes": lanes}
    bench(
        ShiftSum(shape=(2, 3 * span, 12), in_type=kind, **fields),
        lambda x: np.einsum("yxtc,t->yxc", x.reshape(2, 3, -1, 4), 2 ** np.array(shifts)),
    )
