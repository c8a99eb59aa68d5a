import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import nms

from irdc.hw.driver.decode import Scored, label, select
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.heads import level_for, score
from irdc.hw.driver.letterbox import Placement
from irdc.hw.driver.selection import Selection, View, choose
from irdc.hw.driver.spec import Head, Spec
from irdc.hw.driver.tiles import Window

SPEC = Spec(96, 128, tuple("abc"), (Head(8, 12, 16, 7), Head(16, 6, 8, 7)))
NATIVE = Placement.of((96, 128), 96, 128)


def decode(spec, outputs, place, threshold=0.3, iou=0.5, limit=None):
    candidates = [select(output, level_for(spec, threshold)) for output in outputs]
    view = View(score(spec, candidates), place, Window(0, 0, place.x.source, place.y.source))
    return label(spec, choose([view], [view.window], threshold, Selection(iou, 1, limit)))


def background():
    return [np.full((h.rows, h.columns, h.channels), -5000, np.int16) for h in SPEC.heads]


def reference(outputs, threshold, iou):
    """One cell at a time, then torchvision's NMS."""
    found = {name: [] for name in SPEC.classes}
    for head, output in zip(SPEC.heads, outputs, strict=True):
        for y, x in np.ndindex(head.rows, head.columns):
            cell = output[y, x] / 256
            left, top, right, bottom = np.exp(cell[:4])
            box = np.array([x - left, y - top, x + right, y + bottom]) + 0.5
            box = np.clip(box * head.stride, 0, [128, 96, 128, 96])
            for name, logit in zip(SPEC.classes, cell[4:], strict=True):
                if (score := 1 / (1 + math.exp(-logit))) >= threshold:
                    found[name].append([score, *box])
    kept = []
    for name, rows in found.items():
        table = torch.tensor(rows, dtype=torch.float64).reshape(-1, 5)
        kept += [(name, *table[k].tolist()) for k in nms(table[:, 1:], table[:, 0], iou)]
    return sorted(kept, key=lambda row: -row[1])


@given(st.integers(0, 1000), st.floats(0, 1), st.sampled_from([0.3, 0.55]))
def test_it_agrees_with_torchvision(seed, threshold, iou):
    rng = np.random.default_rng(seed)
    logits = iter(3 * rng.permutation(720) - 1400)  # all different, so that order is certain
    outputs = background()
    for output in outputs:
        output[..., :4] = rng.integers(-100, 400, output[..., :4].shape)
        output[..., 4:].flat = [next(logits) for _ in output[..., 4:].flat]
    found, expected = (
        decode(SPEC, outputs, NATIVE, threshold, iou),
        reference(outputs, threshold, iou),
    )
    assert [d.label for d in found] == [row[0] for row in expected]
    np.testing.assert_allclose([(d.score, *d.box) for d in found], [row[1:] for row in expected])
    assert decode(SPEC, outputs, NATIVE, threshold, iou, limit=5) == found[:5]
    assert decode(SPEC, [o.astype(np.float32) for o in outputs], NATIVE, threshold, iou) == found


def test_boxes_are_in_the_pictures_pixels_and_none_is_in_the_border():
    outputs = background()
    outputs[0][5, 3] = outputs[0][0, 3] = 0, 0, 0, 0, -5000, 0, -5000
    wide = Placement.of((96, 256), 96, 128)  # halved, and 24 rows down
    assert decode(SPEC, outputs, wide) == [("b", 0.5, (40, 24, 72, 56))]


def test_a_class_keeps_its_own_box_when_the_first_window_has_no_regions():
    windows = [Window(0, 0, 128, 96), Window(0, 0, 128, 96)]
    nothing = Scored(np.zeros((0, 1, 4)), np.zeros((0, 2)))
    region = Scored(np.array([[[1.0, 2, 30, 40], [50, 60, 70, 80]]]), np.array([[0.1, 0.8]]))
    views = [View(each, NATIVE, windows[0]) for each in (nothing, region)]
    assert choose(views, windows, 0.5).corners.tolist() == [[50, 60, 70, 80]]


@pytest.mark.filterwarnings("error")
def test_saturated_outputs():
    outputs = background()
    assert decode(SPEC, outputs, NATIVE) == []
    outputs[1][2, 2] = 32767, 32767, 32767, 32767, 32767, -32768, -32768
    assert decode(SPEC, outputs, NATIVE) == [("a", 1.0, (0, 0, 128, 96))]
    assert len(decode(SPEC, outputs, NATIVE, 0)) > 3


@given(st.floats(1e-6, 1 - 1e-6))
def test_the_level_is_the_lowest_logit_that_scores_enough(threshold):
    below, at = torch.sigmoid((torch.tensor([-1, 0]).double() + level_for(SPEC, threshold)) / 256)
    assert below < threshold <= at + 1e-15


@pytest.mark.parametrize("threshold", [-0.1, 30, math.nan])
def test_a_threshold_that_is_no_probability_is_refused(threshold):
    with pytest.raises(IrdcError, match="from 0 to 1"):
        level_for(SPEC, threshold)
