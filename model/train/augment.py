"""Random training pictures: scale, stretch, shift, flip, mosaic and colour."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from irdc.hw.driver.letterbox import PAD
from irdc.model.recipe.schema import Augment

MIN_VISIBLE = 0.35  # An object that shows less of itself is ignored.
MIN_SIDE = 2
MOSAIC_SCALE = 0.7


class Picture(NamedTuple):
    pixels: np.ndarray  # uint8 [height, width, 3]
    boxes: np.ndarray  # [n, 4]
    labels: np.ndarray  # [n]; −1 is an unlabelled region
    ignore: np.ndarray  # [n]


def _recolour(pixels: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Saturation, contrast, brightness and tint, as one matrix."""
    saturation, contrast, brightness = 1 + strength * rng.uniform(-1, 1, 3) * (1.5, 1, 1)
    gains = brightness * (1 + strength * rng.uniform(-0.2, 0.2, (3, 1)))
    mix = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    return cv2.transform(pixels, gains * np.c_[mix, np.full(3, 110 * (1 - contrast))])


def _paste(
    picture: Picture,
    canvas: np.ndarray,
    window: np.ndarray,
    zoom: float,
    settings: Augment,
    rng: np.random.Generator,
) -> Picture:
    """Draw the picture somewhere in a window (x1, y1, x2, y2) of the canvas."""
    source = np.array(picture.pixels.shape[1::-1])
    fit = (canvas.shape[1::-1] / source).min()
    scale = fit * zoom * np.exp(rng.uniform(*np.log(settings.scale)))
    stretch = settings.stretch ** rng.uniform(-0.5, 0.5)
    size = np.maximum(source * scale * (stretch, 1 / stretch), 1).astype(int)
    smoothing = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    pixels = cv2.resize(picture.pixels, size.tolist(), interpolation=smoothing)
    boxes = picture.boxes * np.tile(size / source, 2)
    if rng.random() < settings.flip:
        pixels = cv2.flip(pixels, 1)
        boxes[:, [0, 2]] = size[0] - boxes[:, [2, 0]]

    slack = window[2:] - window[:2] - size
    shift = slack * rng.random(2)
    if zoom < 1 and len(boxes):  # A mosaic's tile is small, so aim it at an object.
        centre = boxes[rng.integers(len(boxes))].reshape(2, 2).mean(0)
        shift = np.clip((size + slack) / 2 - centre, np.minimum(slack, 0), np.maximum(slack, 0))
    origin = window[:2] + shift.astype(int)
    low, high = np.maximum(origin, window[:2]), np.minimum(origin + size, window[2:])
    (x1, y1), (x2, y2) = low - origin, high - origin
    shown = _recolour(pixels[y1:y2, x1:x2], settings.colour, rng)
    canvas[low[1] : high[1], low[0] : high[0]] = shown

    whole = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    boxes = np.clip(boxes + np.tile(origin, 2), np.tile(low, 2), np.tile(high, 2))
    sides = boxes[:, 2:] - boxes[:, :2]
    ignore = picture.ignore | (sides.prod(1) < MIN_VISIBLE * whole)
    kept = sides.min(1) >= MIN_SIDE
    return Picture(canvas, boxes[kept], picture.labels[kept], ignore[kept])


def augment(
    picture: Picture,
    another: Callable[[], Picture],
    size: tuple[int, int],
    settings: Augment,
    rng: np.random.Generator,
) -> Picture:
    """A new picture of that height and width. `another` supplies the rest of a mosaic."""
    height, width = size
    canvas = np.full((height, width, 3), PAD, np.uint8)
    if rng.random() >= settings.mosaic:
        return _paste(picture, canvas, np.array([0, 0, width, height]), 1, settings, rng)
    x, y = (rng.uniform(0.3, 0.7, 2) * (width, height)).astype(int)
    windows = np.array([[0, 0, x, y], [x, 0, width, y], [0, y, x, height], [x, y, width, height]])
    tiles = [
        _paste(another() if n else picture, canvas, window, MOSAIC_SCALE, settings, rng)[1:]
        for n, window in enumerate(windows)
    ]
    return Picture(canvas, *map(np.concatenate, zip(*tiles, strict=True)))
