"""Match the names of classes and pictures as other people and other computers write them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from unicodedata import normalize

from irdc.model.data.files import PICTURES

_COCO_TO_VOC = {
    "airplane": "aeroplane",
    "couch": "sofa",
    "motorcycle": "motorbike",
    "tv": "tvmonitor",
}


def _plain(name: str) -> str:
    name = normalize("NFC", name)
    if len(name) == 1:  # Where classes are letters, case matters.
        return name
    plain = re.sub(r"[\s_-]", "", name.casefold())
    return _COCO_TO_VOC.get(plain, plain)


def match_classes(names: Iterable[str], classes: Sequence[str]) -> dict[str, int]:
    """The index in `classes` of each name that is there, letter case and spacing aside."""
    exact = {name: index for index, name in enumerate(classes)}
    plain = {_plain(name): index for name, index in exact.items()}
    found = {name: exact.get(name, plain.get(_plain(name))) for name in names}
    return {name: index for name, index in found.items() if index is not None}


def distinct_classes(names: Iterable[str]) -> list[str]:
    """The classes that labels use, sorted, each in its commonest spelling."""
    spelling: dict[str, str] = {}
    for name, _ in Counter(names).most_common():
        spelling.setdefault(_plain(name), name)
    return sorted(spelling.values())


def some(names: Collection[str]) -> str:
    return ", ".join([*names][:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def path_parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _key(name: str) -> tuple[str, ...]:
    return path_parts(normalize("NFC", name))  # macOS stores an accent apart from its letter.


class PictureIndex:
    """Finds a picture by its stem, its file name, or its path on any computer."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._endings: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, path in enumerate(paths):
            parts = _key(f"{path.parent}/{path.stem}")
            for start in range(len(parts)):
                self._endings[parts[start:]].append(index)

    def find(self, name: str) -> tuple[list[int], int]:
        """The pictures whose paths end most like `name`, and the number of parts that agree."""
        if name.lower().endswith(PICTURES):
            name = name[: name.rfind(".")]
        parts = _key(name)
        for start in range(len(parts)):
            if found := self._endings.get(parts[start:]):
                return found, len(parts) - start
        return [], 0
