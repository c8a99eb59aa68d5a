"""Folders with a label file for each picture, and their splits."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.faults import too_many
from irdc.model.data.files import MAX_TABLE_BYTES, Tree, numbered_lines
from irdc.model.data.locating import PictureIndex
from irdc.model.data.pairing import pair
from irdc.model.data.roles import role, split_folders
from irdc.model.data.source import UNLABELLED, Contents, Labels, Record, Source, Split

_LIST = re.compile(r"(trainval|train|val|test)(ing|id|idation)?(-dev)?\d{0,4}", re.I)
_CLASS_LIST = re.compile(r".+_(trainval|train|val|test)")


def is_list(path: Path) -> bool:
    """Whether a text file's name and folder are those of a list of a split's pictures."""
    folders = [name.lower() for name in path.parts[-3:-1]]
    if "imagesets" in folders:  # Beside the splits, VOC lists other tasks and single classes.
        return folders[-1] in ("imagesets", "main") and not _CLASS_LIST.fullmatch(path.stem)
    return _LIST.fullmatch(path.stem) is not None


class Layout:
    """The pictures of a tree, each with its label file.

    With `backgrounds`, a picture that has no label file has no objects; otherwise it has not been
    labelled. `named_picture` reads the name that a label file gives for its picture.
    """

    def __init__(
        self,
        tree: Tree,
        files: Sequence[Path],
        parse: Callable[[Path], Labels],
        backgrounds: bool = False,
        named_picture: Callable[[Path], str] = lambda _: "",
    ) -> None:
        def parse_or_fault(path: Path) -> Labels:
            try:
                return parse(path)
            except (IrdcError, OSError) as error:
                return Labels([], [str(error)])

        self.tree, self.backgrounds = tree, backgrounds
        self.parse: Callable[[Path], Labels] = cache(parse_or_fault)
        self.files = pair(tree, files, named_picture)
        paired = set(self.files.values())
        self.orphans = [file for file in files if file not in paired]
        self.pictures = list(self.files)
        if backgrounds and len(self.files) < len(tree.pictures):
            # A copy of a labelled picture in another file format is no background.
            places = set(map(tree.place, self.files))
            self.pictures = [
                p for p in tree.pictures if p in self.files or tree.place(p) not in places
            ]
        elif backgrounds:
            self.pictures = tree.pictures

    def names(self) -> set[str]:
        """The classes of the objects in every split."""
        objects = (o for file in self.files.values() for o in self.parse(file).objects)
        return {o.name for o in objects if o.name is not None}

    def lists(self) -> list[tuple[str, Path]]:
        labels = set(self.files.values())
        return [(p.stem, p) for p in self.tree.ending(".txt") if is_list(p) and p not in labels]

    def source(
        self,
        metric: Callable[[Sequence[Path]], str],
        categories: dict[int, str],
        declared: Iterable[tuple[str, Path]],
        complete: bool = False,
    ) -> Source:
        """The declared splits, each a list or a folder.

        Unless those are `complete`, the folders' names give the splits of the other pictures.
        """

        def split(name: str, pictures: list[Path], error: str = "") -> Split:
            def read() -> Contents:
                if error:
                    raise IrdcError(error)
                return Contents(categories, [Record(p, p.stem, self._labels(p)) for p in pictures])

            labelled = any(picture in self.files for picture in pictures)
            return Split(
                name, role(name), metric(pictures), cache(read), lambda: pictures, labelled
            )

        splits = [split(name, *self._members(name, origin)) for name, origin in declared]
        if not complete:
            roles = {each.role for each in splits if each.labelled}
            roles |= {"train"} if "trainval" in roles else set()
            taken = {picture for each in splits for picture in each.pictures()}
            for name, pictures in self._by_folder([p for p in self.pictures if p not in taken]):
                found = split("" if role(name) in roles else name, pictures)
                splits += [found] if found.labelled else []
        return Source(splits, self._unpaired(splits, complete))

    def _labels(self, picture: Path) -> Labels:
        file = self.files.get(picture)
        return self.parse(file) if file else UNLABELLED

    def _by_folder(self, pictures: list[Path]) -> list[tuple[str, list[Path]]]:
        """The pictures of each split's folder, with its name, and those of each other folder."""
        if not pictures:
            return []
        home = self.tree.home
        own = split_folders(map(home, self.tree.pictures or self.pictures))
        of_labels = split_folders(map(home, self.files.values()))  # These may lie apart.
        groups = defaultdict(list)
        for picture in pictures:
            folder = own.get(home(picture)) or of_labels.get(home(self.files.get(picture, picture)))
            key = (folder[-1], folder) if folder else ("", self.tree.folders(picture))
            groups[key].append(picture)
        return [(name, members) for (name, _), members in groups.items()]

    @cached_property
    def _index(self) -> PictureIndex:
        return PictureIndex(self._listable)

    @cached_property
    def _listable(self) -> list[Path]:
        """Unlabelled pictures too, or their names would be given to labelled namesakes."""
        return self.pictures if self.backgrounds else [*dict.fromkeys(self.pictures + self._others)]

    @cached_property
    def _others(self) -> list[Path]:
        """The pictures that have no label file, less masks and other views of those that do."""
        others = [picture for picture in self.tree.pictures if picture not in self.files]
        if not others:
            return []
        stems = {picture.stem for picture in self.files}
        folders = set(map(self.tree.folders, self.files))
        return [p for p in others if self.tree.folders(p) in folders or p.stem not in stems]

    def _members(self, split: str, origin: Path) -> tuple[list[Path], str]:
        """The pictures of a folder or a list, and the error that reading them must raise."""
        if origin.is_dir():
            depth = len(origin.parts)
            inside = [p for p in self.pictures if p.parts[:depth] == origin.parts]
            return inside, "" if inside else f"{origin} holds no pictures"
        lines = dict(numbered_lines(origin, MAX_TABLE_BYTES))
        located = self._index.locate(list(lines.values()), origin, role(split))
        pictures, error = [], ""
        for (number, name), indices in zip(lines.items(), located, strict=True):
            found = [self._listable[index] for index in indices]
            if len(found) == 1 and (self.backgrounds or found[0] in self.files):
                pictures += found
            elif not error:
                fault = "has no label file" if found else "has no picture"
                fault = f"could be {found[0]} or {found[1]}" if len(found) > 1 else fault
                error = f"{origin}, line {number}: {name[:200]!r} {fault}"
        return pictures, error

    def _unpaired(self, splits: list[Split], complete: bool) -> list[str]:
        """Say how many pictures had no label file, and how many label files no picture."""
        used = dict.fromkeys(p for each in splits if each.labelled for p in each.pictures())
        empty = [picture for picture in used if picture not in self.files]
        left = [] if complete else [picture for picture in self._others if picture not in used]
        unnamed = [picture for picture in self.files if picture not in used] if complete else []
        orphans = self.orphans
        # Many of both mean that the names do not match, and that objects would pass for background.
        doubtful = min(len(empty), len(orphans))
        if doubtful > 1 and too_many(doubtful, len(self.files) + len(orphans)):
            raise IrdcError(
                f"{len(orphans):,} label files have no picture of their own, such as {orphans[0]}, "
                f"and {len(empty):,} pictures have no label file, such as {empty[0]}"
            )
        notes = {
            "{:,} picture(s) have no label file, so they count as having no objects": empty,
            "Left out {:,} picture(s) with no label file": left,
            "Left out {:,} labelled picture(s) that the YAML file does not name": unnamed,
            "Left out {:,} label file(s) with no picture": orphans,
        }
        return [f"{note.format(len(p))}. The first is {p[0]}" for note, p in notes.items() if p]
