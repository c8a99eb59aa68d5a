"""The VisDrone-DET benchmark: all-point AP over ten IoU thresholds, outside the ignored regions."""

import numpy as np

from irdc.hw.driver.nms import area
from irdc.model.metrics.matching import Boxes, Scene, assign, group, overlaps
from irdc.model.metrics.outcomes import Curve
from irdc.model.metrics.report import Details

_MAX_DETECTIONS = 500


def _covered(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """The area of each box inside the union of the regions, on the grid that their edges make."""
    lengths, spans = [], []
    for axis in 0, 1:
        edges = np.unique(regions[:, axis::2])
        low, high = edges[:-1], edges[1:]
        shared = np.minimum(boxes[:, axis + 2, None], high) - np.maximum(boxes[:, axis, None], low)
        lengths.append(shared.clip(0))
        spans.append((regions[:, axis, None] <= low) & (high <= regions[:, axis + 2, None]))
    cells = spans[0].T.astype(float) @ spans[1] > 0
    return (lengths[0] @ cells * lengths[1]).sum(axis=1)


def _outside(scene: Scene, boxes: Boxes, most: int | None = None) -> np.ndarray:
    """The first `most` rows of each image that are less than half inside ignored regions."""
    kept = np.zeros(len(boxes.images), bool)
    regions = group(scene.regions.images, scene.images)
    for rows, mine in zip(group(boxes.images, scene.images), regions, strict=True):
        if len(mine):
            corners = boxes.corners[rows]
            covered = _covered(corners, scene.regions.corners[mine])
            rows = rows[(covered == 0) | (covered < area(corners) / 2)]
        kept[rows[:most]] = True
    return kept


def score(scene: Scene, iou: float | None) -> tuple[dict[str, float], Details]:
    ious = np.array([iou]) if iou else np.arange(50, 100, 5) / 100
    kept, outside = _outside(scene, scene.found, _MAX_DETECTIONS), _outside(scene, scene.truth)
    found, scores = scene.found.take(kept), scene.scores[kept]
    truth = scene.truth.take(outside & ~scene.ignore)

    def passed(overlap: np.ndarray) -> np.ndarray:
        return (1 << np.searchsorted(ious, overlap, "right")) - 1

    true, excused = np.zeros((2, len(scores)), np.int64)  # A bit for each IoU threshold
    rows, objects, overlap = overlaps(found, truth, ious[0])
    order = np.lexsort((-objects, -overlap, rows))
    np.bitwise_or.at(true, rows[order], assign(rows[order], objects[order], passed(overlap[order])))
    rows, _, overlap = overlaps(
        found, scene.truth.take(outside & scene.ignore), ious[0], inside=True
    )
    np.bitwise_or.at(excused, rows, passed(overlap))

    wanted = np.bincount(truth.labels, minlength=len(scene.classes))
    table = np.zeros((len(scene.classes), len(ious)))
    for label, rows in enumerate(group(found.labels, len(scene.classes))):
        for bit in range(len(ious) if wanted[label] else 0):
            counted = rows[(true[rows] | ~excused[rows]) >> bit & 1 > 0]
            curve = Curve.of(true[counted] >> bit & 1, scores[counted], wanted[label])
            table[label, bit] = curve.area()
    per_class = {scene.classes[i]: float(table[i].mean()) for i in np.flatnonzero(wanted)}
    if iou or not per_class:
        return per_class, {}

    # The benchmark's toolkit counts a class once for each picture that holds it.
    pictures = [len(np.unique(truth.images[rows])) for rows in group(truth.labels, len(wanted))]
    details = {}
    for name, weights in ("classes equal", wanted > 0), ("toolkit's weights", np.array(pictures)):
        means = weights @ table / weights.sum()
        details[name] = {"AP": means.mean(), "AP50": means[0], "AP75": means[5]}
    return per_class, details
