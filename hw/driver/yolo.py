"""Boxes from heads whose scores are sigmoids: irdc's anchor-free one, and four YOLOs.

A decoder takes some cells' rows of `grid`, their real values as [n, channels], and the first
channel that is a score. It gives corners in cells, and each class's score.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from .decode import Candidates, Floats, Scored
from .operators import sigmoid, softmax
from .spec import ANCHOR_FREE, BOX_CHANNELS, YOLOV3, YOLOV5, YOLOV8, YOLOX, Head

Decoded = tuple[Floats, Floats]

OBJECTNESS = BOX_CHANNELS  # the channel after a box's, in every YOLO but v8
_OUTWARDS = np.array([-1.0, -1, 1, 1])


@lru_cache(maxsize=8)
def _tables(heads: tuple[Head, ...]) -> list[tuple[Floats, Floats]]:
    """Each head's scale, and its grid.

    A grid's row is a cell's column and row twice, its stride, then its anchors' sizes in cells.
    """
    tables = []
    for head in heads:
        y, x = np.divmod(np.arange(head.cells), head.columns)
        shared = np.tile([head.stride, *np.ravel(head.anchors) / head.stride], (head.cells, 1))
        grid = np.column_stack([x, y, x, y, shared]).astype(float)
        tables.append((np.array(head.scale), grid))
    return tables


def _exp(values: Floats) -> Floats:
    return np.exp(np.minimum(values, 50))  # Wider than any picture, and its area is finite.


def _from_sides(grid: Floats, distances: Floats) -> Floats:
    """`distances` run from a cell's centre to the left, top, right and bottom."""
    return grid[:, :4] + 0.5 + _OUTWARDS * distances


def _with_objectness(centres: Floats, sizes: Floats, values: Floats) -> Decoded:
    corners = np.concatenate([centres - sizes / 2, centres + sizes / 2], -1)
    chances = sigmoid(values[..., OBJECTNESS:]).reshape(-1, values.shape[-1] - OBJECTNESS)
    return corners.reshape(-1, 4), chances[:, :1] * chances[:, 1:]


def _by_anchor(grid: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
    """The cells, the anchors and the values, each as [n, anchors or 1, fields]."""
    anchors = grid[:, 5:].reshape(len(grid), -1, 2)
    return grid[:, None, :2], anchors, values.reshape(*anchors.shape[:2], -1)


def anchor_free(grid: Floats, values: Floats, first: int) -> Decoded:
    """The logarithms of the distances to the four sides, then a logit for each class."""
    return _from_sides(grid, _exp(values[:, :first])), sigmoid(values[:, first:])


def yolov3(grid: Floats, values: Floats, first: int) -> Decoded:
    """Darknet's `get_yolo_box`: centre = cell + σ(t), size = anchor · exp(t)."""
    cells, anchors, values = _by_anchor(grid, values)
    centres = cells + sigmoid(values[..., :2])
    return _with_objectness(centres, anchors * _exp(values[..., 2:4]), values)


def yolov5(grid: Floats, values: Floats, first: int) -> Decoded:
    """YOLOv5's `Detect`: centre = cell + 2σ(t) − ½, size = anchor · (2σ(t))²."""
    cells, anchors, values = _by_anchor(grid, values)
    doubled = 2 * sigmoid(values[..., :BOX_CHANNELS])
    return _with_objectness(cells + doubled[..., :2] - 0.5, anchors * doubled[..., 2:] ** 2, values)


def yolox(grid: Floats, values: Floats, first: int) -> Decoded:
    """YOLOX's `demo_postprocess`: centre = cell + t, size = exp(t)."""
    return _with_objectness(grid[:, :2] + values[:, :2], _exp(values[:, 2:4]), values)


def yolov8(grid: Floats, values: Floats, first: int) -> Decoded:
    """Ultralytics' `DFL` and `dist2bbox`: each side's distance is the mean of a softmax's bins."""
    bins = first // BOX_CHANNELS
    sides = values[:, :first].reshape(-1, BOX_CHANNELS, bins)
    distances = softmax(sides) @ np.arange(bins, dtype=float) if bins > 1 else sides[..., 0]
    return _from_sides(grid, distances), sigmoid(values[:, first:])


DECODERS: Mapping[str, Callable[[Floats, Floats, int], Decoded]] = {
    ANCHOR_FREE: anchor_free,
    YOLOV3: yolov3,
    YOLOV5: yolov5,
    YOLOV8: yolov8,
    YOLOX: yolox,
}


def decode(kind: str, heads: tuple[Head, ...], candidates: Sequence[Candidates]) -> Scored:
    """All the heads go through the decoder together, and must have a candidate between them."""
    parts = list(zip(_tables(heads), candidates, strict=True))
    grid = np.concatenate([grid.take(found.cells, 0) for (_, grid), found in parts])
    values = np.concatenate([found.values * scale for (scale, _), found in parts])
    corners, scores = DECODERS[kind](grid, values, heads[0].scores.start)
    return Scored((corners.reshape(len(grid), -1) * grid[:, 4:5]).reshape(-1, 1, 4), scores)
