import random
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pytest

from irdc.flow.dataflow.abreast import grouped
from irdc.flow.dataflow.units.pad import Pad
from irdc.flow.dataflow.units.window import Window
from irdc.flow.graph import BIT, window
from irdc.model.integer.types import Integer

SAME = {"kernel": (3, 3), "pads": (1, 1, 1, 1)}
STEM = {"kernel": (7, 7), "stride": (2, 2), "pads": (3, 3, 3, 3)}
SPREAD = {"kernel": (2, 4), "dilation": (2, 2), "pads": (0, 2, 1, 3)}


def windows(layer, frame):
    x = frame.reshape(layer.shape[0], layer.shape[1] * layer.abreast, -1)
    top, left = layer.pads[:2]
    result = np.full((*layer.out_shape[:2], *layer.kernel, x.shape[2]), layer.fill)
    for row, column, i, j in product(*map(range, result.shape[:4])):
        y = row * layer.stride[0] + i * layer.dilation[0] - top
        z = column * layer.stride[1] + j * layer.dilation[1] - left
        if 0 <= y < x.shape[0] and 0 <= z < x.shape[1]:
            result[row, column, i, j] = x[y, z]
    return result.reshape(layer.out_shape)


def with_ring(layer):
    (sized,) = layer.folds(layer.cycles)
    return replace(layer, held=sized.held)


@pytest.mark.parametrize(
    ("shape", "kind", "lanes", "geometry"),
    [
        ((4, 6, 8), BIT, 4, SAME),
        ((5, 7, 6), BIT, 6, {**SAME, "stride": (2, 2)}),
        ((6, 4, 6), BIT, 2, {**SAME, "stride": (2, 2), "block": ("ring",)}),
        ((1, 1, 4), BIT, 2, SAME),
        ((9, 14, 3), Integer(8, False), 3, {"kernel": (4, 4), "stride": (4, 4)}),
        (
            (6, 6, 2),
            Integer(3, True),
            1,
            {"kernel": (3, 2), "dilation": (2, 3), "pads": (2, 0, 1, 3)},
        ),
        ((4, 5, 4), Integer(5, True), 2, {**SAME, "stride": (2, 2), "fill": -11}),
        ((9, 5, 2), BIT, 2, {"kernel": (1, 1), "pads": (0, 0, -6, -1)}),
        ((6, 5, 2), Integer(4, False), 2, {"kernel": (1, 1), "stride": (2, 3)}),
        ((4, 5, 2), Integer(3, True), 2, {**SAME, "beat_taps": 9, "fill": -2}),
        (
            (7, 8, 3),
            Integer(4, False),
            6,
            {**STEM, "abreast": 2, "beat_taps": 7, "block": ("ring",)},
        ),
        (
            (5, 12, 1),
            Integer(5, False),
            4,
            {**SPREAD, "stride": (1, 3), "abreast": 4, "beat_taps": 2},
        ),
    ],
)
def test_window(bench, shape, kind, lanes, geometry):
    layer = Window(
        shape=grouped(shape, geometry.get("abreast", 1)), in_type=kind, lanes=lanes, **geometry
    )
    bench(with_ring(layer), partial(windows, layer))


def random_window(rng):
    """Any geometry that needs no irdc_pad, with a beat of one tap or more."""
    pick = rng.choice
    abreast, kind = pick([1, 1, 2, 2, 4, 8]), Integer(pick([2, 3]), pick([False, True]))
    shape = rng.randint(1, 7), abreast * rng.randint(1, max(2, 8 // abreast)), pick([1, 1, 2])
    kernel, stride, dilation = (
        (pick(sizes), pick(sizes)) for sizes in ([1, 2, 3, 3, 4, 5], [1, 1, 2, 3], [1, 1, 2])
    )
    reach = [(side - 1) * gap for side, gap in zip(kernel, dilation, strict=True)]
    before = [rng.randint(0, length) for length in reach]
    after = [rng.randint(-1, length - pad) for length, pad in zip(reach, before, strict=True)]
    geometry = window.Window(kernel, stride, dilation, (*before, *after))
    if not all(geometry.size(shape)):
        return random_window(rng)
    layer = Window(
        shape=grouped(shape, abreast),
        in_type=kind,
        abreast=abreast,
        fill=rng.randint(kind.low, kind.high),
        block=pick([(), ("ring",)]),
        **geometry._asdict(),
    )
    return with_ring(pick([each for each in layer.widths() if each.beats == 1]))


def test_random_windows(bench_all):
    rng = random.Random(0)
    bench_all([random_window(rng) for _ in range(32)], windows)


@pytest.mark.parametrize(("pads", "lanes"), [((1, 2, 0, 1), 2), ((0, 0, 2, 0), 4)])
def test_pad(bench, pads, lanes):
    layer = Pad(shape=(3, 4, 4), in_type=Integer(4, True), lanes=lanes, pads=pads, fill=-3)

    def reference(x):
        result = np.full(layer.out_shape, -3)
        result[pads[0] :, pads[1] :][:3, :4] = x
        return result

    bench(layer, reference)
