"""A YOLO dataset's YAML file: its class names, and where its splits are."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.files import (
    MAX_LABEL_BYTES,
    MAX_TABLE_BYTES,
    Tree,
    numbered_lines,
    read_bytes,
)
from irdc.model.data.locating import path_parts
from irdc.model.data.names import class_name
from irdc.model.data.roles import role

SUFFIXES = ".yaml", ".yml"
_SPLITS = "train", "val", "valid", "validation", "test"


def _joined(folder: Path, name: str) -> Path:
    """Links are kept, as a label file is found by its picture's path."""
    path = Path(name.replace("\\", "/"))
    return Path(os.path.normpath(folder / (path.expanduser() if name.startswith("~/") else path)))


def _is_absolute(name: str) -> bool:
    return name.startswith(("/", "\\", "~")) or name[1:2] == ":"


def _keys(path: Path) -> dict[str, Any]:
    try:
        # Every value stays a string, or a class called "no" would be False.
        keys = yaml.load(read_bytes(path, MAX_LABEL_BYTES), yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        raise IrdcError(f"{where}: not valid YAML") from None
    if not isinstance(keys, dict):
        return {}
    return {key.lower(): value for key, value in keys.items() if value not in ("", "null", "~")}


def _is_dataset(path: Path) -> bool:
    """Whether a YAML file describes one. Training tools leave many others about."""
    if not re.search(rb"names|train", read_bytes(path, MAX_LABEL_BYTES), re.I):
        return False
    keys = _keys(path)
    paths = all(isinstance(keys.get(split), str | list) for split in ("train", "val"))
    return paths or "names" in keys


def _classes(path: Path, keys: dict[str, Any]) -> dict[int, str]:
    names = keys.get("names", {})
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        number.isdecimal() and isinstance(name, str) for number, name in names.items()
    ):
        raise IrdcError(f"{path}: `names` must be a list of names, or map numbers to names")
    if isinstance(keys.get("names"), list) and keys.get("nc", str(len(names))) != str(len(names)):
        raise IrdcError(f"{path}: `nc` is {keys['nc']}, but there are {len(names)} names")
    return dict(sorted((int(number), class_name(name)) for number, name in names.items()))


def _root(path: Path, written: str) -> Path | None:
    """Where `path:` leads. None if the set has moved, and so lies beside its YAML file."""
    places = [_joined(folder, written) for folder in (path.parent, Path.cwd())]
    if places[0].is_dir():
        return places[0]
    if places[0].name.casefold() == path.parent.name.casefold():
        return None
    if places[1].is_dir():
        return places[1]
    if places[0].parent.is_dir() and len(places[0].parts) > 2 and written[1:2] != ":":
        raise IrdcError(f"{path}: `path` names {places[0]}, which does not exist")
    return None


def _moved(folder: Path, written: str, entry: str) -> Iterable[Path]:
    """The endings of a path from elsewhere, within `folder`. `test/images` never loses `test`."""
    parts = path_parts(entry if _is_absolute(entry) else f"{written}/{entry}")
    if _is_absolute(entry):
        in_split = len(parts) > 1 and role(parts[-2]) and not role(parts[-1])
        last = len(parts) - (2 if in_split else 1)
    else:
        last = len(parts) - len(path_parts(entry))
    return (folder.joinpath(*parts[start:]) for start in range(last + 1))


def _labels_of(folder: Path) -> Path | None:
    """The folder that YOLO's own tools would look in, if it is there."""
    before, images, after = f"{folder}/".rpartition("/images/")
    labels = Path(f"{before}/labels/{after}")
    return labels if images and labels.is_dir() else None


def _listed_folders(path: Path) -> set[Path]:
    """Where a list's pictures are. Those that have moved are looked for under the list's folder."""
    lines = (line for _, line in numbered_lines(path, MAX_TABLE_BYTES))
    examples = {line.rpartition("/")[0]: line for line in lines}.values()
    pictures = (_joined(path.parent, line) for line in examples)
    return {picture.parent if picture.is_file() else path.parent for picture in pictures}


@dataclass(frozen=True)
class Settings:
    path: Path
    root: Path
    classes: dict[int, str]
    keypoints: bool
    splits: list[tuple[str, Path]]  # Each is a folder or a list.
    warnings: list[str]

    @classmethod
    def read(cls, path: Path) -> "Settings":
        keys, splits, warnings = _keys(path), [], []
        if not keys.keys() & {"names", *_SPLITS}:
            raise IrdcError(f"{path} has neither `names` nor `train`, so it describes no dataset")
        written = str(keys.get("path", "."))
        found_root = _root(path, written)
        root = found_root or path.parent
        if not found_root:
            warnings.append(f"{path}: there is no {written}, so the set is read from {root}")
        for split in _SPLITS:
            entries = keys.get(split, [])
            entries = list(map(str, entries if isinstance(entries, list) else [entries]))
            for entry in entries:
                places = [_joined(root, entry), *_moved(root, "" if found_root else written, entry)]
                if "roboflow" in keys and entry.startswith("../"):
                    places.reverse()  # Roboflow means the file's own folder by that.
                if found := next(filter(Path.exists, places), None):
                    splits.append((split, found))
                    continue
                fault = f"{path}: `{split}` names {entry}, which does not exist"
                # Exports name a test folder whether or not they have one.
                if entries != [entry] or split != "test" or "test" not in path_parts(entry)[-2:]:
                    raise IrdcError(fault)
                warnings.append(f"{fault}, so there is no test split")
        return cls(path, root, _classes(path, keys), "kpt_shape" in keys, splits, warnings)

    @classmethod
    def find(cls, tree: Tree) -> "Settings | None":
        """The topmost YAML file that describes a dataset. Of several, `data.yaml`."""
        files = tree.ending(*SUFFIXES)
        for depth in sorted({len(path.parts) for path in files}):
            found = [path for path in files if len(path.parts) == depth and _is_dataset(path)]
            found = [path for path in found if path == tree.root / "data.yaml"] or found
            if len(found) > 1:
                raise IrdcError(
                    f"{found[0]} and {found[1]} each describe a dataset: "
                    "give the one to use as --data, or give --data for each"
                )
            if found:
                return cls.read(found[0])
        return None

    def folders(self) -> set[Path]:
        """Those that hold the set's pictures and labels, wherever they are."""
        found = set() if self.splits and self.classes else {self.root}
        for _, origin in self.splits:
            for folder in [origin] if origin.is_dir() else _listed_folders(origin):
                labels = _labels_of(folder)
                near = self.root if folder.is_relative_to(self.root) else folder
                found |= {folder, labels} if labels else {near}
        return found or {self.root}
