"""What to do with each source's frames. It loads neither numpy nor OpenCV."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ..errors import IrdcError

if TYPE_CHECKING:
    from ..tiles import Tiling

RECONNECT = 30.0  # seconds
TRACK_MEMORY = 2.0  # seconds

Point = tuple[float, float]


def split_source(text: str) -> tuple[str, int | None]:
    """Take `@2`, which limits a setting to the second source, off the end of `text`."""
    value, at, position = text.rpartition("@")
    return (value, int(position)) if at and position.isdecimal() else (text, None)


class Shape(NamedTuple):
    """A line, a zone or a region of interest."""

    name: str
    coordinates: tuple[tuple[float, bool], ...]  # x1, y1, x2, ..., and whether each is a percentage
    source: int | None = None  # the position, from 1, of the only source that has it

    @classmethod
    def parse(cls, text: str) -> "Shape":
        """Read `[NAME=]X1,Y1,X2,Y2,...[@SOURCE]`, in pixels or with `%`."""
        value, source = split_source(text)
        name, _, numbers = value.rpartition("=")
        words = [word.strip() for word in numbers.split(",")]
        try:
            coordinates = tuple((float(w.removesuffix("%")), w.endswith("%")) for w in words)
        except ValueError:
            coordinates = ()
        if len(coordinates) < 4 or len(words) % 2 or not all(abs(x) < 1e6 for x, _ in coordinates):
            raise IrdcError(
                f"{text} is not a list of points, such as 0,300,640,300 or 0,50%,100%,50%"
            )
        if all(x <= 1 and not percentage for x, percentage in coordinates):
            raise IrdcError(f"{text} is one pixel in size: give pixels, or shares such as 50%")
        return cls(name.strip(), coordinates, source)

    def points(self, width: int, height: int) -> list[Point]:
        """In the pixels of a frame of that size."""
        values = [
            value * (height if index % 2 else width) / 100 if percentage else value
            for index, (value, percentage) in enumerate(self.coordinates)
        ]
        return list(zip(values[::2], values[1::2], strict=True))

    def bounds(self, width: int, height: int) -> tuple[int, int, int, int]:
        xs, ys = zip(*self.points(width, height), strict=True)
        return math.floor(min(xs)), math.floor(min(ys)), math.ceil(max(xs)), math.ceil(max(ys))


def within(tiling: "Tiling", regions: Sequence[Shape] | None, shape: tuple[int, ...]) -> "Tiling":
    """`tiling` in the last of `regions`, for a picture of `shape`."""
    return replace(tiling, region=regions[-1].bounds(shape[1], shape[0])) if regions else tiling


class CameraMode(NamedTuple):
    """What to ask of a USB camera. It keeps its own choice of whatever is None."""

    size: tuple[int, int] | None = None  # width, height
    format: str | None = None  # a FourCC code
    rate: float | None = None  # frames a second
    source: int | None = None


_Setting = TypeVar("_Setting", Shape, CameraMode)


def for_source(settings: Sequence[_Setting], position: int) -> list[_Setting]:
    """Those for every source, and then those for the one at `position`."""
    return [each for scope in (None, position) for each in settings if each.source == scope]


@dataclass(frozen=True)
class Settings:
    track: bool = False  # A line or a zone turns it on too.
    track_memory: float = TRACK_MEMORY  # how long a hidden object keeps its ID
    lines: Sequence[Shape] = ()
    zones: Sequence[Shape] = ()
    regions: Sequence[Shape] = ()  # The last of a source's holds.
    cameras: Sequence[CameraMode] = ()
    reconnect: float = RECONNECT  # how long to wait for a camera when nothing else is running

    @property
    def tracking(self) -> bool:
        return bool(self.track or self.lines or self.zones)

    def check(self, sources: int) -> None:
        """Refuse a setting for a source that is not among that many, and a name used twice."""
        shapes = *self.lines, *self.zones
        positions = [shape.source for shape in (*shapes, *self.regions)]
        for position in positions + [mode.source for mode in self.cameras]:
            if position is not None and not 1 <= position <= sources:
                raise IrdcError(f"@{position} names no source: they count from 1 to {sources}")
        for position in {shape.source or 0 for shape in shapes}:
            names = [shape.name for shape in for_source(shapes, position) if shape.name]
            if twice := [name for name in names if names.count(name) > 1]:
                raise IrdcError(f"two lines or zones of one source are called {twice[0]}")


PLAIN = Settings()
