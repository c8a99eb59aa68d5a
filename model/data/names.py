"""Match the names of classes as other people write them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from unicodedata import normalize

_COCO_TO_VOC = {
    "airplane": "aeroplane",
    "couch": "sofa",
    "motorcycle": "motorbike",
    "tv": "tvmonitor",
}
# Between words only: the dashes of "AB-" and "1-2" mean something.
_GAP = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])|(?<=\d)[\s_-]+(?=[^\W\d_])")


def class_name(text: str) -> str:
    """One form for names that look the same: accents composed, and plain single spaces."""
    return " ".join(normalize("NFC", text).split())


def _plain(name: str) -> str:
    name = class_name(name)
    if len(name) == 1:  # Where classes are letters, case matters.
        return name
    plain = _GAP.sub("", name.casefold())
    return _COCO_TO_VOC.get(plain, plain)


def by_spelling(names: Iterable[str]) -> dict[str, list[str]]:
    """Group names that differ only in letter case or spacing."""
    groups = defaultdict(list)
    for name in dict.fromkeys(names):
        groups[_plain(name)].append(name)
    return groups


def match_classes(names: Iterable[str], classes: Sequence[str]) -> dict[str, int]:
    """The index in `classes` of each name that is there. No two names get the same index.

    Letter case and spacing count only where they tell two names of one list apart.
    """
    names, indices = list(names), {name: index for index, name in enumerate(classes)}
    found = {name: indices[name] for name in names if name in indices}
    spare = by_spelling(name for name in classes if name not in found)
    for plain, spellings in by_spelling(name for name in names if name not in found).items():
        if len(spellings) == len(spare.get(plain, ())) == 1:
            found[spellings[0]] = indices[spare[plain][0]]
    return found


def some(names: Collection[str]) -> str:
    return ", ".join([*names][:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
