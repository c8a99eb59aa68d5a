"""Read detections from a file: COCO results, or the JSON lines of `irdc detect`."""

import logging
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np

from irdc.hw.driver.errors import IrdcError
from irdc.model.data import Dataset
from irdc.model.data.files import MAX_TABLE_BYTES, numbered_lines, parse_lines, read_json
from irdc.model.data.locating import PictureIndex
from irdc.model.data.names import match_classes
from irdc.model.data.source import Box
from irdc.model.metrics.detections import Detections, check_shared, collect
from irdc.model.metrics.matching import group

log = logging.getLogger(__name__)


class _Result(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int
    bbox: Box
    score: float


class _Detection(msgspec.Struct, gc=False):
    label: str
    score: float
    box: Box


class _Line(msgspec.Struct, gc=False):
    image: str
    detections: list[_Detection]


def _plain(image_id: int | str) -> str:
    """Tools write the id of 000042.jpg as "000042" or as 42."""
    return str(image_id).lstrip("0")


def _coco_results(path: Path, dataset: Dataset) -> list[Detections]:
    results = read_json(path, list[_Result])
    images = {_plain(sample.id): index for index, sample in enumerate(dataset)}
    if len(images) < len(dataset):
        raise IrdcError(f"{path}: pictures of this split share an image_id; score each set alone")
    images = dict.fromkeys((_plain(each.id) for each in dataset.left_out), -1) | images
    table = np.zeros((len(results), 7))
    for number, result in enumerate(results):
        try:
            if (image := images.get(_plain(result.image_id))) is None:
                raise ValueError(f"image_id {result.image_id} is not in this split")
            if (label := dataset.categories.get(result.category_id)) is None:
                raise ValueError(f"the dataset has no category_id {result.category_id}")
            x, y, width, height = result.bbox
            table[number] = x, y, x + width, y + height, result.score, label, image
        except ValueError as error:
            raise IrdcError(f"{path}: {error} - at `$[{number}]`") from None
    table = table[table[:, 5:].min(axis=1) >= 0]  # Less the classes and pictures that are left out
    labels = table[:, 5].astype(np.int64)
    return [
        Detections(table[rows, :4], table[rows, 4], labels[rows])
        for rows in group(table[:, 6], len(dataset))
    ]


def _detect_lines(path: Path, dataset: Dataset) -> list[Detections]:
    lines = parse_lines(path, msgspec.json.Decoder(_Line).decode, MAX_TABLE_BYTES)
    # A line for a picture that is left out must not go to its namesake.
    pictures = [each.path for each in (*dataset, *dataset.left_out)]
    located = PictureIndex(pictures).locate([line.image for line in lines])
    offers: dict[int, list[_Detection]] = {}
    for number, (line, found) in enumerate(zip(lines, located, strict=True)):
        if len(found) > 1 or (found and found[0] in offers):
            paths = " or ".join(str(pictures[index]) for index in found[:2])
            fault = f"{line.image} could be" if len(found) > 1 else "a second line for"
            place, _ = next(islice(numbered_lines(path, MAX_TABLE_BYTES), number, None))
            raise IrdcError(f"{path}, line {place}: {fault} {paths}")
        offers |= dict.fromkeys(found, line.detections)

    absent = [sample.path for index, sample in enumerate(dataset) if index not in offers]
    if len(absent) == len(dataset):
        raise IrdcError(f"{path} has no line for any picture of this split")
    if absent:
        log.warning(
            "%d picture(s) have no line, such as %s: scored as empty", len(absent), absent[0]
        )
    if others := len(lines) - len(offers):
        log.warning("Not scored: %d line(s) for pictures outside this split", others)
    chosen = [offers.get(index, []) for index in range(len(dataset))]
    names = sorted({detection.label for found in chosen for detection in found})
    # The lines may come from several detectors, which spell a class differently.
    labels = {
        n: label for name in names for n, label in match_classes([name], dataset.classes).items()
    }
    check_shared(names, labels, dataset.classes)
    return [collect(found, labels) for found in chosen]


def read_detections(path: Path, dataset: Dataset) -> list[Detections]:
    """The detections for each of the dataset's samples."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        is_list = file.read(4096).lstrip().startswith("[")
    detections = (_coco_results if is_list else _detect_lines)(path, dataset)
    if inverted := sum((d.boxes[:, 2:] < d.boxes[:, :2]).any(axis=1).sum() for d in detections):
        log.warning("%d box(es) have a negative width or height, and match nothing", inverted)
    return detections
