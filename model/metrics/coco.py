"""COCO's box metrics, by hotcoco."""

import numpy as np
from hotcoco import COCO, COCOeval

from irdc.hw.driver.nms import area
from irdc.model.metrics.matching import Boxes, Scene
from irdc.model.metrics.report import Details

_SIZES = ("small", "medium", "large")


def _xywh(boxes: Boxes) -> np.ndarray:
    return np.hstack([boxes.corners[:, :2], boxes.corners[:, 2:] - boxes.corners[:, :2]])


def _means(parts: dict[str, np.ndarray]) -> dict[str, float]:
    """The evaluator writes -1 where there is nothing to find."""
    return {name: float(part[part >= 0].mean()) for name, part in parts.items() if part.max() >= 0}


def score(scene: Scene, iou: float | None) -> tuple[dict[str, float], Details]:
    # COCO ignores only crowds. A difficult object becomes one, and a region one of every class.
    labels, rows = np.indices((len(scene.classes), len(scene.regions.images))).reshape(2, -1)
    regions = scene.regions.take(rows)._replace(labels=labels)
    truth = Boxes(*map(np.concatenate, zip(scene.truth, regions, strict=True)))
    known = COCO.from_arrays(
        [{"id": index, "width": 0, "height": 0} for index in range(scene.images)],
        [{"id": index, "name": name} for index, name in enumerate(scene.classes)],
        truth.images,
        truth.labels,
        _xywh(truth),
        area=np.concatenate([scene.areas, area(regions.corners)]),
        iscrowd=np.concatenate([scene.ignore, np.ones(len(rows), bool)]),
    )
    found = scene.found
    results = np.column_stack([found.images, _xywh(found), scene.scores, found.labels])
    evaluator = COCOeval(known, known.load_res(results), "bbox")
    if iou:
        evaluator.params.iou_thrs = [iou]
    evaluator.evaluate()
    evaluator.accumulate()
    tables = evaluator.eval
    assert tables is not None
    precision = tables["precision"][..., -1]  # IoU, recall, class, size
    recall = tables["recall"]  # IoU, class, size, detections allowed

    ap = {} if iou else {"AP50": precision[0, ..., 0], "AP75": precision[5, ..., 0]}
    ap |= {size: precision[..., index] for index, size in enumerate(_SIZES, 1)}
    ar = {f"AR{most}": recall[..., 0, index] for index, most in enumerate((1, 10, 100))}
    ar |= {size: recall[..., index, -1] for index, size in enumerate(_SIZES, 1)}
    per_class = {name: precision[..., index, 0] for index, name in enumerate(scene.classes)}
    return _means(per_class), {"AP": _means(ap), "AR": _means(ar)}
