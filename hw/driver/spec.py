"""What a network takes and gives."""

import json
from dataclasses import dataclass, fields
from typing import Any

BOX_CHANNELS = 4  # a box's channels come before its scores
UNIT = 256  # an output of 256 means 1.0
THRESHOLD = 0.3  # the default lowest score

ANCHOR_FREE, SSD, FASTER_RCNN, CLASSIFIER = KINDS = (
    "anchor-free",
    "ssd",
    "faster-rcnn",
    "classifier",
)


@dataclass(frozen=True)
class Head:
    """One output tensor, [rows, columns, channels], with a cell every `stride` input pixels.

    `anchors` are widths and heights in input pixels. The channels are then those of each in turn.
    """

    stride: int
    rows: int
    columns: int
    channels: int
    anchors: tuple[tuple[int, int], ...] = ()

    @property
    def cells(self) -> int:
        return self.rows * self.columns


@dataclass(frozen=True)
class Spec:
    """A network's input size, class names and outputs. One from elsewhere has no classes."""

    height: int
    width: int
    classes: tuple[str, ...]
    heads: tuple[Head, ...]
    kind: str = ANCHOR_FREE  # how the outputs become boxes
    proposals: int = 0  # regions that a two-stage detector looks at

    def to_json(self) -> str:
        return json.dumps(self, default=_changed_fields)

    @classmethod
    def from_json(cls, text: str) -> "Spec":
        given = json.loads(text, parse_float=int)  # Refuses sizes that are not integers.
        heads = tuple(
            Head(**{**head, "anchors": tuple((w, h) for w, h in head.get("anchors", ()))})
            for head in given["heads"]
        )
        spec = cls(**{**given, "classes": tuple(given["classes"]), "heads": heads})
        if spec.kind not in KINDS:
            raise ValueError(f"there is no kind of network called {spec.kind!r}")
        return spec


def _changed_fields(record: Spec | Head) -> dict[str, Any]:
    values = ((field, getattr(record, field.name)) for field in fields(record))
    return {field.name: value for field, value in values if value != field.default}
