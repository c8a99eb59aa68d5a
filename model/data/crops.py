"""Data for a classifier: a folder for each class, or the objects cut out of a detection set."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.dataset import TOP1, Dataset, Sample
from irdc.model.data.files import Tree
from irdc.model.data.names import distinct_classes
from irdc.model.data.source import Contents, Labels, Object, Record, Split, role

LEAST_SIDE = 4  # Of an object that is cut out, in pixels


def read_class_folders(tree: Tree) -> list[Split]:
    """CLASS/picture or SPLIT/CLASS/picture. Each picture is one object that fills it."""
    places = [(path, tree.folders(path)) for path in tree.pictures]
    # A class may be called "train", but it then holds its pictures itself.
    in_splits = any(len(folders) > 1 and role(folders[0]) for _, folders in places)
    records, names = defaultdict(list), []
    for path, folders in places:
        split, *rest = folders if in_splits and folders else ("", *folders)
        if rest:
            names.append(rest[0])
            labels = Labels([Object(rest[0], (0, 0, 1, 1))], relative=True)
            records[split].append(Record(path, path.stem, labels))
        elif role(split) != "test":  # Test pictures often come without their classes.
            raise IrdcError(f"{path} has no label file, and is not in a class's folder")
    categories = dict(enumerate(distinct_classes(names)))
    if len(categories) < 2:
        raise IrdcError(f"{tree.root} holds neither label files nor folders of two or more classes")
    return [
        Split(name, TOP1, partial(Contents, categories, each)) for name, each in records.items()
    ]


def _crop(sample: Sample, n: int) -> Sample | None:
    box = sample.boxes[n].round().clip(0, (sample.width, sample.height) * 2).astype(int)
    (x, y), (width, height) = box[:2].tolist(), (box[2:] - box[:2]).tolist()
    if sample.ignore[n] or min(width, height) < min(LEAST_SIDE, sample.width, sample.height):
        return None
    own = ("labels", "ignore", "crowd", "areas", "levels")
    return replace(
        sample,
        corner=(x, y),
        width=width,
        height=height,
        boxes=np.array([[0.0, 0, width, height]]),
        regions=sample.regions[:0],
        **{name: getattr(sample, name)[n : n + 1] for name in own},
    )


def crops_of(dataset: Dataset) -> Dataset:
    """A sample for each object that is not ignored."""
    crops = (_crop(sample, n) for sample in dataset for n in range(len(sample.boxes)))
    return Dataset(dataset.classes, tuple(filter(None, crops)), TOP1)
