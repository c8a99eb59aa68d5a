"""Each YOLO decoder against its project's formulas, worked out one box at a time."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irdc.hw.driver.decode import select
from irdc.hw.driver.heads import level_for, score
from irdc.hw.driver.spec import Head, Spec

ANCHORS, STRIDE, CLASSES = ((10, 13), (16.5, 30)), 16, ("a", "b", "c")


def logistic(x):
    return 1 / (1 + math.exp(-x))


def with_objectness(x, y, width, height, t):
    corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    return *corners, *(logistic(t[4]) * logistic(each) for each in t[5:])


def darknet(column, row, values):
    for (width, height), t in zip(ANCHORS, values.reshape(2, -1), strict=True):
        x, y = (column + logistic(t[0])) * STRIDE, (row + logistic(t[1])) * STRIDE
        yield with_objectness(x, y, math.exp(t[2]) * width, math.exp(t[3]) * height, t)


def yolov5(column, row, values):
    for (width, height), t in zip(ANCHORS, values.reshape(2, -1), strict=True):
        x, y, w, h = (2 * logistic(each) for each in t[:4])
        centre = (x - 0.5 + column) * STRIDE, (y - 0.5 + row) * STRIDE
        yield with_objectness(*centre, w**2 * width, h**2 * height, t)


def yolox(column, row, t):
    box = t[0] + column, t[1] + row, math.exp(t[2]), math.exp(t[3])
    yield with_objectness(*(STRIDE * each for each in box), t)


def yolov8(column, row, t):
    left, top, right, bottom = (
        np.average(range(16), weights=np.exp(x)) for x in t[:64].reshape(4, 16)
    )
    x, y = column + 0.5, row + 0.5
    yield (
        *(STRIDE * each for each in (x - left, y - top, x + right, y + bottom)),
        *map(logistic, t[64:]),
    )


KINDS = {
    "yolov3": (darknet, 16, ANCHORS, (4, 16, 8)),
    "yolov5": (yolov5, 16, ANCHORS, (4, 16, 8)),
    "yolox": (yolox, 8, (), (4, 5)),
    "yolov8": (yolov8, 67, (), (64, 67)),
}


@pytest.mark.parametrize("kind", KINDS)
@given(seed=st.integers(0, 1000), threshold=st.floats(0, 0.95))
def test_the_cells_that_reach_the_level_give_every_box_that_scores_enough(kind, seed, threshold):
    formulas, channels, anchors, scored = KINDS[kind]
    rng = np.random.default_rng(seed)
    head = Head(STRIDE, 2, 3, channels, anchors, tuple(rng.uniform(0.01, 0.03, channels)), scored)
    spec = Spec.from_json(Spec(32, 48, CLASSES, (head,), kind).to_json())
    output = rng.integers(-200, 200, (2, 3, channels)).astype(np.int16)

    wanted = np.array(
        [box for y, x in np.ndindex(2, 3) for box in formulas(x, y, output[y, x] * head.scale)]
    )
    corners, scores = score(spec, [select(output, level_for(spec, threshold), head.scores)])
    found = np.hstack([corners[:, 0], scores])
    confident = (each[each[:, 4:].max(1) >= threshold] for each in (found, wanted))
    np.testing.assert_allclose(*confident, atol=1e-9)
