import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from irdc.flow.dataflow.units.taps import Depthwise, ShiftSum, TapMax
from irdc.flow.graph import BIT
from irdc.model.integer.types import Integer


def reduced(layer, x):
    taps = np.stack(np.split(x, layer.taps, 2), 2)
    if isinstance(layer, Depthwise):
        return np.einsum("yxtc,tc->yxc", taps, layer.weights)
    if isinstance(layer, ShiftSum):
        return np.einsum("yxtc,t->yxc", taps, 2 ** np.array(layer.shifts))
    rank = 2 * abs(taps) + (taps > 0) if layer.rule == "abs-max" else taps
    return np.take_along_axis(taps, rank.argmax(2)[:, :, None], 2)[:, :, 0]


@pytest.mark.parametrize(
    ("kind", "taps", "channels", "lanes"), [(Integer(8, True), 9, 12, 2), (BIT, 4, 3, 6)]
)
def test_tap_max(bench, kind, taps, channels, lanes):
    layer = TapMax(shape=(2, 3, taps * channels), in_type=kind, taps=taps, lanes=lanes)
    bench(layer, partial(reduced, layer))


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
    bench(layer, partial(reduced, layer))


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


def random_taps(rng):
    """Any of the units, with a beat of one tap or more."""
    taps, channels = rng.choice([2, 3, 4, 5, 6, 7, 9, 12]), rng.randint(1, 2)
    kind = rng.choice([BIT, Integer(3, False), Integer(2, True), Integer(4, True)])
    stream = {"shape": (2, 3, taps * channels), "in_type": kind, "taps": taps}
    weights = np.reshape(rng.choices(range(-8, 8), k=taps * channels), (taps, channels))
    layer = rng.choice(
        [
            TapMax(**stream),
            TapMax(**stream, rule="abs-max" if kind.signed else "max"),
            ShiftSum(**stream, shifts=tuple(rng.choices(range(3), k=taps))),
            Depthwise(**stream, weights=weights, sum_type=Integer(11, True)),
        ]
    )
    return replace(layer, lanes=rng.choice([n for n in layer.lane_choices() if n > channels]))


def test_random_taps(bench_all):
    rng = random.Random(0)
    bench_all([random_taps(rng) for _ in range(24)], reduced)
