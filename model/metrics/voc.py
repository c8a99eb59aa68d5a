"""PASCAL VOC's matching: a detection claims the object it overlaps most, and the best one wins."""

import numpy as np

from irdc.model.metrics.matching import Scene, overlaps
from irdc.model.metrics.outcomes import Outcomes


def match(scene: Scene, iou: float) -> Outcomes:
    found, objects, overlap = overlaps(scene.found, scene.truth, iou)
    order = np.lexsort((-overlap, scene.crowd[objects], found))
    found, best = np.unique(found[order], return_index=True)
    objects = objects[order][best]

    claims = np.full(len(scene.scores), -1)
    claimed, first = np.unique(objects, return_index=True)
    claims[found[first]] = (np.cumsum(~scene.ignore) - 1)[claimed].clip(0)
    excused = np.zeros(len(claims), bool)
    excused[overlaps(scene.found, scene.truth.take(scene.crowd), iou, inside=True)[0]] = True
    excused[overlaps(scene.found, scene.regions, iou, any_class=True, inside=True)[0]] = True
    counted = (claims >= 0) | ~excused
    counted[found[scene.ignore[objects]]] = False
    return Outcomes(
        scene.classes,
        iou,
        scene.found.take(counted),
        scene.scores[counted],
        claims[counted],
        scene.truth.take(~scene.ignore),
    )
