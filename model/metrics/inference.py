"""Run a detector over a dataset."""

import logging

from tqdm import tqdm

from irdc.hw.driver.detector import Detector
from irdc.hw.driver.selection import Selection
from irdc.model.data.dataset import TOP1, Dataset
from irdc.model.data.names import match_classes, some
from irdc.model.metrics.detections import Detections, check_shared, collect

LOWEST_SCORE = 0.01
MAX_DETECTIONS = 500  # In one picture: the most that any of the benchmarks scores

log = logging.getLogger(__name__)


def detect_all(
    detector: Detector, dataset: Dataset, threshold: float, limit: int = MAX_DETECTIONS
) -> list[Detections]:
    """The detections for each sample, with the detector's classes matched by name."""
    labels = match_classes(detector.spec.classes, dataset.classes)
    check_shared(detector.spec.classes, labels, dataset.classes)
    unknown = [name for index, name in enumerate(dataset.classes) if index not in labels.values()]
    if labels and unknown:
        log.warning("Scored as missed, as the model has no such class: %s", some(unknown))
    if dataset.metric == TOP1:
        threshold, limit = 0, 1
    selection = Selection(cross_iou=1, limit=limit)
    results = detector.stream((sample.read() for sample in dataset), threshold, selection=selection)
    progress = tqdm(results, total=len(dataset), unit="image", leave=False, disable=None)
    return [collect(result.detections, labels) for result in progress]
