"""Score detections against a dataset."""

from collections.abc import Sequence

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.dataset import TOP1, Dataset
from irdc.model.metrics import coco, kitti, visdrone, voc
from irdc.model.metrics.detections import Detections
from irdc.model.metrics.matching import Scene
from irdc.model.metrics.report import Curve, Details, Report
from irdc.model.metrics.top1 import Confusion

_VOC = {"voc07": Curve.eleven_point, "voc12": Curve.area}
_OTHERS = {"coco": coco.score, "kitti": kitti.score, "visdrone": visdrone.score}


def evaluate(
    dataset: Dataset,
    detections: Sequence[Detections],
    metric: str | None = None,
    iou: float | None = None,
) -> Report:
    """`detections` follows the order of the samples. `iou` replaces the metric's thresholds."""
    metric = metric or dataset.metric
    if metric not in (*_VOC, *_OTHERS):
        raise IrdcError(f"there is no metric {metric!r}, only {', '.join([*_VOC, *_OTHERS])}")
    if iou is not None and not 0 < iou <= 1:
        raise IrdcError(f"the IoU threshold must be above 0 and at most 1, not {iou:g}")
    if len(detections) != len(dataset):
        raise ValueError(f"{len(detections)} sets of detections for {len(dataset)} samples")
    if all(sample.ignore.all() for sample in dataset):
        raise IrdcError("the split has no objects to find")

    scene = Scene.of(dataset, detections)
    curves, false_positives, false_negatives = voc.match(scene, iou or 0.5)
    details: Details = {}
    if metric in _VOC:
        per_class = {name: _VOC[metric](curve) for name, curve in curves.items()}
    else:
        per_class, details = _OTHERS[metric](scene, iou)
    return Report(
        metric, len(dataset), per_class, details, curves, false_positives, false_negatives
    )


def assess(
    dataset: Dataset,
    detections: Sequence[Detections],
    metric: str | None = None,
    iou: float | None = None,
) -> Report | Confusion:
    """`evaluate`, or for a classifier's crops, top-1 accuracy."""
    if dataset.metric != TOP1:
        return evaluate(dataset, detections, metric, iou)
    if metric or iou:
        raise IrdcError("a classifier is scored by top-1 accuracy; leave out --metric and --iou")
    return Confusion.of(dataset, detections)
