"""Data for a classifier: a folder for each class, or the objects cut out of a detection set."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.dataset import TOP1, Dataset, Sample
from irdc.model.data.files import Tree
from irdc.model.data.names import class_name
from irdc.model.data.roles import role, split_names
from irdc.model.data.source import Contents, Labels, Object, Record, Source, Split

LEAST_SIDE = 4  # Of an object that is cut out, in pixels


def _splits(folders: set[tuple[str, ...]]) -> set[str]:
    """The top folders that are splits. A class may be called "train" too."""
    tops = {folder[0] for folder in folders if folder}
    splits = split_names(tops)
    nested = {folder[0] for folder in folders if len(folder) > 1}
    sure = splits == tops or len(set(map(role, splits))) > 1
    return splits if sure and splits & nested else set()


def read_class_folders(tree: Tree) -> Source:
    """CLASS/picture or SPLIT/CLASS/picture. Each picture is one object that fills it."""
    splits = _splits(set(map(tree.folders, tree.pictures)))
    records, names, unlabelled = defaultdict(list), set(), []
    for path in tree.pictures:
        folders = tree.folders(path)
        split, *rest = folders if folders and folders[0] in splits else ("", *folders)
        # Test pictures often come without their classes.
        if (splits and not split) or (role(split) == "test" and not rest):
            unlabelled.append(path)
        elif rest:
            names.add(name := class_name(rest[0]))
            labels = Labels([Object(name, (0, 0, 1, 1))], relative=True)
            records[split].append(Record(path, path.stem, labels))
        else:
            raise IrdcError(f"{path} has no label file, and is not in a class's folder")
    categories = dict(enumerate(sorted(names)))
    if len(categories) < 2:
        raise IrdcError(f"{tree.root} holds neither label files nor folders of two or more classes")
    note = "Left out {:,} picture(s) in no class's folder. The first is {}"
    return Source(
        [Split.of(n, role(n), TOP1, partial(Contents, categories, r)) for n, r in records.items()],
        [note.format(len(unlabelled), unlabelled[0])] if unlabelled else [],
    )


def _crop(sample: Sample, n: int) -> Sample | None:
    box = sample.boxes[n].round().clip(0, (sample.width, sample.height) * 2).astype(int)
    (x, y), (width, height) = box[:2].tolist(), (box[2:] - box[:2]).tolist()
    if sample.ignore[n] or min(width, height) < min(LEAST_SIDE, sample.width, sample.height):
        return None
    return replace(
        sample.with_objects(slice(n, n + 1)),
        corner=(x, y),
        width=width,
        height=height,
        boxes=np.array([[0.0, 0, width, height]]),
        regions=sample.regions[:0],
    )


def crops_of(dataset: Dataset) -> Dataset:
    """A sample for each object that is not ignored."""
    crops = (_crop(sample, n) for sample in dataset for n in range(len(sample.boxes)))
    return replace(dataset, samples=tuple(filter(None, crops)), metric=TOP1)
