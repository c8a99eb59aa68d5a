"""The host's half of Faster R-CNN: proposals, RoI pooling and the RoI head."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .decode import Floats, Scored
from .nms import suppress
from .operators import softmax
from .scored import MAX_CANDIDATES, OFFSET_WEIGHTS, anchor_boxes, move, real
from .spec import BOX_CHANNELS, Spec

# From [regions, channels, POOLED, POOLED] of features, in the units of the network's first output,
# to each region's offsets for every class, then the background's logit and the classes'.
RoiHead = Callable[[NDArray[Any]], NDArray[Any]]

POOLED = 7
PROPOSAL_IOU = 0.7
LEAST_SIDE = 1.0


class Regions(NamedTuple):
    """One picture's proposals, and what an RoI head that has already run made of them."""

    boxes: Floats
    values: NDArray[Any]


def propose(spec: Spec, output: NDArray[Any]) -> Floats:
    """The likeliest boxes that survive NMS. Each anchor has four offsets and a logit."""
    values = real(output, BOX_CHANNELS + 1)
    best = np.argsort(-values[:, BOX_CHANNELS], kind="stable")[:MAX_CANDIDATES]
    boxes = move(anchor_boxes(spec)[best], values[best, :BOX_CHANNELS])
    boxes = boxes.clip(0, np.array([spec.width, spec.height] * 2, np.float32))
    rows = np.flatnonzero((boxes[:, 2:] - boxes[:, :2] >= LEAST_SIDE).all(1))
    return boxes[
        rows[suppress(boxes, rows.tolist(), [0] * len(rows), PROPOSAL_IOU, spec.proposals)]
    ]


def pool_regions(features: NDArray[Any], boxes: Floats) -> NDArray[Any]:
    """Girshick's RoI pooling of [rows, columns, channels], with boxes in cells.

    A bin that lies off the map is 0.
    """
    pooled = np.zeros((len(boxes), POOLED, POOLED, features.shape[2]), features.dtype)
    edges = np.arange(POOLED + 1, dtype=np.float32)
    for region, (x1, y1, x2, y2) in zip(pooled, np.floor(boxes + 0.5).astype(int), strict=True):
        bins = features[y1 : y2 + 2, x1 : x2 + 2]  # Rounding can take the last bin a cell further.
        if not bins.size:
            continue
        for axis, length in enumerate((y2 - y1 + 1, x2 - x1 + 1)):
            cuts = edges * (np.float32(length) / np.float32(POOLED))
            starts, ends = np.floor(cuts[:-1]).astype(int), np.ceil(cuts[1:]).astype(int)
            starts = starts[starts < bins.shape[axis]]
            cells = starts[:, None] + np.arange((ends[: len(starts)] - starts).max())
            last = np.minimum(ends[: len(starts), None], bins.shape[axis]) - 1
            bins = bins.take(np.minimum(cells, last), axis).max(axis + 1)
        region[: bins.shape[0], : bins.shape[1]] = bins
    return pooled.transpose(0, 3, 1, 2)


def crop_regions(spec: Spec, outputs: Sequence[NDArray[Any]]) -> tuple[Floats, NDArray[Any]]:
    """The proposals and the RoI head's input, from the network's features and proposal logits."""
    boxes = propose(spec, outputs[1])
    return boxes, pool_regions(outputs[0], boxes / spec.heads[0].stride)


def faster_rcnn(spec: Spec, outputs: Sequence[NDArray[Any]], roi_head: RoiHead | Regions) -> Scored:
    """Each class has a box of its own."""
    if isinstance(roi_head, Regions):
        boxes, found = roi_head
    else:
        boxes, crops = crop_regions(spec, outputs)
        found = roi_head(crops) if len(boxes) else crops
    classes = len(spec.classes)
    if not len(boxes):
        return Scored(boxes[:, None], np.zeros((0, classes)))
    values = real(found, (BOX_CHANNELS + 1) * classes + 1)
    offsets = values[:, : BOX_CHANNELS * classes].reshape(-1, classes, BOX_CHANNELS)
    corners = move(boxes[:, None], offsets / OFFSET_WEIGHTS)
    return Scored(corners, softmax(values[:, BOX_CHANNELS * classes :])[:, 1:])
