"""What a network takes and gives."""

import base64
import json
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # It needs numpy, which `irdc --help` does without.
    from .program import Program

BOX_CHANNELS = 4  # a box's channels come before its scores
UNIT = 256  # in irdc's own networks, an output of 256 means 1.0
THRESHOLD = 0.3  # the default lowest score

ANCHOR_FREE, SSD, FASTER_RCNN, CLASSIFIER = "anchor-free", "ssd", "faster-rcnn", "classifier"
YOLOV3, YOLOV5, YOLOV8, YOLOX = YOLOS = "yolov3", "yolov5", "yolov8", "yolox"
KINDS = ANCHOR_FREE, SSD, FASTER_RCNN, CLASSIFIER, *YOLOS


@dataclass(frozen=True)
class Head:
    """One output tensor, [rows, columns, channels], with a cell every `stride` input pixels.

    `anchors` are widths and heights in input pixels. The channels are then those of each in turn.
    """

    stride: int
    rows: int
    columns: int
    channels: int
    anchors: tuple[tuple[float, float], ...] = ()
    scale: tuple[float, ...] = (1 / UNIT,)  # what a 1 is worth, in every channel or in each
    scored: tuple[int, ...] = ()  # the start, stop and step of `scores`, if it is not the usual

    def __post_init__(self) -> None:
        if not all(type(n) is int for n in (self.stride, self.rows, self.columns, self.channels)):
            raise ValueError("a head's sizes must be whole numbers")
        if len(self.scale) not in (1, self.channels) or not min(self.scale) > 0:
            raise ValueError("a head needs one positive scale, or one for each channel")

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    @property
    def scores(self) -> range:
        """The channels whose logits say if a cell may hold an object. With none, any cell may."""
        return range(*self.scored or (BOX_CHANNELS, self.channels))


@dataclass(frozen=True)
class Spec:
    """A network's input size, class names and outputs. Without classes, it gives no boxes.

    `heads` are the accelerator's outputs. A network from elsewhere may end in float layers: the
    host then runs `tail` on the heads' real values, and any boxes come from `tail_heads`.
    """

    height: int
    width: int
    classes: tuple[str, ...]
    heads: tuple[Head, ...]
    kind: str = ANCHOR_FREE  # how the outputs become boxes
    proposals: int = 0  # regions that a two-stage detector looks at
    threshold: float = THRESHOLD  # the lowest score to report, unless the user gives another
    tail: "Program | None" = None
    tail_heads: tuple[Head, ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"there is no kind of network called {self.kind!r}")
        if not all(type(n) is int for n in (self.height, self.width, self.proposals)):
            raise ValueError("a network's sizes must be whole numbers")
        if not 0 <= self.threshold <= 1:
            raise ValueError("the score threshold must be from 0 to 1")

    def to_json(self) -> str:
        return json.dumps(self, default=_stored)

    @classmethod
    def from_json(cls, text: str) -> "Spec":
        given = json.loads(text)
        given["classes"] = tuple(given["classes"])
        for key in given.keys() & {"heads", "tail_heads"}:
            given[key] = tuple(
                Head(**{name: _frozen(value) for name, value in head.items()})
                for head in given[key]
            )
        if "tail" in given:
            from .program import Program

            given["tail"] = Program.from_bytes(base64.b64decode(given["tail"]))
        return cls(**given)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _stored(record: "Spec | Head | Program") -> dict[str, Any] | str:
    if not isinstance(record, Spec | Head):
        return base64.b64encode(record.to_bytes()).decode()
    values = ((field, getattr(record, field.name)) for field in fields(record))
    return {field.name: value for field, value in values if value != field.default}
