"""Recognise a dataset's format from its files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from irdc.hw.driver.errors import IrdcError
from irdc.model.data import coco, crops, kitti, visdrone, voc, yolo
from irdc.model.data.files import Tree
from irdc.model.data.layout import LABEL_FOLDERS, is_list, place
from irdc.model.data.source import Split

_SIGNS = {
    voc: re.compile(rb"<annotation[\s>]"),
    kitti: re.compile(rb"^[^\s:]*[^\s\d:.][^\s:]*([ \t]+[-+\d.e]+){14,15}\s*$", re.M),
    visdrone: re.compile(rb"^(?:\xef\xbb\xbf)?([ \t]*[-+\d.eE]+[ \t]*,){7}", re.M),
    yolo: re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*[\d.e+]+([ \t]+[-+\d.e]+){4}", re.M),
}
_NOT_LABELS = re.compile(r"classes$|labelmap$|licen[cs]e|readme", re.I)


def _sniff(files: Iterable[Path]) -> ModuleType | None:
    """The format of most of the first few files, so that one bad file does not decide."""
    votes: Counter[ModuleType] = Counter()
    for path in files:
        with path.open("rb") as file:
            head = file.read(1024).replace(b"\r", b"\n")
        votes.update(reader for reader, sign in _SIGNS.items() if sign.search(head))
        if votes.total() >= 5:
            break
    return votes.most_common(1)[0][0] if votes else None


def _label_files(tree: Tree) -> dict[ModuleType | None, list[Path]]:
    """Label files by the format of their folder. Under None are those that show no format."""
    places = {place(tree, picture) for picture in tree.pictures}
    folders = defaultdict(list)
    for path in tree.ending(".xml", ".txt"):
        if place(tree, path) in places or not (is_list(path) or _NOT_LABELS.match(path.stem)):
            folders[tree.folders(path), path.suffix.lower()].append(path)
    found: dict[ModuleType | None, list[Path]] = defaultdict(list)
    for (folder, suffix), files in folders.items():
        if reader := _sniff(files):
            found[reader] += files
        elif LABEL_FOLDERS & {*map(str.lower, folder)} or place(tree, files[0]) in places:
            found[voc if suffix == ".xml" else None] += files
    return found


def read_splits(path: Path, class_folders: bool = False) -> list[Split]:
    """The splits of a dataset's folder, a COCO file or a YOLO `data.yaml`.

    With `class_folders`, a folder that has no label files is read as a folder for each class.
    """
    if not path.exists():
        raise IrdcError(f"{path} does not exist")
    path = path.resolve()
    if path.suffix.lower() == ".json":
        inner = path.parent.name.lower() == "annotations"
        return coco.read(Tree(path.parents[1] if inner else path.parent), [path])
    if path.suffix.lower() in (".yaml", ".yml"):
        path = path.parent
    if not path.is_dir():
        raise IrdcError(f"{path} is not a folder, a COCO JSON file or a YOLO YAML file")

    tree = Tree(path)
    found = _label_files(tree)
    found[coco] = coco.find(tree)
    # Converted labels often lie beside the publisher's, which say more; `data.yaml` chooses them.
    order = [coco, voc, kitti, visdrone, yolo]
    for reader in [yolo, *order] if tree.ending(".yaml", ".yml") else order:
        if found[reader]:
            return reader.read(tree, found[reader] + ([] if reader in (coco, voc) else found[None]))
    if class_folders and not found[None]:
        return crops.read_class_folders(tree)
    if found[None]:
        raise IrdcError(f"{found[None][0]}, line 1: empty, or not a KITTI, VisDrone or YOLO label")
    raise IrdcError(f"{path} holds no VOC, COCO, KITTI, VisDrone or YOLO labels")
