"""Tell the names of splits from other names, such as the classes `train` and `test_tube`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

Folder = tuple[str, ...]

_ROLE = re.compile(r"(?<![a-z])(trainval|train|val|test)(?:ing|id|idation)?(?![a-z])")
# Words that often surround a split's name
_FILLER = re.compile(
    r"annotations?|challenge|coco|data|dev|images?|imgs?|instances|labels?|obj|set|split|[\W\d_]"
)


def role(name: str) -> str | None:
    """Which of train, val, trainval and test a name such as `valid` or `train2017` holds."""
    found = _ROLE.findall(name.lower())
    return found[-1] if found else None


def _around(name: str) -> tuple[str, str]:
    """The words before and after the role, less the fillers."""
    *before, _, after = _ROLE.split(name.lower())
    return _FILLER.sub("", "".join(before)), _FILLER.sub("", after)


def plain_role(name: str) -> str | None:
    """The role of a name that says nothing else."""
    return role(name) if role(name) and not any(_around(name)) else None


def split_names(siblings: Collection[str]) -> set[str]:
    """Of folders or files that lie side by side, those that are splits."""
    named = {name for name in siblings if role(name)}
    families = defaultdict(set)
    for name in named:
        families[_around(name)].add(role(name))
    if any(len(roles) > 1 for roles in families.values()):  # As `day_train` and `day_val`
        return named
    if len(named) == len(siblings) and not any(_around(name)[1] for name in named):
        return named
    held = {name for name in named if role(name) == "val" or plain_role(name) == "test"}
    if "invalid" in map(str.lower, siblings):
        held = {name for name in held if name.lower() != "valid"}
    return held and held | {name for name in named if role(name) in ("train", "trainval")}


def split_folders(folders: Iterable[Folder]) -> dict[Folder, Folder]:
    """For each folder that lies in a split, the path of that split's folder."""
    folders = set(folders)
    children = defaultdict(set)
    for folder in folders:
        for depth, name in enumerate(folder):
            children[folder[:depth]].add(name)
    splits = {parent: split_names(names) for parent, names in children.items()}
    found: dict[Folder, Folder] = {}
    for folder in folders:
        decided = False
        for depth, name in enumerate(folder):
            names = splits[folder[:depth]]
            if name in names:
                several = len(set(map(role, names))) > 1
                # Within a split, only a folder of nothing but splits divides it again.
                if not decided or (several and names == children[folder[:depth]]):
                    found[folder] = folder[: depth + 1]
                decided |= several
    return found
