"""What passes from a network's outputs to its detections: candidate cells, then scored boxes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .spec import BOX_CHANNELS, Head, Spec

Floats = NDArray[np.floating]

IOU = 0.5  # a box suppresses weaker ones of its class that overlap it by more than this
KEEP_ALL = -32768  # the level that every output reaches


class Detection(NamedTuple):
    label: str
    score: float
    box: tuple[float, float, float, float]  # x1, y1, x2, y2 in the picture's pixels


class Candidates(NamedTuple):
    """Some cells of one head, in raster order."""

    cells: NDArray[np.integer]  # [n], row · columns + column
    values: NDArray[Any]  # [n, channels], in steps of the head's scale


class Scored(NamedTuple):
    """Boxes before any threshold or NMS."""

    corners: Floats  # [n, classes or 1, 4], in the network's pixels
    scores: Floats  # [n, classes]


class Boxes(NamedTuple):
    """Detections as arrays, best first."""

    corners: NDArray[np.float64]  # [n, 4]
    scores: NDArray[np.float64]
    classes: NDArray[np.intp]


def select(output: NDArray[Any], level: int, scores: range | None = None) -> Candidates:
    """The cells of a dense [rows, columns, channels] in which a logit of `scores` reaches `level`.

    This is what the accelerator's shell does. With no such channels, every cell is kept.
    """
    values = output.reshape(-1, output.shape[-1])
    scores = range(BOX_CHANNELS, values.shape[1]) if scores is None else scores
    reached = values[:, scores.start : scores.stop : scores.step] >= level
    cells = np.flatnonzero(reached.any(axis=1)) if reached.size else np.arange(len(values))
    return Candidates(cells, values[cells])


def dense(heads: Sequence[Head], candidates: Sequence[Candidates]) -> list[NDArray[Any]]:
    """Each head as [rows, columns, channels], if every cell was kept."""
    return [
        found.values.reshape(head.rows, head.columns, head.channels)
        for head, found in zip(heads, candidates, strict=True)
    ]


def label(spec: Spec, boxes: Boxes) -> list[Detection]:
    columns = boxes.classes.tolist(), boxes.scores.tolist(), boxes.corners.tolist()
    return [
        Detection(spec.classes[index], score, tuple(box))
        for index, score, box in zip(*columns, strict=True)
    ]
