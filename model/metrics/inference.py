"""Run a detector over a dataset."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from irdc.hw.driver.detector import Detector
from irdc.hw.driver.selection import Selection
from irdc.hw.driver.tiles import Tiled, Tiling
from irdc.model.data.dataset import TOP1, Dataset, Region
from irdc.model.data.names import match_classes, some
from irdc.model.metrics.detections import Detections, check_shared, collect
from irdc.model.progress import counted

LOWEST_SCORE = 0.01
# The benchmarks suppress boxes only within a class, and score at most 500 in a picture.
BENCHMARK = Selection(cross_iou=1, limit=500)

log = logging.getLogger(__name__)


def detect_all(
    detector: Detector,
    dataset: Dataset,
    threshold: float,
    selection: Selection = BENCHMARK,
    tiling: Tiling | None = None,
    region: Region | None = None,
) -> list[Detections]:
    """The detections for each sample, with the detector's classes matched by name.

    If `selection` names classes, the dataset has been cut down to them already.
    """
    spec = detector.spec
    labels = match_classes(spec.classes, dataset.classes)
    check_shared(labels if selection.classes and labels else spec.classes, labels, dataset.classes)
    unknown = [name for index, name in enumerate(dataset.classes) if index not in labels.values()]
    if labels and unknown:
        log.warning("Scored as missed, as the model has no such class: %s", some(unknown))
    if dataset.metric == TOP1:
        threshold, selection = 0, Selection(limit=1)
    elif labels:  # Boxes of classes that are not scored must not use up the limit.
        selection = replace(selection, classes=list(labels))

    def pictures() -> Iterator[Tiled]:
        for sample in dataset:
            picture, bounds = sample.read(), region and region(sample.width, sample.height)
            view = replace(tiling or Tiling(), region=bounds or None)
            yield Tiled(picture, view.windows(picture.shape, spec.height, spec.width))

    results = detector.stream(pictures(), threshold, selection=selection)
    return [collect(each.detections, labels) for each in counted(results, "Scoring", len(dataset))]
