"""Detections, and how the anchor-free detector's outputs become them."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import IrdcError
from .letterbox import Placement
from .nms import suppress
from .spec import BOX_CHANNELS, THRESHOLD, UNIT, Spec

IOU = 0.5  # a box suppresses weaker ones of its class that overlap it by more than this
KEEP_ALL = -32768  # the level that every output reaches


class Detection(NamedTuple):
    label: str
    score: float
    box: tuple[float, float, float, float]  # x1, y1, x2, y2 in the picture's pixels


class Candidates(NamedTuple):
    """Some cells of one head, in raster order."""

    cells: NDArray[np.integer]  # [n], row · columns + column
    values: NDArray[Any]  # [n, channels], in units of 1/256


class Boxes(NamedTuple):
    """Detections as arrays, best first."""

    corners: NDArray[np.float64]  # [n, 4]
    scores: NDArray[np.float64]
    classes: NDArray[np.intp]


def level_of(threshold: float) -> int:
    """The lowest 16-bit logit whose score reaches `threshold`."""
    if not 0 <= threshold <= 1:
        raise IrdcError(f"the score threshold must be from 0 to 1, not {threshold}")
    if threshold in (0, 1):
        return 32767 if threshold else KEEP_ALL
    return max(KEEP_ALL, math.ceil(UNIT * math.log(threshold / (1 - threshold))))


def select(output: NDArray[Any], level: int) -> Candidates:
    """The cells of a dense [rows, columns, channels] in which some class logit reaches `level`.

    An output with no class channels is kept whole.
    """
    values = output.reshape(-1, output.shape[-1])
    reached = values[:, BOX_CHANNELS:] >= level
    cells = np.flatnonzero(reached.any(axis=1)) if reached.size else np.arange(len(values))
    return Candidates(cells, values[cells])


def find_boxes(
    spec: Spec,
    candidates: Sequence[Candidates],
    placement: Placement,
    level: int,
    iou: float = IOU,
    limit: int | None = None,
) -> Boxes:
    """Decode each head's candidates and keep the best `limit` boxes that survive per-class NMS."""
    values = np.concatenate([head.values for head in candidates])
    grid = np.concatenate(
        [grid[head.cells] for grid, head in zip(_grids(spec), candidates, strict=True)]
    )
    distances = np.exp(values[:, :BOX_CHANNELS].astype(np.float64) / UNIT)
    corners = placement.to_picture(grid[:, 0] + grid[:, 1] * distances)

    visible = (corners[:, 2:] > corners[:, :2]).all(1, keepdims=True)  # not wholly in the border
    cells, classes = np.nonzero((values[:, BOX_CHANNELS:] >= level) & visible)
    logits = values[cells, classes + BOX_CHANNELS].astype(np.float64) / UNIT
    order = np.argsort(-logits, kind="stable")
    kept = order[suppress(corners, cells[order].tolist(), classes[order].tolist(), iou, limit)]
    return Boxes(corners[cells[kept]], 1 / (1 + np.exp(-logits[kept])), classes[kept])


def label(spec: Spec, boxes: Boxes) -> list[Detection]:
    columns = boxes.classes.tolist(), boxes.scores.tolist(), boxes.corners.tolist()
    return [
        Detection(spec.classes[index], score, tuple(box))
        for index, score, box in zip(*columns, strict=True)
    ]


def decode(
    spec: Spec,
    outputs: Sequence[NDArray[Any]],
    placement: Placement,
    threshold: float = THRESHOLD,
    iou: float = IOU,
    limit: int | None = None,
) -> list[Detection]:
    """Detections, best first, from dense outputs: integers, or floats in the same units."""
    level = level_of(threshold)
    candidates = [select(output, level) for output in outputs]
    return label(spec, find_boxes(spec, candidates, placement, level, iou, limit))


@cache
def _grids(spec: Spec) -> list[NDArray[np.float64]]:
    """For each head, [cells, 2, 4]: corners = grid[:, 0] + grid[:, 1] · distances."""
    grids = []
    for head in spec.heads:
        y, x = np.divmod(np.arange(head.cells), head.columns)
        centres = np.stack([x, y, x, y], axis=1) + 0.5
        signs = np.broadcast_to([-1, -1, 1, 1], centres.shape)
        grids.append(head.stride * np.stack([centres, signs], axis=1))
    return grids
