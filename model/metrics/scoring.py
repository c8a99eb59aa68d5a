"""Score detections against a dataset."""

from collections.abc import Sequence

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.dataset import TOP1, Dataset
from irdc.model.metrics import coco, kitti, visdrone, voc
from irdc.model.metrics.detections import Detections
from irdc.model.metrics.matching import Scene
from irdc.model.metrics.outcomes import Curve
from irdc.model.metrics.report import Details, Report
from irdc.model.metrics.top1 import Confusion

_VOC = {"voc07": Curve.eleven_point, "voc12": Curve.area}
_OTHERS = {"coco": coco.score, "kitti": kitti.score, "visdrone": visdrone.score}


def evaluate(
    dataset: Dataset,
    detections: Sequence[Detections],
    metric: str | None = None,
    iou: float | None = None,
    threshold: float | None = None,
) -> Report:
    """`detections` follows the order of the samples. `iou` replaces the metric's thresholds.

    Precision, recall and errors are counted at the score `threshold`: by default, the best one.
    """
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
    outcomes = voc.match(scene, iou or 0.5)
    details: Details = {}
    if metric in _VOC:
        per_class = {name: _VOC[metric](curve) for name, curve in outcomes.curves.items()}
    else:
        per_class, details = _OTHERS[metric](scene, iou)
    left_out = len(dataset.left_out)
    return Report(metric, len(dataset), per_class, details, outcomes, threshold, left_out)


def assess(
    dataset: Dataset,
    detections: Sequence[Detections],
    metric: str | None = None,
    iou: float | None = None,
    threshold: float | None = None,
) -> Report | Confusion:
    """`evaluate`, or for a classifier's crops, top-1 accuracy."""
    if dataset.metric != TOP1:
        return evaluate(dataset, detections, metric, iou, threshold)
    if metric or iou:
        raise IrdcError("a classifier is scored by top-1 accuracy; leave out --metric and --iou")
    return Confusion.of(dataset, detections)
