"""Counts of the tracks that cross a line, or enter and leave a zone."""

import math
from collections import Counter
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from ..decode import Detection
from ..errors import IrdcError
from .settings import Point, Settings, for_source
from .sources import Frame
from .tracker import CONFIRMED, Track, Tracker

# A box's centre must pass a boundary by this share of its shorter side, so that an object which
# stands on the boundary is not counted at every tremble.
CLEARANCE = 0.2

Counts = dict[str, dict[str, int]]  # by direction, then by class
Sightings = Sequence[tuple[Track, Detection]]


class Line:
    """Counts "down" and "up", or "right" and "left" if it is nearer to upright than to level."""

    def __init__(self, name: str, points: list[Point]) -> None:
        self.name, self.points = name, points
        (x1, y1), (x2, y2) = points
        self._length = math.dist(*points)
        if not self._length:
            raise IrdcError(f"the two ends of {name} are the same point")
        self._along = dx, dy = (x2 - x1) / self._length, (y2 - y1) / self._length
        level = abs(dx) >= abs(dy)
        self._directions = ("up", "down") if level else ("left", "right")
        sign = math.copysign(1, dx if level else -dy)
        self._normal = -dy * sign, dx * sign  # It points down, or to the right.
        self.counts: dict[str, Counter[str]] = {way: Counter() for way in self._directions}
        # For each track: the side it was last clearly on, its last place in the line's own
        # coordinates, and whether it last crossed between the line's ends.
        self._tracks: WeakKeyDictionary[Track, tuple[bool, float, float, bool]]
        self._tracks = WeakKeyDictionary()

    def update(self, sightings: Sightings) -> Counts:
        (x0, y0), (dx, dy), (nx, ny) = self.points[0], self._along, self._normal
        for track, detection in sightings:
            x, y, clearance = _centre(detection)
            along, across = (x - x0) * dx + (y - y0) * dy, (x - x0) * nx + (y - y0) * ny
            now = bool(across > 0)
            side, was_along, was_across, hit = self._tracks.get(track, (now, along, across, False))
            if now != (was_across > 0):
                crossed_at = was_along + (along - was_along) * was_across / (was_across - across)
                hit = 0 <= crossed_at <= self._length
            if now != side and abs(across) > clearance and track.hits >= CONFIRMED:
                side = now
                if hit:
                    self.counts[self._directions[side]][track.label] += 1
            self._tracks[track] = side, along, across, hit
        return {way: dict(counts) for way, counts in self.counts.items()}


class Zone:
    """Counts those that came "in" or appeared there, those that went "out", and those "inside"."""

    def __init__(self, name: str, points: list[Point]) -> None:
        if len(points) == 2:  # a rectangle's opposite corners
            (x1, y1), (x2, y2) = points
            points = [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]
        self.name, self.points = name, points
        self._outline = np.array(points, np.float32)
        if not cv2.contourArea(cv2.convexHull(self._outline)):
            raise IrdcError(f"{name} has no area")
        self.counts: dict[str, Counter[str]] = {"in": Counter(), "out": Counter()}
        self._inside: WeakKeyDictionary[Track, str] = WeakKeyDictionary()  # as what class

    def update(self, sightings: Sightings) -> Counts:
        present: Counter[str] = Counter()
        for track, detection in sightings:
            x, y, clearance = _centre(detection)
            depth = cv2.pointPolygonTest(self._outline, (x, y), True)
            if track in self._inside:
                if depth < -clearance:
                    self.counts["out"][self._inside.pop(track)] += 1
            elif depth > 0 and track.hits >= CONFIRMED:
                self._inside[track] = track.label
                self.counts["in"][track.label] += 1
            if track in self._inside or depth > 0:
                present[self._inside.get(track, track.label)] += 1
        return {way: dict(counts) for way, counts in {**self.counts, "inside": present}.items()}


class Scene:
    """The tracks and counts of one video, or of one folder's pictures."""

    def __init__(self, first: Frame, threshold: float, settings: Settings) -> None:
        self.name, self._settings = first.source.sequence, settings
        self.counters: list[Line | Zone] = []
        self._tracker = Tracker(threshold, settings.track_memory * first.rate)
        self._size, self._frames = (0, 0), 0

    def update(
        self, frame: Frame, detections: Sequence[Detection]
    ) -> tuple[Sightings, dict[str, Counts]]:
        """The detections that have a track, and the counts so far."""
        height, width = frame.pixels.shape[:2]
        if (width, height) != self._size:
            self._size = width, height
            self._tracker.forget_all()
            try:
                self._place(frame.source.position)
            except IrdcError as error:
                raise IrdcError(f"{frame.source.name}: {error}") from None
        number = self._frames if frame.number is None else frame.number
        self._frames += 1
        pairs = zip(self._tracker.update(detections, number), detections, strict=True)
        sightings = [(track, detection) for track, detection in pairs if track]
        return sightings, {counter.name: counter.update(sightings) for counter in self.counters}

    def _place(self, position: int) -> None:
        """Fit the lines and zones to the frame's size. Their counts so far are kept."""
        width, height = self._size
        placed: list[Line | Zone] = []
        for kind, shapes in (Line, self._settings.lines), (Zone, self._settings.zones):
            for number, shape in enumerate(for_source(shapes, position), 1):
                name = shape.name or f"{kind.__name__.lower()} {number}"
                x1, y1, x2, y2 = shape.bounds(width, height)
                if x1 >= width or y1 >= height or x2 <= 0 or y2 <= 0:
                    raise IrdcError(f"{name} lies outside the frame of {width}×{height}")
                placed.append(kind(name, shape.points(width, height)))
        for new, old in zip(placed, self.counters, strict=False):
            new.counts.update(old.counts)
        self.counters = placed


def describe(counts: Counts) -> list[str]:
    """A phrase for each direction, such as "down 3 (car 2, bus 1)"."""
    phrases = []
    for direction, classes in counts.items():
        parts = ", ".join(f"{label} {count}" for label, count in Counter(classes).most_common())
        phrases.append(f"{direction} {sum(classes.values())}" + (f" ({parts})" if parts else ""))
    return phrases


def _centre(detection: Detection) -> tuple[float, float, float]:
    """x, y and the clearance."""
    x1, y1, x2, y2 = detection.box
    return (x1 + x2) / 2, (y1 + y2) / 2, CLEARANCE * min(x2 - x1, y2 - y1)
