"""Open one or more folders: to train on, or to score one of their splits."""

import logging
from collections.abc import Sequence, Set
from dataclasses import replace
from pathlib import Path

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.crops import crops_of
from irdc.model.data.dataset import Dataset, LeftOut
from irdc.model.data.division import divide, may_train_on, named_splits, with_role
from irdc.model.data.formats import parse_name, read_source
from irdc.model.data.roles import role, split_names
from irdc.model.data.samples import make_dataset
from irdc.model.data.source import Source, Split

Folders = str | Path | Sequence[str | Path]

log = logging.getLogger(__name__)


def _sources(folders: Folders, class_folders: bool) -> list[Source]:
    given = [folders] if isinstance(folders, str | Path) else folders
    paths = [parse_name(name)[1] for name in given]
    names = [(path if path.is_dir() else path.parent).name for path in paths]
    sources = []
    for folder, name in zip(given, names, strict=True):
        splits, warnings = read_source(folder, class_folders)
        for warning in warnings:
            log.warning("%s", warning)
        if not splits:
            raise IrdcError(f"{folder}: no label file has a picture of the same name")
        # As in `--data pets/train --data pets/test`
        if len(set(names)) > 1 and name in split_names(names) and not any(s.role for s in splits):
            splits = [replace(split, name=name, role=role(name)) for split in splits]
        sources.append(Source(splits))
    return sources


def _finish(dataset: Dataset, classes: Sequence[str], crops: bool) -> Dataset:
    dataset = dataset.with_classes(classes) if classes else dataset
    return crops_of(dataset) if crops else dataset


def training_sets(
    folders: Folders,
    *,
    crops: bool = False,
    fold: tuple[int, int] = (0, 0),
    classes: Sequence[str] = (),
    trained: Set[bytes] = frozenset(),
) -> list[Dataset]:
    """The pictures to train on and those to choose checkpoints by. Neither has a test picture.

    `fold` is (k, n): the two are pooled and cut in n, and the k-th part is a third dataset.
    `trained` holds the fingerprints of pictures that the network has learned from already.
    """
    parts = divide(_sources(folders, crops), fold=fold, seen=trained)
    return [_finish(part, classes, crops) for part in parts]


def _choose(every: list[Split], name: str | None) -> list[Split]:
    labelled = [split for split in every if split.labelled] or every
    if name is None:
        return with_role(every, "test") or with_role(every, "val") or labelled
    if name == "all":
        return labelled
    kind = role(name) if name.isalpha() else None  # `val` finds `val2017`, not the reverse.
    named = [split for split in every if f"-{split.name}".lower().endswith(f"-{name}".lower())]
    chosen = (kind and with_role(every, kind)) or named
    return chosen or (with_role(every, "train", "val") if kind == "trainval" else [])


def _trained_by_default(sources: list[Source], chosen: list[Split]) -> set[bytes]:
    """Which of the chosen pictures a run on the same data is trained on."""
    if all(split.role == "test" for split in chosen):
        return set()
    if not any(split.role == "val" for split in chosen):
        log.warning("No test or validation split: using every picture, training ones too")
        return set()
    try:
        if not may_train_on(sources, chosen):
            return set()
        training, _ = divide(sources, need_pictures=False)
    except IrdcError:  # Then nothing can have been trained on it.
        return set()
    return {sample.fingerprint for sample in training}


def unseen(dataset: Dataset, trained: Set[bytes]) -> Dataset:
    """The dataset less the pictures that have those fingerprints."""
    seen = {s.path: s for s in dataset if s.fingerprint in trained}
    total = len({sample.path for sample in dataset})
    if not seen:
        return dataset
    remedy = "--include-trained scores them all the same"
    if len(seen) == total:
        raise IrdcError(f"all {len(seen):,} pictures were trained on. Give other data; {remedy}")
    log.warning("Left out %d of %d pictures, as they were trained on; %s", len(seen), total, remedy)
    return replace(
        dataset,
        samples=tuple(sample for sample in dataset if sample.path not in seen),
        left_out=(*dataset.left_out, *(LeftOut(s.path, s.id, "trained on") for s in seen.values())),
    )


def open_dataset(
    folders: Folders,
    split: str | None = None,
    *,
    pictures: bool = True,
    crops: bool = False,
    classes: Sequence[str] = (),
    trained: Set[bytes] | None = None,
) -> Dataset:
    """Open a split: by default test if it is labelled, else validation, else everything.

    The pictures whose fingerprints are in `trained` are left out, unless a training split or
    `all` is asked for. By default they are those of `val` that `training_sets` trains on.

    With `pictures=False`, labels are enough, as they are for scoring. With `crops`, each sample is
    one object, and a folder for each class will do as labels.
    """
    sources = _sources(folders, crops)
    chosen = _choose([each for source in sources for each in source.splits], split)
    kind = role(split or "")
    on_purpose = split == "all" or kind in ("train", "trainval")
    if chosen:
        if trained is None and not on_purpose:
            trained = _trained_by_default(sources, chosen)
        dataset = make_dataset(chosen, pictures, check=pictures or bool(trained))
    elif split and split.isalpha() and kind in ("train", "val"):
        dataset = replace(divide(sources, pictures)[kind == "val"], left_out=())
    else:
        raise IrdcError(f"there is no split {split!r}, only {named_splits(sources)}")

    if trained and not on_purpose:
        dataset = unseen(dataset, trained)
    elif trained and (count := sum(sample.fingerprint in trained for sample in dataset)):
        log.warning("%d of these %d pictures were trained on", count, len(dataset))
    return _finish(dataset, classes, crops)
