"""Windows of a picture: a region of interest, and the tiles in which small objects are found."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from .errors import IrdcError
from .letterbox import Picture, check_picture

OVERLAP = 0.15
MAX_TILES = 4096  # in one picture


class Window(NamedTuple):
    """A rectangle of a picture, in its pixels."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> "Window":
        return cls(0, 0, shape[1], shape[0])

    @property
    def corners(self) -> tuple[int, int, int, int]:
        return self.x, self.y, self.x + self.width, self.y + self.height

    def crop(self, picture: Picture) -> Picture:
        """A view, not a copy."""
        return picture[self.y : self.y + self.height, self.x : self.x + self.width]


class Tiled(NamedTuple):
    """A picture, and the windows of it that each go through the network."""

    picture: Picture
    windows: Sequence[Window]


def as_tiled(image: Picture | Tiled) -> Tiled:
    """Check an engine's input. A bare picture is one window."""
    if not isinstance(image, Tiled):
        check_picture(image)
        return Tiled(image, [Window.whole(image.shape)])
    check_picture(image.picture)
    if not image.windows:
        raise IrdcError("a tiled picture needs a window")
    rows, columns = image.picture.shape[:2]
    for x, y, width, height in image.windows:
        if not (0 <= x < x + width <= columns and 0 <= y < y + height <= rows):
            raise IrdcError(
                f"the window {x},{y},{x + width},{y + height} "
                f"is empty or outside the picture of {columns}×{rows}"
            )
    return image


def crops(images: Iterable[Picture | Tiled]) -> Iterator[Picture]:
    """Each window of each picture in turn."""
    for picture, windows in map(as_tiled, images):
        for window in windows:
            yield window.crop(picture)


@dataclass(frozen=True)
class Tiling:
    """How to look at a picture: whole, or with `tile`, whole and as overlapping tiles too."""

    tile: bool = False
    size: int | None = None  # a tile's longer side; by default the network's, so it is not scaled
    overlap: float = OVERLAP  # the least share of a tile that its neighbour sees too
    region: tuple[int, int, int, int] | None = None  # x1, y1, x2, y2 of the only part to look at

    def __post_init__(self) -> None:
        if self.size is not None and self.size < 16:
            raise IrdcError(f"a tile must be at least 16 pixels wide, not {self.size}")
        if not 0 <= self.overlap <= 0.9:
            raise IrdcError(f"the tiles' overlap must be from 0 to 0.9, not {self.overlap}")

    def windows(self, shape: tuple[int, ...], height: int, width: int) -> tuple[Window, ...]:
        """For a picture of `shape` and a network's input size: the whole view, then the tiles."""
        return _windows(self, shape[0], shape[1], height, width)


WHOLE = Tiling()


@lru_cache(maxsize=64)
def _windows(
    tiling: Tiling, rows: int, columns: int, height: int, width: int
) -> tuple[Window, ...]:
    x1, y1, x2, y2 = tiling.region or (0, 0, columns, rows)
    x, y = max(0, x1), max(0, y1)
    view = Window(x, y, min(columns, x2) - x, min(rows, y2) - y)
    if view.width <= 0 or view.height <= 0:
        raise IrdcError(
            f"the region {x1},{y1},{x2},{y2} holds no pixel of the picture of {columns}×{rows}"
        )
    scale = tiling.size / max(height, width) if tiling.size else 1
    wide = min(view.width, math.ceil(width * scale))
    high = min(view.height, math.ceil(height * scale))
    if not tiling.tile or (wide, high) == (view.width, view.height):
        return (view,)
    xs, ys = _starts(view.width, wide, tiling.overlap), _starts(view.height, high, tiling.overlap)
    if len(xs) * len(ys) > MAX_TILES:
        raise IrdcError(
            f"a picture of {columns}×{rows} makes {len(xs) * len(ys):,} tiles, "
            f"and the limit is {MAX_TILES:,}: use larger tiles"
        )
    return view, *(Window(x + left, y + top, wide, high) for top in ys for left in xs)


def _starts(length: int, side: int, overlap: float) -> list[int]:
    """The fewest evenly spaced tiles that cover `length` and overlap enough."""
    steps = math.ceil((length - side) / math.ceil(side * (1 - overlap)))
    return [step * (length - side) // max(1, steps) for step in range(steps + 1)]


def batches(images: Iterable[Picture | Tiled], size: int) -> Iterator[list[Picture]]:
    """The crops, `size` at a time. If `images` raises, its earlier pictures come first."""
    waiting: list[Picture] = []
    try:
        for picture in crops(images):
            waiting.append(picture)
            if len(waiting) == size:
                full, waiting = waiting, []
                yield full
    finally:
        if waiting:
            yield waiting
