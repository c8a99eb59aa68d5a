"""A folder that holds labels in several formats is read only if they say the same."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.dataset import Sample
from irdc.model.data.names import match_classes
from irdc.model.data.samples import make_sample
from irdc.model.data.source import Source

TOLERANCE = 2  # pixels: converters round, and differ on whether to count from 0 or 1


class _Reading(NamedTuple):
    name: str
    source: Source
    classes: list[str]
    samples: dict[Path, Sample]  # Those that have objects
    roles: dict[Path, set[str]]


def _reading(name: str, source: Source) -> _Reading:
    splits = [split for split in source.splits if split.labelled]
    classes = list(dict.fromkeys(c for split in splits for c in split.read().categories.values()))
    labels = {name: label for label, name in enumerate(classes)}
    reading = _Reading(name, source, classes, {}, {})
    for split in splits:
        for record in split.read().records:
            sample = make_sample(record, labels, need_picture=False, check=False).sample
            if sample and len(sample.boxes):
                reading.samples[record.picture] = sample
                reading.roles.setdefault(record.picture, set()).update(filter(None, [split.role]))
    return reading


def _same_objects(rich: Sample, plain: Sample | None, labels: np.ndarray) -> bool:
    """`labels` maps the second's classes to the first's. Converters may drop ignored objects."""
    if plain is None:
        return bool(rich.ignore.all())
    close = np.abs(rich.boxes[:, None] - plain.boxes).max(axis=2) <= TOLERANCE
    close &= (rich.labels[:, None] == labels[plain.labels]) | (labels[plain.labels] == -1)
    return bool(close.any(axis=0).all() and (close.any(axis=1) | rich.ignore).all())


def _difference(first: _Reading, second: _Reading) -> Path | None:
    """A picture on which two readings differ."""
    known = match_classes(second.classes, first.classes)
    # A class that is only a number (−1) may be any.
    labels = np.array([known.get(name, -1 if name.isdecimal() else -2) for name in second.classes])
    for path in first.samples | second.samples:
        rich, plain = first.samples.get(path), second.samples.get(path)
        ours, theirs = first.roles.get(path), second.roles.get(path)
        if not rich or not _same_objects(rich, plain, labels):
            return path
        if ours and theirs and ("test" in ours) != ("test" in theirs):
            return path
    return None


def agreed(folder: Path, names: Sequence[str], read: Callable[[str], Source]) -> Source:
    """The first format that has splits, or else the first."""
    choices = " or ".join(f"--data {name}:{folder}" for name in names)
    readings = []
    for name in names:
        try:
            readings.append(_reading(name, read(name)))
        except IrdcError as error:
            raise IrdcError(
                f"{error}\n{folder} holds several formats. Which is to be used? Give {choices}"
            ) from None
    # Other text files can look like labels, but label no picture.
    first, *others = [reading for reading in readings if reading.samples] or readings[:1]
    for other in others:
        if picture := _difference(first, other):
            raise IrdcError(
                f"the {first.name.upper()} and {other.name.upper()} labels in {folder} differ, as "
                f"on {picture.name}. Which are to be used? Give {choices}"
            )
    return max([first, *others], key=lambda each: any(each.roles.values())).source
