"""Boxes, labels, lines and counts on a picture."""

import colorsys
import math
from collections.abc import Sequence

import cv2
import numpy as np

from ..decode import Detection
from ..letterbox import Picture
from .counting import describe
from .pipeline import Seen

_FONT = cv2.FONT_HERSHEY_DUPLEX
_INK, _WHITE, _YELLOW = (16, 16, 16), (255, 255, 255), (255, 214, 10)
_SMALL = 4  # A label keeps off a box of less than this many times its own area.


def colour(label: str, classes: Sequence[str]) -> tuple[int, ...]:
    """A light RGB colour. Steps of the golden angle keep any number of classes apart."""
    hue = (0.5 + 0.381966 * classes.index(label)) % 1
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.6, 1))


def captions(detection: Detection, track: int | None) -> list[str]:
    """What to write beside a box, and what will do if there is no room for that."""
    if track is None:
        return [f"{detection.label} {detection.score:.0%}", detection.label]
    return [f"{detection.label} #{track}", str(track)]


class _Canvas:
    """A copy of an RGB picture. Lines and letters grow with it."""

    def __init__(self, picture: Picture) -> None:
        self.pixels: Picture = np.empty(picture.shape, np.uint8)
        if picture.strides[2] < 0:  # OpenCV reorders a video's frame many times faster than numpy.
            cv2.cvtColor(picture[..., ::-1], cv2.COLOR_BGR2RGB, self.pixels)
        else:
            self.pixels[...] = picture
        self.width = picture.shape[1]
        self.unit = max(0.8, (max(picture.shape[:2]) / 640) ** 0.6)
        self._scale, self._weight = 0.5 * self.unit, max(1, int(self.unit))
        self._margin = round(3 * self.unit)
        self._taken = np.zeros(picture.shape[:2], bool)  # by text, or by a small object

    def measure(self, text: str) -> tuple[int, int]:
        (wide, high), _ = cv2.getTextSize(text, _FONT, self._scale, self._weight)
        return wide + 2 * self._margin, high + 2 * self._margin

    def write(self, text: str, x: int, y: int, ground: Sequence[int]) -> None:
        wide, high = self.measure(text)
        cv2.rectangle(self.pixels, (x, y), (x + wide - 1, y + high - 1), ground, cv2.FILLED)
        self._taken[y : y + high, x : x + wide] = True
        origin = x + self._margin, y + high - self._margin - self._weight
        cv2.putText(self.pixels, text, origin, _FONT, self._scale, _INK, self._weight, cv2.LINE_AA)

    def outline(self, points: Sequence[Sequence[float]], shade: Sequence[int]) -> None:
        corners = np.rint(points).astype(np.int32)
        cv2.polylines(self.pixels, [corners], True, shade, round(2 * self.unit), cv2.LINE_AA)

    def boxes(self, detections: Sequence[Detection], classes: Sequence[str]) -> None:
        small = _SMALL * math.prod(self.measure("car 50%"))
        for label, _, box in reversed(detections):
            x1, y1, x2, y2 = map(round, box)
            line = max(1, min(round(2 * self.unit), (x2 - x1) // 16, (y2 - y1) // 16))
            cv2.rectangle(self.pixels, (x1, y1), (x2 - 1, y2 - 1), colour(label, classes), line)
            if (x2 - x1) * (y2 - y1) < small:
                self._taken[y1:y2, x1:x2] = True

    def label(self, texts: Sequence[str], box: Sequence[float], ground: Sequence[int]) -> None:
        """Write the first text that fits above, below or inside a box and hides nothing small."""
        x1, y1, _, y2 = map(round, box)
        for text in texts:
            wide, high = self.measure(text)
            x = max(0, min(x1, self.width - wide))
            for y in y1 - high, y2, y1:
                place = self._taken[y : y + high, x : x + wide]
                if y >= 0 and len(place) == high and not place.any():
                    self.write(text, x, y, ground)
                    return


def annotate(picture: Picture, detections: Sequence[Detection], classes: Sequence[str]) -> Picture:
    """A copy of an RGB picture with its detections, the best on top."""
    canvas = _Canvas(picture)
    canvas.boxes(detections, classes)
    for found in detections:
        canvas.label(captions(found, None), found.box, colour(found.label, classes))
    return canvas.pixels


def render(seen: Seen, classes: Sequence[str]) -> Picture:
    """A frame with its region of interest, lines, zones, boxes and counts."""
    canvas = _Canvas(seen.frame.pixels)
    if seen.frame.region:
        x1, y1, x2, y2 = seen.frame.region.corners
        canvas.outline([(x1, y1), (x2, y1), (x2, y2), (x1, y2)], _WHITE)
    for counter in seen.counters:
        canvas.outline(counter.points, _YELLOW)
    canvas.boxes(seen.result.detections, classes)
    y = 0
    for name, counts in (seen.counts or {}).items():
        for phrase in describe(counts):
            canvas.write(f"{name}: {phrase}", 0, y, _YELLOW)
            y += canvas.measure(name)[1]
    for counter in seen.counters:
        canvas.label([counter.name], counter.points[0] * 2, _YELLOW)
    for found, track in seen.tracked():
        canvas.label(captions(found, track), found.box, colour(found.label, classes))
    return canvas.pixels


def to_jpeg(picture: Picture) -> bytes:
    """An RGB picture, for a browser. A video's frame needs no conversion."""
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
