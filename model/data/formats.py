"""Recognise a dataset's format from its files."""

import codecs
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from irdc.hw.driver.errors import IrdcError
from irdc.model.data import coco, crops, kitti, visdrone, voc, yolo
from irdc.model.data.agreement import agreed
from irdc.model.data.files import LABEL_FOLDERS, Tree
from irdc.model.data.layout import is_list
from irdc.model.data.source import Source
from irdc.model.data.yolo_settings import SUFFIXES, Settings

# Converted labels often lie beside the publisher's. Those that say more come first.
READERS = {"coco": coco, "voc": voc, "kitti": kitti, "visdrone": visdrone, "yolo": yolo}
_SIGNS = {
    "voc": re.compile(rb"<annotation[\s>]"),
    "kitti": re.compile(rb"^[ \t]*[^\s:]*[^\s\d:.][^\s:]*([ \t]+[-+\d.eE]+){14,15}\s*$", re.M),
    "visdrone": re.compile(rb'^([ \t"]*[-+\d.eE]+[ \t"]*[,;]){7}', re.M),
    "yolo": re.compile(rb"^[ \t]*[\d.eE+]+([ \t]+[-+\d.eE]+){4}", re.M),
}
_NOT_LABELS = re.compile(r"classes$|labelmap$|licen[cs]e|readme", re.I)


def _sniff(files: Iterable[Path]) -> str | None:
    """The format of most of the first few files, so that one bad file does not decide."""
    votes: Counter[str] = Counter()
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            head = file.read(1024).removeprefix(codecs.BOM_UTF8).replace(b"\r", b"\n")
        votes.update(name for name, sign in _SIGNS.items() if sign.search(head))
        if votes.total() >= 5:
            break
    return votes.most_common(1)[0][0] if votes else None


def _label_files(tree: Tree) -> dict[str | None, list[Path]]:
    """Label files by the format of their folder. Under None are text files that show no format."""
    places = set(map(tree.place, tree.pictures))
    folders = defaultdict(list)
    for path in tree.ending(".xml", ".txt"):
        if tree.place(path) in places or not (is_list(path) or _NOT_LABELS.match(path.stem)):
            folders[tree.folders(path), path.name[-4:].lower()].append(path)
    found: dict[str | None, list[Path]] = defaultdict(list)
    for (folder, suffix), files in folders.items():
        if name := _sniff(files):
            found[name] += files
        elif LABEL_FOLDERS & {*map(str.lower, folder)} or tree.place(files[0]) in places:
            found["voc" if suffix == ".xml" else None] += files
    return found


def _read_settings(settings: Settings) -> Source:
    tree = Tree(*settings.folders())
    found = _label_files(tree)
    if not found["yolo"] + found[None]:
        raise IrdcError(f"{settings.path} leads to no YOLO label files")
    return yolo.read(tree, found["yolo"] + found[None], settings)


def _read_coco_file(path: Path) -> Source:
    """Its pictures are under its folder, or under the one above."""
    tree = Tree(path.parent)
    if path.parent.name.lower() in LABEL_FOLDERS:
        tree = Tree(path.parents[1])
    elif not tree.pictures and (path.parents[1] / "images").is_dir():
        tree = Tree(path.parent, path.parents[1] / "images")
    return coco.read(tree, [path])


def _read_folder(path: Path, only: str | None, class_folders: bool) -> Source:
    tree = Tree(path)
    found = _label_files(tree)
    found["coco"] = coco.find(tree)

    def read(name: str) -> Source:
        files = found[name] + ([] if name in ("coco", "voc") else found[None])
        if name == "yolo" and (settings := Settings.find(tree)):
            if all(folder.is_relative_to(path) for folder in settings.folders()):
                return yolo.read(tree, files, settings)
            return _read_settings(settings)
        return READERS[name].read(tree, files)

    names = [name for name in READERS if found[name] and only in (name, None)]
    if names:
        return read(names[0]) if len(names) == 1 else agreed(path, names, read)
    if only:
        raise IrdcError(f"{path} holds no labels in the format {only}")
    if class_folders and tree.pictures and not found[None]:
        return crops.read_class_folders(tree)
    if not found[None] and (settings := Settings.find(tree)):
        return _read_settings(settings)
    if found[None]:
        raise IrdcError(f"{found[None][0]}, line 1: empty, or not a KITTI, VisDrone or YOLO label")
    raise IrdcError(f"{path} holds no VOC, COCO, KITTI, VisDrone or YOLO labels")


def parse_name(name: str | Path) -> tuple[str | None, Path]:
    """The format that `FORMAT:PATH` chooses, if any, and the absolute path."""
    prefix, colon, rest = str(name).partition(":")
    chosen = colon and prefix.lower() in READERS and not os.path.lexists(name)
    path = Path(rest if chosen else name).expanduser()
    # A linked file's paths are relative to where the link is.
    path = path.parent.resolve() / path.name if path.is_file() else path.resolve()
    return prefix.lower() if chosen else None, path


def absolute(name: str | Path) -> str:
    """A name for the same dataset that holds in any working folder."""
    only, path = parse_name(name)
    return f"{only}:{path}" if only else str(path)


def read_source(name: str | Path, class_folders: bool = False) -> Source:
    """The splits of a dataset's folder, a COCO file or a YOLO YAML file.

    With `class_folders`, a folder that has no label files is read as a folder for each class.
    """
    only, path = parse_name(name)
    if not path.exists():
        raise IrdcError(f"{name} does not exist")
    if path.is_dir():
        return _read_folder(path, only, class_folders)
    if path.suffix.lower() == ".json":
        return _read_coco_file(path)
    if path.suffix.lower() in SUFFIXES:
        return _read_settings(Settings.read(path))
    raise IrdcError(f"{path} is not a folder, a COCO JSON file or a YOLO YAML file")
