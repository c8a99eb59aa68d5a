"""Pair label files with their pictures."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.files import LABEL_FOLDERS, Tree
from irdc.model.data.locating import PictureIndex, path_parts


def _among_twins(twins: list[Path], named: str) -> Path:
    """Of pictures that differ only in format, the named one, or one that is not a mask."""
    return min(twins, key=lambda p: (not named.endswith(p.name), p.parent.name in LABEL_FOLDERS))


def _adopt(
    tree: Tree, pairs: dict[Path, Path], strays: list[Path], named: Callable[[Path], str]
) -> None:
    """Find pictures for the label files that have none of their name in their own place."""
    settled = {tree.home(picture) for picture in pairs}
    index = PictureIndex(Path(*tree.home(picture), picture.name) for picture in tree.pictures)
    for name_of in (lambda file: file.stem), named:
        homes = [tree.home(file) for file in strays]
        names = [
            "/".join((*home, *(path_parts(name_of(file))[-1:] or ("",))))
            for home, file in zip(homes, strays, strict=True)
        ]
        claims = defaultdict(list)
        for file, home, found in zip(strays, homes, index.locate(names), strict=True):
            if len(found) == 1 and (picture := tree.pictures[found[0]]) not in pairs:
                theirs = tree.home(picture)
                # A folder that has pairs is complete in itself.
                if theirs == home or not (home in settled or theirs in settled):
                    claims[picture].append(file)
        pairs |= {picture: files[0] for picture, files in claims.items() if len(files) == 1}
        paired = set(pairs.values())
        strays = [file for file in strays if file not in paired]


def pair(tree: Tree, files: Sequence[Path], named: Callable[[Path], str]) -> dict[Path, Path]:
    """Each picture's label file. `named` reads the name that a label file gives for its picture."""
    if not tree.pictures:
        return {file.with_suffix(".jpg"): file for file in files}
    by_place = defaultdict(list)
    for picture in tree.pictures:
        by_place[tree.place(picture)].append(picture)
    pairs: dict[Path, Path] = {}
    strays = []
    for file in files:
        if twins := by_place.get(tree.place(file)):
            picture = twins[0] if len(twins) == 1 else _among_twins(twins, named(file))
            if pairs.setdefault(picture, file) is not file:
                raise IrdcError(f"{pairs[picture]} and {file} both label {picture}")
        else:
            strays.append(file)
    if strays:
        _adopt(tree, pairs, strays, named)
    return pairs
