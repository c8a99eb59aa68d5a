"""Random training pictures: scale, stretch, shift, flip, mosaic, colour and tiles."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from irdc.hw.driver.letterbox import PAD
from irdc.model.recipe.schema import Augment

MIN_VISIBLE = 0.35  # An object that shows less of itself is ignored.
MIN_SIDE = 2
MOSAIC_SCALE = 0.7
AIMED_TILES = 0.75  # The share of tiles that are placed on an object; most others are background.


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


def _clip(picture: Picture, low: np.ndarray, high: np.ndarray) -> Picture:
    """Cut the boxes to the rectangle with those corners."""
    whole = (picture.boxes[:, 2:] - picture.boxes[:, :2]).prod(1)
    boxes = np.clip(picture.boxes, np.tile(low, 2), np.tile(high, 2))
    sides = boxes[:, 2:] - boxes[:, :2]
    ignore = picture.ignore | (sides.prod(1) < MIN_VISIBLE * whole)
    kept = sides.min(1) >= MIN_SIDE
    return Picture(picture.pixels, boxes[kept], picture.labels[kept], ignore[kept])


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

    return _clip(picture._replace(pixels=canvas, boxes=boxes + np.tile(origin, 2)), low, high)


def random_tile(picture: Picture, size: tuple[int, int], rng: np.random.Generator) -> Picture:
    """A part of that height and width, unscaled: what the network sees in `detect --tile`."""
    whole = np.array(picture.pixels.shape[1::-1])
    sides = np.minimum(size[::-1], whole)
    corner = (whole - sides) * rng.random(2)
    objects = picture.boxes[~picture.ignore]
    if len(objects) and rng.random() < AIMED_TILES:
        centre = objects[rng.integers(len(objects))].reshape(2, 2).mean(0)
        corner = np.clip(centre - sides * rng.random(2), 0, whole - sides)
    (x, y), (width, height) = corner.astype(int), sides
    pixels = picture.pixels[y : y + height, x : x + width]
    tile = picture._replace(pixels=pixels, boxes=picture.boxes - (x, y, x, y))
    return _clip(tile, np.zeros(2), sides)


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
