"""Turn labels as written into samples in the upright picture's pixels."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.letterbox import Header, read_header
from irdc.model.data.damage import read_checked
from irdc.model.data.dataset import Dataset, LeftOut, Sample
from irdc.model.data.faults import name_faults, refuse_many
from irdc.model.data.fingerprints import fingerprint, fingerprint_of
from irdc.model.data.names import by_spelling, match_classes, some
from irdc.model.data.source import UNLABELLED, Box, Labels, Record, Split
from irdc.model.progress import counted

MAX_OBJECTS = 10_000
MAX_REGIONS = 1_000
LEAST_INSIDE = 0.25  # The share of a box that must lie in its picture

log = logging.getLogger(__name__)


class Made(NamedTuple):
    sample: Sample | None
    faults: Sequence[str]  # Of the boxes left out of the sample or, if there is none, why not
    scaled: bool = False
    empty: bool = False  # A box had no width or height.


def _turn(box: Box, header: Header) -> Box:
    """Move a box from the stored pixels to the upright picture."""
    y1, x1, y2, x2 = box
    if header.orientation in (6, 7):
        x1, x2 = header.width - x2, header.width - x1
    if header.orientation in (7, 8):
        y1, y2 = header.height - y2, header.height - y1
    return x1, y1, x2, y2


def _frame(labels: Labels, header: Header) -> tuple[float, float, bool]:
    """The factors from the labels' x and y to pixels, and whether those are the stored pixels."""
    (width, height, orientation), (wide, high) = header, labels.size
    if labels.relative:
        return width, height, False
    if min(wide, high) <= 1 or (wide, high) == (width, height) or not labels.objects:
        return 1, 1, False
    right, bottom = (max(found.box[side] for found in labels.objects) for side in (2, 3))
    fits = right <= 1.1 * wide and bottom <= 1.1 * high
    aspect = math.log(width / height)
    crosswise = abs(math.log(wide / high) + aspect) < min(0.02, abs(aspect))
    if not crosswise and fits:
        return width / wide, height / high, False
    if crosswise and fits and orientation in (5, 6, 7, 8):  # The tool took no notice of EXIF.
        return height / wide, width / high, True
    if not fits and (wide, high) == (height, width):  # It only wrote the size the wrong way round.
        return 1, 1, False
    doubt = "one of them has been turned" if fits else "the boxes do not fit the labels' size"
    raise ValueError(f"it is {width}×{height} and its labels say {wide:g}×{high:g}, but {doubt}")


def _far_outside(box: Box, width: int, height: int) -> bool:
    x1, y1, x2, y2 = box
    if x1 >= 0 and y1 >= 0 and x2 <= width and y2 <= height:
        return False
    inside = max(min(x2, width) - max(x1, 0), 0) * max(min(y2, height) - max(y1, 0), 0)
    return inside < LEAST_INSIDE * (x2 - x1) * (y2 - y1)


def _open(record: Record, need_picture: bool, check: bool) -> tuple[Header | None, bytes]:
    """The picture's header, unless it can be done without, and with `check` its fingerprint."""
    path = record.picture
    try:
        if not check:
            return read_header(path), b""
        header, content = read_checked(path)
        return header, fingerprint(content)
    except IrdcError:
        if need_picture or record.labels.relative:
            raise
        return None, fingerprint_of(path) if check else b""


def make_sample(
    record: Record, classes: Mapping[str, int], need_picture: bool, check: bool
) -> Made:
    """With `check`, the whole file is read, to fingerprint it and to see that it is sound."""
    path, labels = record.picture, record.labels
    faults = list(labels.faults)
    if faults and not labels.objects:
        return Made(None, faults)
    try:
        header, identity = _open(record, need_picture, check)
        across, down, stored = _frame(labels, header) if header else (1, 1, False)
    except IrdcError as error:
        return Made(None, [str(error)])
    except ValueError as error:
        return Made(None, [f"{path}: {error}"])
    width, height = header[:2] if header else map(int, labels.size)

    rows, regions, empty = [], [], False
    for name, (x1, y1, x2, y2), ignore, crowd, level, area in labels.objects:
        box = x1 * across, y1 * down, x2 * across, y2 * down
        box = _turn(box, header) if header and stored else box
        extent = (box[2] - box[0]) * (box[3] - box[1])
        if not extent > 0:
            empty = True
        elif name is None:
            regions.append(box)
        elif header and _far_outside(box, width, height):
            place = ", ".join(f"{side:g}" for side in box)
            faults.append(f"{path}: the box {place} lies far outside its {width}×{height} pixels")
        elif x2 <= 1 and y2 <= 1 and not labels.relative:
            faults.append(f"{path}: a box ends at {x2:g}, {y2:g}, but must be in pixels")
        else:
            area = extent if area < 0 else area * across * down
            rows.append((*box, classes[name], ignore or crowd, crowd, level, area))
    if faults and not rows:  # It has objects, so it must not pass for a background.
        return Made(None, faults)
    if len(rows) > MAX_OBJECTS or len(regions) > MAX_REGIONS:
        raise IrdcError(f"{path} has more than {MAX_OBJECTS:,} objects or {MAX_REGIONS:,} regions")

    table = np.array(rows, np.float64).reshape(-1, 9)
    sample = Sample(
        path=path,
        width=width,
        height=height,
        boxes=table[:, :4].copy(),
        labels=table[:, 4].astype(np.int64),
        ignore=table[:, 5] > 0,
        crowd=table[:, 6] > 0,
        regions=np.array(regions, np.float64).reshape(-1, 4),
        areas=table[:, 8].copy(),
        levels=table[:, 7].astype(np.int64),
        id=record.id,
        fingerprint=identity,
    )
    return Made(sample, faults, not labels.relative and (across, down) != (1, 1), empty)


def _merge_classes(splits: Sequence[Split]) -> tuple[list[str], list[dict[str, int]]]:
    """The classes of all the splits, and each one's labels for its own names."""
    classes: list[str] = []
    labels = []
    for split in splits:
        names = dict.fromkeys(split.read().categories.values())
        known = match_classes(names, classes)
        for name in names:
            if name not in known:
                known[name] = len(classes)
                classes.append(name)
        labels.append(known)
    for alike in by_spelling(classes).values():
        if len(alike) > 1:
            log.warning("These are separate classes, though their names are alike: %s", some(alike))
    return classes, labels


def _records(
    splits: Sequence[Split], labels: Sequence[dict[str, int]]
) -> list[tuple[Record, dict[str, int]]]:
    """Each picture's record once, with the labels of its class names."""

    def objects(record: Record, classes: dict[str, int]) -> list[tuple[int, Box]]:
        return sorted((classes.get(o.name or "", -1), o.box) for o in record.labels.objects)

    found: dict[Path, tuple[Record, dict[str, int], Split]] = {}
    for split, classes in zip(splits, labels, strict=True):
        for record in split.read().records:
            first, its_classes, its_split = found.setdefault(
                record.picture, (record, classes, split)
            )
            if first.labels is record.labels or record.labels is UNLABELLED:
                continue
            if first.labels is UNLABELLED:
                found[record.picture] = record, classes, split
            elif objects(first, its_classes) != objects(record, classes):
                raise IrdcError(
                    f"{its_split.name or 'one set'} and {split.name or 'another'} give "
                    f"{record.picture} different labels. Which are to be used? Give only those"
                )
    return [(record, classes) for record, classes, _ in found.values()]


def make_dataset(splits: Sequence[Split], need_pictures: bool, check: bool) -> Dataset:
    """The samples of the splits, with classes merged by name, less a few that have faults."""
    classes, labels = _merge_classes(splits)
    records = _records(splits, labels)
    made = [
        make_sample(record, known, need_pictures, check)
        for record, known in counted(records, "Checking", len(records))
    ]
    samples = tuple(each.sample for each in made if each.sample)

    lost = [
        LeftOut(record.picture, record.id, each.faults[0])
        for (record, _), each in zip(records, made, strict=True)
        if not each.sample
    ]
    boxes = [fault for each in made if each.sample for fault in each.faults]
    boxes += [fault for split in splits for fault in split.read().faults]
    refuse_many([each.reason for each in lost], len(made), "pictures")
    refuse_many(boxes, len(boxes) + sum(len(sample.boxes) for sample in samples), "boxes")
    name_faults([each.reason for each in lost], "picture")
    name_faults(boxes, "box")
    if paths := [each.sample.path for each in made if each.sample and each.empty]:
        log.warning("Left out empty boxes of %d picture(s), such as %s", len(paths), paths[0])
    if paths := [each.sample.path for each in made if each.sample and each.scaled]:
        note = "Scaled the boxes of %d picture(s) whose labels declare another size, such as %s"
        log.warning(note, len(paths), paths[0])

    if check and len(samples) > 1 and len({sample.fingerprint for sample in samples}) == 1:
        # One picture repeated is a placeholder, and only the paths tell its uses apart.
        samples = tuple(replace(s, fingerprint=fingerprint(bytes(s.path))) for s in samples)

    categories: dict[int, int] = {}
    for split, known in zip(splits, labels, strict=True):
        categories = {n: known[name] for n, name in split.read().categories.items()} | categories
    return Dataset(tuple(classes), samples, splits[0].metric, categories, tuple(lost))
