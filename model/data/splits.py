"""Choose among the splits of one or more folders, and open them as a dataset."""

import logging
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.crops import crops_of
from irdc.model.data.dataset import Dataset
from irdc.model.data.formats import read_splits
from irdc.model.data.names import match_classes
from irdc.model.data.samples import make_samples
from irdc.model.data.source import Record, Split, role

Folders = str | Path | Sequence[str | Path]

MAX_HELD_OUT = 300

log = logging.getLogger(__name__)


def _sources(folders: Folders, class_folders: bool) -> list[list[Split]]:
    sources = []
    for folder in [folders] if isinstance(folders, str | Path) else folders:
        sources.append(read_splits(Path(folder).expanduser(), class_folders))
        if not sources[-1]:
            raise IrdcError(f"{folder}: no label file has a picture of the same name")
    return sources


def _with_role(splits: Iterable[Split], *roles: str | None) -> list[Split]:
    """A test split without labels is passed over. Any other is read, to name what it lacks."""
    return [s for s in splits if s.role in roles and (s.labelled or s.role != "test")]


def _records(splits: Iterable[Split]) -> dict[Path, Record]:
    return {record.picture: record for split in splits for record in split.read().records}


def _datasets(splits: Sequence[Split], *parts: Iterable[Record], pictures: bool) -> list[Dataset]:
    """A dataset for each part, all with the classes of `splits`, merged by name."""
    classes: list[str] = []
    categories: dict[int, int] = {}
    for names in (split.read().categories for split in splits):
        known = match_classes(names.values(), classes)
        classes += dict.fromkeys(name for name in names.values() if name not in known)
        labels = match_classes(names.values(), classes)
        categories = {number: labels[name] for number, name in names.items()} | categories
    datasets = []
    for records in map(list, parts):
        used = {o.name for r in records for o in r.labels.objects if o.name is not None}
        samples = make_samples(records, match_classes(used, classes), pictures)
        datasets.append(Dataset(tuple(classes), samples, splits[0].metric, categories))
    return datasets


def _hold_out(records: Iterable[Record]) -> tuple[list[Record], list[Record]]:
    """Set a tenth aside by a hash of the name, so that every run and machine agrees."""
    order = sorted(records, key=lambda record: zlib.crc32(record.picture.stem.encode()))
    if len(order) < 2:
        raise IrdcError("training needs at least two labelled pictures outside the test split")
    first = next((index for index, record in enumerate(order) if record.labels.objects), 0)
    order.insert(0, order.pop(first))  # Something to find, however few are held out
    count = max(1, min(len(order) // 10, MAX_HELD_OUT))
    return order[count:], order[:count]


def _divide(sources: list[list[Split]]) -> tuple[list[Split], list[Record], list[Record]]:
    """The splits that training reads, then its training and its validation records."""
    tests = _with_role((split for source in sources for split in source), "test")
    train, val = [], []
    for source in sources:
        train += _with_role(source, "train", "trainval") or _with_role(source, None)
        own = _with_role(source, "val")
        whole = _with_role(source, "trainval")
        # VOC's val is half of trainval, and its users train on all of it and report on test.
        if not (tests and whole and 3 * len(_records(own)) > len(_records(whole))):
            val += own
    if not train:
        raise IrdcError(f"there is no training split, only {_names(sources)}")

    tested = _records(tests)
    pool = {path: record for path, record in _records(train).items() if path not in tested}
    checked = {path: record for path, record in _records(val).items() if path not in tested}
    rest = [record for path, record in pool.items() if path not in checked]
    if checked and rest:
        return train + val, rest, list(checked.values())
    return train, *_hold_out(pool.values())


def _names(sources: list[list[Split]]) -> str:
    names = {split.name for source in sources for split in source if split.name and split.labelled}
    return ", ".join([*sorted(names), "all"])


def _leave_out(
    records: Iterable[Record], fold: int, folds: int
) -> tuple[list[Record], list[Record], list[Record]]:
    """Training and validation records from the other folds, and then this fold's."""
    order = sorted(records, key=lambda record: zlib.crc32(record.picture.stem[::-1].encode()))
    if len(order) < 2 * folds:
        raise IrdcError(f"{len(order)} pictures are too few for {folds} folds")
    rest = [record for n, record in enumerate(order) if n % folds != fold - 1]
    return *_hold_out(rest), order[fold - 1 :: folds]


def training_sets(
    folders: Folders,
    *,
    crops: bool = False,
    fold: tuple[int, int] = (0, 0),
    classes: Sequence[str] = (),
) -> list[Dataset]:
    """The pictures to train on and those to choose checkpoints by. Neither has a test picture.

    `fold` is (k, n): the two are pooled and cut in n, and the k-th part is a third dataset.
    """
    splits, *parts = _divide(_sources(folders, crops))
    if fold[1]:
        parts = list(_leave_out(chain(*parts), *fold))
    datasets = _datasets(splits, *parts, pictures=True)
    datasets = [each.with_classes(classes) if classes else each for each in datasets]
    return list(map(crops_of, datasets)) if crops else datasets


def open_dataset(
    folders: Folders, split: str | None = None, *, pictures: bool = True, crops: bool = False
) -> Dataset:
    """Open a split: by default test if it is labelled, else validation, else everything.

    With `pictures=False`, labels are enough, as they are for scoring. With `crops`, each sample is
    one object, and a folder for each class will do as labels.
    """
    dataset = _open(_sources(folders, crops), split, pictures)
    return crops_of(dataset) if crops else dataset


def _open(sources: list[list[Split]], split: str | None, pictures: bool) -> Dataset:
    every = [found for source in sources for found in source]
    labelled = [found for found in every if found.labelled] or every
    if split is None:
        chosen = _with_role(every, "test") or _with_role(every, "val")
        if not chosen:
            log.warning("No test or validation split: using every picture, training ones too")
            chosen = labelled
    elif split == "all":
        chosen = labelled
    else:
        kind = role(split) if split.isalpha() else None  # `val` finds `val2017`, not the reverse.
        named = [found for found in every if f"-{found.name}".lower().endswith(f"-{split}".lower())]
        chosen = (kind and _with_role(every, kind)) or named
        if not chosen and kind == "trainval":
            chosen = _with_role(every, "train", "val")
        if not chosen and kind in ("train", "val"):
            splits, train, val = _divide(sources)
            return _datasets(splits, train if kind == "train" else val, pictures=pictures)[0]
        if not chosen:
            raise IrdcError(f"there is no split {split!r}, only {_names(sources)}")
    return _datasets(chosen, _records(chosen).values(), pictures=pictures)[0]
