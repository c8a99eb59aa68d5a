"""Find the pictures that a file names, though they have moved, and never a mere namesake."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import takewhile
from operator import eq
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from irdc.hw.driver.letterbox import SUFFIXES
from irdc.model.data.files import KINDS, PICTURE_FOLDERS
from irdc.model.data.roles import Folder, plain_role, role

_UPLOADED = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio puts this before a file's name.


def path_parts(name: str) -> Folder:
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _composed(name: str) -> str:
    return normalize("NFC", name)  # macOS stores an accent apart from its letter.


def _stem(name: str) -> str:
    return name[: name.rfind(".")] if name.lower().endswith(SUFFIXES) else name


def _ending(folder: Folder, depth: int) -> Folder:
    return folder[-depth:] if depth else ()


def _split_of(folder: Folder) -> str | None:
    return plain_role(next((name for name in reversed(folder) if name.lower() not in KINDS), ""))


class PictureIndex:
    """Finds pictures by their stems, their file names, or their paths on any computer."""

    def __init__(self, paths: Iterable[Path]) -> None:
        split = (_composed(str(path)).rpartition("/") for path in paths)
        parts = cache(path_parts)
        self._pictures = [(parts(folder), name) for folder, _, name in split]
        folders = {folder for folder, _ in self._pictures}
        self._endings = {folder[start:] for folder in folders for start in range(len(folder) + 1)}
        self._table = cache(self._by_ending)
        self._split_of = cache(_split_of)

    def _by_ending(self, depth: int) -> dict[tuple[Folder, str], list[int]]:
        table = defaultdict(list)
        for index, (folder, name) in enumerate(self._pictures):
            table[_ending(folder, depth), _stem(name).casefold()].append(index)
        return table

    def _folder(self, index: int) -> Folder:
        return self._pictures[index][0]

    def _likeness(self, index: int, name: str) -> int:
        own = self._pictures[index][1]
        return (own == name) + (_stem(own) == _stem(name))

    def _namesakes(self, written: Folder, depth: int, name: str) -> list[int]:
        """The pictures most like `name` in the folders whose last `depth` parts are as written."""
        table, ending, stem = self._table(depth), _ending(written, depth), _stem(name).casefold()
        found = table.get((ending, stem)) or table.get((ending, _UPLOADED.sub("", unquote(stem))))
        if split := self._split_of(written):
            found = [i for i in found or () if self._split_of(self._folder(i)) in (split, None)]
        if not found or len(found) == 1:
            return found or []
        most = max(self._likeness(index, name) for index in found)
        return [index for index in found if self._likeness(index, name) == most]

    def _narrow(
        self, options: list[list[int]], written: Folder, referrer: Path, split: str | None
    ) -> list[list[int]]:
        """Names that were written with one folder lie in one, unless they are all distinct."""
        folders = [set(map(self._folder, found)) for found in options]
        votes = Counter(folder for each in folders for folder in each)
        if len(votes) < 2:
            return options
        origin = path_parts(_composed(str(referrer.parent)))

        def rank(folder: Folder) -> tuple[int, ...]:
            shared = len(list(takewhile(bool, map(eq, folder, origin))))
            named = referrer.stem in folder[shared:]
            in_split = split is not None and split in map(role, folder[shared:])
            usual = bool(folder) and folder[-1].lower() in PICTURE_FOLDERS
            return folder == written, shared, named, in_split, votes[folder], usual

        ranks = {folder: rank(folder) for folder in votes}
        home = max(ranks, key=ranks.__getitem__)
        rivals = {other for each in folders if home in each for other in each}
        if split and self._split_of(home) == split:
            rivals |= {other for other in votes if self._split_of(other) not in (split, None)}
        barred = {other for other in rivals if ranks[other] < ranks[home]}
        return [[i for i in found if self._folder(i) not in barred] for found in options]

    def locate(
        self, names: Sequence[str], referrer: Path = Path(), split: str | None = None
    ) -> list[list[int]]:
        """For each name in the file `referrer`: no picture, its own, or several that it could mean.

        The names are taken together, as where the others lie tells which namesake is meant.
        """
        groups: dict[Folder, dict[int, str]] = defaultdict(dict)
        parts = cache(path_parts)
        for number, name in enumerate(names):
            folder, _, file = _composed(name).replace("\\", "/").rpartition("/")
            groups[parts(folder)][number] = file

        claims: dict[int, list[tuple[int, int, Folder, int]]] = defaultdict(list)
        located: list[list[int]] = [[] for _ in names]
        for written, files in groups.items():
            depth = max(
                (n for n in range(1, len(written) + 1) if written[-n:] in self._endings), default=0
            )
            options = [self._namesakes(written, depth, file) for file in files.values()]
            options = self._narrow(options, written, referrer, split)
            for (number, file), found in zip(files.items(), options, strict=True):
                if len(set(map(self._folder, found))) == 1:  # One picture, in several file formats
                    found = found[:1]
                    claims[found[0]].append(
                        (depth, self._likeness(found[0], file), written, number)
                    )
                located[number] = found

        # A picture goes to the name that is most like it. A written folder that loses one in this
        # way is another folder, so it loses the rest too.
        beaten = set()
        for index, rivals in claims.items():
            best = max(rivals)
            for depth, likeness, written, number in rivals:
                if depth < best[0]:
                    beaten.add((written, self._folder(index)))
                elif likeness < best[1]:
                    located[number] = []
        for index, rivals in claims.items() if beaten else ():
            for _, _, written, number in rivals:
                if (written, self._folder(index)) in beaten:
                    located[number] = []
        return located
