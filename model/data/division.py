"""Decide which pictures are trained on. No copy of a validation or test picture is."""

import logging
import zlib
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.dataset import Dataset, Sample
from irdc.model.data.fingerprints import fingerprint_of
from irdc.model.data.samples import make_dataset
from irdc.model.data.source import Source, Split

MAX_HELD_OUT = 300

log = logging.getLogger(__name__)


class Plan(NamedTuple):
    """The splits of one source, by their use."""

    train: list[Split]
    val: list[Split]
    test: list[Split]


def with_role(splits: Iterable[Split], *roles: str | None) -> list[Split]:
    """A test split without labels is passed over. Any other is read, to name what it lacks."""
    return [s for s in splits if s.role in roles and (s.labelled or s.role != "test")]


def named_splits(sources: Sequence[Source]) -> str:
    names = {s.name for source in sources for s in source.splits if s.name and s.labelled}
    return ", ".join([*sorted(names), "all"])


def _pictures(splits: Iterable[Split]) -> set[Path]:
    return {picture for split in splits for picture in split.pictures()}


def _plans(sources: Sequence[Source]) -> list[Plan]:
    tested = any(with_role(source.splits, "test") for source in sources)
    plans = []
    for splits, _ in sources:
        val, whole = with_role(splits, "val"), with_role(splits, "trainval")
        # VOC's val is half of trainval, and its users train on all of it and report on test.
        if tested and whole and 3 * len(_pictures(val)) > len(_pictures(whole)):
            val = []
        train = with_role(splits, "train", "trainval") or with_role(splits, None)
        plans.append(Plan(train, val, with_role(splits, "test")))
    return plans


def may_train_on(sources: Sequence[Source], splits: Sequence[Split]) -> bool:
    """Whether the training splits share a picture, or a copy of one, with these splits."""
    training = _pictures(split for plan in _plans(sources) for split in plan.train)
    others = _pictures(splits)
    if not training.isdisjoint(others):
        return True
    ours, theirs = (
        {p: p.stat().st_size for p in each if p.exists()} for each in (training, others)
    )
    sizes = set(ours.values()) & set(theirs.values())  # Only these files need be read.
    seen = {fingerprint_of(path) for path, size in ours.items() if size in sizes}
    return any(fingerprint_of(path) in seen for path, size in theirs.items() if size in sizes)


def _without(samples: Iterable[Sample], fingerprints: Set[bytes]) -> list[Sample]:
    return [sample for sample in samples if sample.fingerprint not in fingerprints]


def _fingerprints(samples: Iterable[Sample]) -> set[bytes]:
    return {sample.fingerprint for sample in samples}


def _held_out_count(pool: Sequence[Sample]) -> int:
    return max(1, min(len(pool) // 10, MAX_HELD_OUT))


def _hold_out(pool: Sequence[Sample], seen: Set[bytes]) -> tuple[list[Sample], list[Sample]]:
    """Set a tenth aside by a hash of the name, so that every run and machine agrees."""
    order = sorted(pool, key=lambda sample: zlib.crc32(bytes(Path(sample.path.stem))))
    if first := next((n for n, sample in enumerate(order) if len(sample.boxes)), 0):
        order.insert(0, order.pop(first))  # Something to find, however few are held out
    held = order[: _held_out_count(pool)]
    held = _without(held, seen) or held
    if not (rest := _without(order, _fingerprints(held))):
        raise IrdcError("training needs at least two labelled pictures outside the test split")
    return rest, held


def _leave_out(pool: list[Sample], fold: int, folds: int, seen: Set[bytes]) -> list[list[Sample]]:
    """Training and validation samples from the other folds, and then this fold's."""
    order = sorted(pool, key=lambda sample: zlib.crc32(bytes(Path(sample.path.stem[::-1]))))
    distinct = list({sample.fingerprint: sample for sample in order}.values())
    if len(distinct) < 2 * folds:
        raise IrdcError(f"{len(distinct)} pictures are too few for {folds} folds")
    own = distinct[fold - 1 :: folds]
    return [*_hold_out(_without(order, _fingerprints(own)), seen), own]


def _read(plans: Sequence[Plan], need_pictures: bool) -> tuple[Dataset, dict[Path, bytes]]:
    """The training and validation samples, and the fingerprints of those and the test pictures."""
    splits = [s for plan in plans for s in plan.train] + [s for plan in plans for s in plan.val]
    whole = make_dataset(splits, need_pictures, check=True)
    tests = _pictures(split for plan in plans for split in plan.test)
    known = {sample.path: sample.fingerprint for sample in whole}
    return whole, known | {path: fingerprint_of(path) for path in tests - known.keys()}


def divide(
    sources: Sequence[Source],
    need_pictures: bool = True,
    fold: tuple[int, int] = (0, 0),
    seen: Set[bytes] = frozenset(),
) -> list[Dataset]:
    """The training and validation sets, and with `fold` the part that is left out.

    Validation avoids the pictures that are `seen`, unless no others remain.
    """
    plans = _plans(sources)
    if not any(plan.train for plan in plans):
        raise IrdcError(f"there is no training split, only {named_splits(sources)}")
    whole, known = _read(plans, need_pictures)

    def contents(splits: Iterable[Split]) -> set[bytes]:
        return {known[path] for path in _pictures(splits) if path in known}

    tested = contents(split for plan in plans for split in plan.test)
    checked: set[bytes] = set()
    repeated = False
    for plan, source in zip(plans, sources, strict=True):
        own, val = contents(s for s in plan.train if s.role != "trainval"), contents(plan.val)
        if 2 * len(own & val) > len(own):  # Such a `val` is only there because a tool wants one.
            repeated, val = True, val - own
        checked |= val
        unused = _pictures(with_role(source.splits, None)) - known.keys() - _pictures(plan.train)
        if unused:
            log.warning("Not used: %d picture(s) in no split, such as %s", len(unused), min(unused))

    for_training = _pictures(split for plan in plans for split in plan.train)
    for_validation = _pictures(split for plan in plans for split in plan.val)
    untested = _without(whole, tested)
    pool = [sample for sample in untested if sample.path in for_training]
    val_set = [s for s in untested if s.fingerprint in checked and s.path in for_validation]
    train_set = _without(pool, checked)
    if not train_set:
        train_set, val_set = _hold_out(pool, seen)
    elif len(val_set) < (_held_out_count(train_set) if repeated else 1):
        train_set, held = _hold_out(train_set, seen)
        val_set += held
    if copies := (for_training & {s.path for s in whole}) - {s.path for s in train_set + val_set}:
        note = "Not trained on: %d picture(s) that validation or test has too, such as %s"
        log.warning(note, len(copies), min(copies))

    if fold[1]:
        parts = _leave_out(train_set + val_set, *fold, seen)
    else:
        parts = [train_set, _without(val_set, seen) or val_set]
    return [replace(whole, samples=tuple(part)) for part in parts]
