"""From a network's scored boxes to a picture's detections: threshold, NMS and merging tiles."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .decode import IOU, Boxes, Floats, Scored
from .errors import IrdcError
from .letterbox import Placement
from .nms import overlaps, suppress
from .tiles import Window

MAX_PAIRS = 10_000  # the best pairs of a box and a class go to NMS
EDGE = 0.02  # A box this near to its tile's edge, as a share of the tile, may be cut off.
PIECE = 0.5  # what the score of such a box is worth, as it saw only a part of its object

Corners = NDArray[np.float64]  # [n, 4]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Selection:
    """Which boxes to keep. Benchmarks' mAP takes `cross_iou=1`: NMS within each class alone."""

    iou: float = IOU  # A box suppresses weaker ones of its class that overlap it by more,
    cross_iou: float = 0.7  # and of any class by more than this. Below 1, a box has one label.
    limit: int | None = 300
    classes: Sequence[str] | None = None

    def __post_init__(self) -> None:
        for value in self.iou, self.cross_iou:
            if not 0 <= value <= 1:
                raise IrdcError(f"an IoU must be from 0 to 1, not {value}")

    def indices(self, classes: Sequence[str]) -> list[int] | None:
        """The places of the wanted classes among a model's, whatever their letter case."""
        if self.classes is None:
            return None
        known = [name.casefold() for name in classes]
        wanted = [name.casefold() for name in self.classes]
        if unknown := [name for name in wanted if name not in known]:
            raise IrdcError(f"the model has no class {unknown[0]}: it has {', '.join(classes)}")
        return [index for index, name in enumerate(known) if name in wanted]


USUAL = Selection()


class View(NamedTuple):
    """What the network made of one window of a picture."""

    scored: Scored
    placement: Placement
    window: Window


class _Pairs(NamedTuple):
    """Pairs of a box and a class, best first."""

    boxes: NDArray[Any]  # rows of a table of corners
    scores: NDArray[Any]
    classes: NDArray[Any]

    def take(self, which: NDArray[Any]) -> "_Pairs":
        return _Pairs(self.boxes[which], self.scores[which], self.classes[which])

    def survivors(
        self,
        corners: Floats,
        rules: Selection,
        limit: int | None = None,
        wanted: Container[int] | None = None,
    ) -> "_Pairs":
        boxes, classes = self.boxes.tolist(), self.classes.tolist()
        kept = suppress(corners, boxes, classes, rules.iou, limit, rules.cross_iou, wanted)
        return self.take(np.array(kept, np.intp))


def choose(
    views: Sequence[View],
    windows: Sequence[Window],
    threshold: float,
    selection: Selection = USUAL,
    classes: Container[int] | None = None,
) -> Boxes:
    """The best boxes of a picture, of these classes. `views` may leave out empty `windows`."""
    if not views:
        return Boxes(np.zeros((0, 4)), np.zeros(0), np.zeros(0, np.intp))
    corners, pairs = _pairs(views, threshold, one_label=selection.cross_iou < 1)
    if len(windows) > 1:
        corners, pairs = _merge_tiles(corners, pairs, views, windows, selection)
        pairs = pairs.take(pairs.scores >= threshold)
    # The class filter comes last, so that asking for dogs does not relabel a horse as one.
    pairs = pairs.survivors(corners, selection, selection.limit, classes)
    return Boxes(corners.take(pairs.boxes, 0), pairs.scores, pairs.classes)


def _pairs(views: Sequence[View], threshold: float, one_label: bool) -> tuple[Corners, _Pairs]:
    """Every box's corners in the picture's pixels, and the pairs that reach the threshold."""
    corners = np.concatenate(
        [place.to_picture(scored.corners) + window[:2] * 2 for scored, place, window in views]
    )
    table = np.concatenate([view.scored.scores for view in views])
    if one_label:
        rows, classes = np.arange(len(table)), table.argmax(1)
    else:
        rows, classes = np.nonzero(table >= threshold)
    # A two-stage detector has a box for each class.
    boxes = rows if len(corners) == len(table) else rows * table.shape[1] + classes
    scores = table[rows, classes].astype(float)
    x1, y1, x2, y2 = corners.T
    visible = (x2 > x1) & (y2 > y1)  # not wholly in the grey border
    order = (-scores).argsort(kind="stable")
    order = order[(visible[boxes] & (scores >= threshold))[order]][:MAX_PAIRS]
    return corners, _Pairs(boxes, scores, classes).take(order)


def _merge_tiles(
    corners: Corners,
    pairs: _Pairs,
    views: Sequence[View],
    windows: Sequence[Window],
    selection: Selection,
) -> tuple[Corners, _Pairs]:
    """Fold each box that a tile's edge has cut off into the rest of its object.

    Two boxes are of one object if they agree in the part of the picture that both their windows
    show. A piece gives way to a whole box, and pieces that have none are joined.
    """
    every = np.array([window.corners for window in windows])
    counts = [view.scored.corners.size // 4 for view in views]
    frames = np.array([view.window.corners for view in views], float).repeat(counts, 0)
    inner = frames != [*every[:, :2].min(0), *every[:, 2:].max(0)]
    reach = EDGE * np.tile(frames[:, 2:] - frames[:, :2], 2)
    is_cut = ((np.abs(corners - frames) <= reach) & inner).any(1)[pairs.boxes]
    whole, pieces = (pairs.take(part).survivors(corners, selection) for part in (~is_cut, is_cut))
    pieces = pieces._replace(scores=PIECE * pieces.scores)
    boxes, scores, classes = map(np.concatenate, zip(whole, pieces, strict=True))
    corners, frames = corners[boxes], frames[boxes]

    count = len(whole.scores)
    owner = list(range(len(scores)))  # the pair that stands for each

    def root(index: int) -> int:
        while owner[index] != index:
            index = owner[index]
        return index

    for piece, other in _same_objects(corners, classes, frames, count, selection):
        better, worse = sorted((root(piece), root(other)))
        if better == worse or worse < count:  # Two whole boxes stay two objects.
            continue
        owner[worse] = better
        if classes[better] == classes[worse]:
            scores[better] = max(scores[better], scores[worse])
        if better >= count:
            both = corners[[better, worse]]
            corners[better] = *both[:, :2].min(0), *both[:, 2:].max(0)
    kept = np.flatnonzero(np.equal(owner, np.arange(len(owner))))
    kept = kept[np.argsort(-scores[kept], kind="stable")]
    return corners, _Pairs(kept, scores[kept], classes[kept])


def _same_objects(
    corners: Corners, classes: Indices, frames: Corners, first_piece: int, selection: Selection
) -> list[tuple[int, int]]:
    """Each piece with the earlier boxes from other windows that agree with it, closest first."""
    x1, y1, x2, y2 = np.ascontiguousarray(corners.T)
    piece = slice(first_piece, None), None
    touching = (x1[piece] < x2) & (x1 < x2[piece]) & (y1[piece] < y2) & (y1 < y2[piece])
    a, b = np.nonzero(touching)
    a += first_piece
    apart = (b < a) & (frames[a] != frames[b]).any(1)
    a, b = a[apart], b[apart]

    def seen_from(boxes: Indices, others: Indices) -> Floats:
        frame = frames[others]
        return np.clip(corners[boxes], frame[:, [0, 1, 0, 1]], frame[:, [2, 3, 2, 3]])

    iou = overlaps(seen_from(a, b), seen_from(b, a))
    same = iou > np.where(classes[a] == classes[b], selection.iou, selection.cross_iou)
    order = np.flatnonzero(same)[np.argsort(-iou[same], kind="stable")]
    return list(zip(a[order].tolist(), b[order].tolist(), strict=True))
