"""Find and read the files of a dataset, with errors that name the file and line."""

import codecs
import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import msgspec

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.letterbox import SUFFIXES
from irdc.model.catalog import LAST

T = TypeVar("T")

LABEL_FOLDERS = {"annotation", "annotations", "label", "label_2", "labels"}
PICTURE_FOLDERS = {"image", "image_2", "images", "jpegimages"}
KINDS = LABEL_FOLDERS | PICTURE_FOLDERS
MAX_FILES = 2_000_000
MAX_LABEL_BYTES = 16 << 20  # The labels of one picture
MAX_TABLE_BYTES = 2 << 30  # A file that covers a whole split


class Tree:
    """The files under one or more folders, through links, less the hidden ones."""

    def __init__(self, *tops: Path) -> None:
        self.root = Path(os.path.commonpath(tops))
        self._depth = len(self.root.parts)
        self._by_suffix: dict[str, list[Path]] = defaultdict(list)
        self._count = 0
        for top in sorted(tops):
            if not set(top.parents).intersection(tops):
                self._walk(top)
        self.pictures = self.ending(*SUFFIXES)

    def _walk(self, top: Path) -> None:
        def refuse(error: OSError) -> None:
            if Path(error.filename).name != "lost+found":
                raise IrdcError(f"cannot read {error.filename}: {error.strerror}")

        for folder, subfolders, names in os.walk(top, onerror=refuse, followlinks=True):
            parent = Path(folder)
            if LAST in names and parent != top:  # A training run, whose plots are not data
                subfolders.clear()
                continue
            real = parent.resolve()
            subfolders[:] = sorted(
                name
                for name in subfolders
                if not name.startswith((".", "__MACOSX"))
                and not real.is_relative_to((parent / name).resolve())  # A link back up
            )
            self._count += len(names)
            if self._count > MAX_FILES:
                raise IrdcError(f"{top} holds more than {MAX_FILES:,} files")
            for name in sorted(names):
                if not name.startswith("."):
                    self._by_suffix[name[name.rfind(".") :].lower()].append(parent / name)

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for suffix in suffixes for path in self._by_suffix[suffix]]

    def folders(self, path: Path) -> tuple[str, ...]:
        """The folders between the root and a file."""
        return path.parts[self._depth : -1]

    def home(self, path: Path) -> tuple[str, ...]:
        """The same, less those such as `images` that only say what kind of file it is."""
        return _without_kinds(self.folders(path))

    def place(self, path: Path) -> tuple[str, ...]:
        """What a picture's path and its label file's path have in common."""
        return *self.home(path), path.stem


@lru_cache(maxsize=4096)
def _without_kinds(folders: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in folders if name.lower() not in KINDS)


def read_bytes(path: Path, limit: int) -> bytes:
    if path.stat().st_size > limit:
        raise IrdcError(f"{path} is larger than the limit of {limit >> 20:,} MiB")
    return path.read_bytes().removeprefix(codecs.BOM_UTF8)


def numbered_lines(path: Path, limit: int = MAX_LABEL_BYTES) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped."""
    for number, raw in enumerate(read_bytes(path, limit).splitlines(), 1):
        try:
            if line := raw.decode().strip():
                yield number, line
        except UnicodeDecodeError:
            raise IrdcError(f"{path}, line {number}: not UTF-8 text") from None


def parse_labels(
    path: Path, parse: Callable[[str], T], limit: int = MAX_LABEL_BYTES
) -> tuple[list[T], list[str]]:
    """What `parse` makes of each line, and a message for each at which it raises a ValueError."""
    results, faults = [], []
    for number, line in numbered_lines(path, limit):
        try:
            results.append(parse(line))
        except (ValueError, msgspec.DecodeError) as error:
            faults.append(f"{path}, line {number}: {error}")
    return results, faults


def parse_lines(path: Path, parse: Callable[[str], T], limit: int = MAX_LABEL_BYTES) -> list[T]:
    """The same for a file in which every line must be right."""
    results, faults = parse_labels(path, parse, limit)
    if faults:
        raise IrdcError(faults[0])
    return results


def read_json(path: Path, shape: type[T]) -> T:
    data = read_bytes(path, MAX_TABLE_BYTES)
    if b"NaN" in data or b"Infinity" in data:  # Python writes these, though JSON has no such words.
        data = re.sub(rb"-?\b(NaN|Infinity)(?=\s*[,\]}])", b"null", data)
    try:
        return msgspec.json.decode(data, type=shape, strict=False)
    except (msgspec.ValidationError, UnicodeDecodeError) as error:
        raise IrdcError(f"{path}: {error}") from None
    except msgspec.DecodeError as error:
        offset = re.search(r"byte (\d+)", str(error))
        line = data.count(b"\n", 0, int(offset[1]) if offset else len(data)) + 1
        raise IrdcError(f"{path}, line {line}: {error}") from None


def numbers(fields: Iterable[str]) -> list[float]:
    values = list(map(float, fields))
    if not math.isfinite(sum(values)):
        raise ValueError("a number is not finite")
    return values
