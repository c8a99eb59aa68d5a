"""The ways in which a design takes its pictures, and what the driver sends to each."""

from collections.abc import Iterator

import numpy as np

from . import registers
from .letterbox import Picture, letterbox
from .tiles import Tiled, Window, as_tiled, crops

SCALER = "scaler"  # The shell scales pictures of any size.
RGB, GREY = "rgb", "grey"  # It reads the network's input, which the driver has made.
VIDEO = "video"  # Pictures come as AXI4-Stream video, past the driver.
FEEDS = SCALER, RGB, GREY, VIDEO

LUMA = 38, 75, 15  # ITU-R BT.601, in 128ths. A grey pixel keeps its value.


def to_grey(picture: Picture) -> Picture:
    """What a network with one input channel sees, as [rows, columns, 1]."""
    return (picture @ np.array(LUMA, np.uint16) + 64 >> 7).astype(np.uint8)[..., None]


def uploads(image: Tiled, height: int, width: int, feed: str) -> Iterator[Tiled]:
    """What to copy to DMA memory, and the windows of each copy, in the order of `image`'s."""
    if feed not in (RGB, GREY):
        yield from _for_the_scaler(image, height, width)
        return
    for crop in crops([image]):
        scaled = crop if crop.shape[:2] == (height, width) else letterbox(crop, height, width)
        plain = to_grey(scaled) if feed == GREY else np.ascontiguousarray(scaled)
        yield Tiled(plain, [Window.whole(plain.shape)])


def _for_the_scaler(image: Tiled, height: int, width: int) -> Iterator[Tiled]:
    """One copy for all the windows, if the shell can read them in place.

    Otherwise each window is copied alone, and scaled first if it is too large even then.
    """
    picture, windows = image = _cropped(image)
    most = registers.MAX_TILED_BYTES if len(windows) > 1 else registers.MAX_PICTURE_BYTES
    if picture.size <= most and max(picture.shape) <= registers.MAX_SIDE:
        yield image
    elif len(windows) == 1:
        yield as_tiled(letterbox(picture, height, width))
    else:
        for window in windows:
            yield from _for_the_scaler(Tiled(picture, [window]), height, width)


def _cropped(image: Tiled) -> Tiled:
    """The same windows, in the least rectangle that holds them all."""
    picture, windows = image
    if (windows[0].height, windows[0].width) == picture.shape[:2]:
        return image
    left, top, right, bottom = zip(*(window.corners for window in windows), strict=True)
    x, y = min(left), min(top)
    moved = [Window(w.x - x, w.y - y, w.width, w.height) for w in windows]
    return Tiled(picture[y : max(bottom), x : max(right)], moved)
