"""The KITTI 2D object benchmark, by the rules of its current development kit."""

import logging
from functools import cache

import numpy as np

from irdc.model.metrics.matching import Scene, assign, overlaps
from irdc.model.metrics.outcomes import envelope
from irdc.model.metrics.report import Details

_MIN_HEIGHT = {"easy": 40, "moderate": 25, "hard": 25}
_IOUS = {"car": (0.7, 0.5), "pedestrian": (0.5, 0.3)}  # The benchmark's, then the IR-DC paper's
_POINTS = 41


@cache
def _warn_once(name: str) -> None:
    logging.getLogger(__name__).warning(
        "%s has under %d moderate objects, too few for KITTI's AP to reach 1", name, _POINTS
    )


def _thresholds(scores: np.ndarray, objects: int) -> np.ndarray:
    """Of the true positives' scores, best first, those nearest to evenly spaced recalls."""
    chosen, recall = [], 0.0
    for count, score in enumerate(scores.tolist(), 1):
        if count == len(scores) or (count + 1) / objects - recall >= recall - count / objects:
            chosen.append(score)
            recall += 1 / (_POINTS - 1)
    return np.array(chosen)


def _precisions(scene: Scene, label: int, iou: float) -> dict[str, np.ndarray]:
    """Precision at 41 recalls, for each difficulty that has objects."""
    above = np.nextafter(iou, 2)
    mine = scene.truth.labels == label
    truth, scores = scene.truth.take(mine), scene.scores
    # The kit lets a short detection of any class take an object.
    every = overlaps(scene.found, truth, above, any_class=True)
    excused = overlaps(scene.found, scene.regions, above, any_class=True, inside=True)[0]
    results = {}
    for level, (difficulty, least) in enumerate(_MIN_HEIGHT.items()):
        tall = truth.corners[:, 3] - truth.corners[:, 1] > least
        wanted = tall & (scene.levels[mine] <= level) & ~scene.ignore[mine]
        if not wanted.any():
            continue
        if difficulty == "moderate" and wanted.sum() < _POINTS:
            _warn_once(scene.classes[label])
        short = scene.found.corners[:, 3] - scene.found.corners[:, 1] < least
        counted = (scene.found.labels == label) & ~short
        found, objects, overlap = (column[(counted | short)[every[0]]] for column in every)
        true = wanted[objects] & counted[found]

        # Each object in turn takes its best-scored detection. That fixes the thresholds.
        order = np.lexsort((found, objects))
        taken = assign(found[order], objects[order], np.ones_like(found)) > 0
        thresholds = _thresholds(scores[np.sort(found[order][taken & true[order]])], wanted.sum())

        # At each threshold, each object in turn takes the detection it overlaps most.
        reached = np.searchsorted(thresholds[::-1], scores, "right")
        present = (1 << len(thresholds)) - (1 << (len(thresholds) - reached))
        order = np.lexsort((-overlap, short[found], objects))
        taken = assign(found[order], objects[order], present[found[order]])
        np.bitwise_and.at(present, found[order], ~taken)
        present[excused] = 0
        hits, misses = taken[true[order]], present[counted]

        precision = np.zeros(_POINTS)
        for bit in range(len(thresholds)):
            right, wrong = np.count_nonzero(hits >> bit & 1), np.count_nonzero(misses >> bit & 1)
            precision[bit] = right / (right + wrong) if right else 0
        results[difficulty] = envelope(precision)
    return results


def score(scene: Scene, iou: float | None) -> tuple[dict[str, float], Details]:
    """Each class's 40-point AP at moderate difficulty."""
    per_class: dict[str, float] = {}
    details: Details = {}
    for label, name in enumerate(scene.classes):
        for threshold in (iou,) if iou else _IOUS.get(name.lower(), (0.5,)):
            precisions = _precisions(scene, label, threshold)
            for points, part in (40, slice(1, None)), (11, slice(0, None, 4)):
                if row := {key: float(values[part].mean()) for key, values in precisions.items()}:
                    details[f"{name}, IoU {threshold:g}, {points}-point"] = row
                if "moderate" in row:
                    per_class.setdefault(name, row["moderate"])
    return per_class, details
