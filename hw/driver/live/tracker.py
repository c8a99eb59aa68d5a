"""Lasting IDs for boxes, by ByteTrack (Zhang et al., 2022).

A Kalman filter predicts each track's box. Confident detections are matched to the predictions by
IoU, then weak ones to the tracks that are left, and then new tracks have their turn. A last round
compares enlarged boxes, as C-BIoU does (Yang et al., 2023), for what moves fast or comes out of
hiding.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..decode import Detection, Floats
from ..nms import overlaps

LOW_SCORE = 0.1  # Detections from here to the threshold can continue a track, but not start one.
CONFIRMED = 3  # confident sightings that make a track an object; until then, as many misses end it

_STRONG_IOU, _WEAK_IOU, _ENLARGED_IOU = 0.2, 0.5, 0.3  # the least that makes a match
_TOUCHING_IOU = 0.1
_OTHER_CLASS = 0.4  # what an IoU is worth if the classes differ
_MARGINS = 1.0, 0.5  # added on each side in the last round: before a track has a speed, and after
# Variances, in units of a measurement's. The paper's code has deviations of 1/20 of the box for
# a position and its measurement, and 1/160 for a speed.
_SPEED_NOISE, _FIRST_SPEED_NOISE = 1 / 64, 100.0

_STATE = np.dtype(
    [
        ("box", float, 4),
        ("speed", float, 4),  # of each edge, in pixels a frame
        ("covariance", float, 3),  # position², position·speed and speed², alike for each edge
        ("size", float, 2),  # the largest lately, which is that of the object in full view
        ("seen", int),  # the frame in which it last was
        ("misses", int),
        ("hits", int),
        ("label", int),
    ]
)


@dataclass(eq=False)
class Track:
    id: int
    hits: int = 0
    votes: Counter[str] = field(default_factory=Counter)

    @property
    def label(self) -> str:
        """The class with the highest total score so far."""
        return self.votes.most_common(1)[0][0]


class Tracker:
    """Follows the objects of one video. A hidden one keeps its ID for `memory` frames."""

    def __init__(self, threshold: float, memory: float) -> None:
        self.threshold, self.memory = threshold, memory
        self._tracks: list[Track] = []
        self._state = np.zeros(0, _STATE)
        self._labels: dict[str, int] = {}
        self._frame = self._last_id = 0

    def update(self, detections: Sequence[Detection], frame: int) -> list[Track | None]:
        """Each detection's track. Only one below the threshold can be without."""
        self._forget(frame)
        self._predict(frame - self._frame)
        self._frame = frame
        boxes = np.array([found.box for found in detections], float).reshape(-1, 4)
        labels = np.array(
            [self._labels.setdefault(found.label, len(self._labels)) for found in detections], int
        )
        strong = np.array([found.score >= self.threshold for found in detections], bool)

        pairs = self._match(boxes, labels, strong)
        rows, columns = np.array([list(pairs), list(pairs.values())], np.intp)
        self._correct(rows, boxes[columns], labels[columns])
        tracks: list[Track | None] = [None] * len(detections)
        for row, column in pairs.items():
            tracks[column] = self._tracks[row]
        if new := [column for column in np.flatnonzero(strong).tolist() if not tracks[column]]:
            for column, started in zip(new, self._start(boxes[new], labels[new]), strict=True):
                tracks[column] = started
        for track, found in zip(tracks, detections, strict=True):
            if track:
                track.hits += 1
                track.votes[found.label] += found.score  # type: ignore[assignment]
        return tracks

    def forget_all(self) -> None:
        self._state, self._tracks = self._state[:0], []

    def _forget(self, frame: int) -> None:
        state = self._state
        keep = frame - state["seen"] <= self.memory + 1
        keep &= (state["hits"] >= CONFIRMED) | (state["misses"] < CONFIRMED)
        if not keep.all():
            self._state = state[keep]
            self._tracks = [self._tracks[row] for row in np.flatnonzero(keep)]

    def _predict(self, frames: int) -> None:
        state = self._state
        state["box"] += frames * state["speed"]
        position, both, speed = state["covariance"].T
        position += frames * (2 * both + frames * speed + 1)
        both += frames * speed
        speed += frames * _SPEED_NOISE

    def _match(
        self, boxes: Floats, labels: NDArray[np.int_], strong: NDArray[np.bool_]
    ) -> dict[int, int]:
        """From tracks to detections, the best overlaps first."""
        state = self._state
        pairs: dict[int, int] = {}
        taken: set[int] = set()

        def assign(similarity: Floats, allowed: NDArray[np.bool_]) -> None:
            rows, columns = np.nonzero(allowed)
            order = np.argsort(-similarity[rows, columns], kind="stable")
            for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
                if row not in pairs and column not in taken:
                    pairs[row] = column
                    taken.add(column)

        worth = np.where(state["label"][:, None] == labels, 1, _OTHER_CLASS)
        predicted = state["box"][:, None]
        iou = overlaps(predicted, boxes) * worth
        confirmed, close = (state["hits"] >= CONFIRMED)[:, None], (iou >= _STRONG_IOU) & strong
        assign(iou, close & confirmed)
        if len(pairs) == min(iou.shape):
            return pairs
        assign(iou, (iou >= _WEAK_IOU) & confirmed & (state["misses"] == 0)[:, None])
        assign(iou, close & ~confirmed)
        # What touches a matched track is more likely a second box on it than another's return.
        stray = strong & (iou[list(pairs)] < _TOUCHING_IOU).all(0)
        stray[list(taken)] = False
        if stray.any():
            margin = state["size"] * np.where(state["hits"] == 1, *_MARGINS)[:, None]
            grow = np.concatenate([-margin, margin], 1)[:, None]
            iou = overlaps(predicted + grow, boxes + grow) * worth
            assign(iou, (iou >= _ENLARGED_IOU) & stray)
        return pairs

    def _correct(self, rows: NDArray[np.intp], boxes: Floats, labels: NDArray[np.int_]) -> None:
        self._state["misses"] += 1
        found = self._state[rows]
        covariance, error = found["covariance"], boxes - found["box"]
        gain = covariance[:, :2] / (covariance[:, :1] + 1)
        found["box"] += gain[:, :1] * error
        found["speed"] += gain[:, 1:] * error
        covariance[:, 2] -= gain[:, 1] * covariance[:, 1]
        covariance[:, :2] = gain
        found["size"] = np.maximum(0.99 * found["size"], found["box"][:, 2:] - found["box"][:, :2])
        found["seen"], found["misses"], found["label"] = self._frame, 0, labels
        found["hits"] += 1
        self._state[rows] = found
        for row in np.flatnonzero(self._state["misses"] == 1):
            self._coast(self._state[row])

    @staticmethod
    def _coast(state: np.void) -> None:
        """Let a track that has just been missed move on at a fixed size.

        As an object slides behind another, its front edge seems to stop and its box shrinks. The
        back edge still gives its place and speed.
        """
        box, speed = state["box"], state["speed"]
        for low, high, size in zip((0, 1), (2, 3), state["size"], strict=True):
            if box[high] - box[low] >= 0.75 * size:
                speed[low] = speed[high] = (speed[low] + speed[high]) / 2
            elif abs(speed[low]) > abs(speed[high]):
                box[high], speed[high] = box[low] + size, speed[low]
            else:
                box[low], speed[low] = box[high] - size, speed[high]

    def _start(self, boxes: Floats, labels: NDArray[np.int_]) -> list[Track]:
        state = np.zeros(len(boxes), _STATE)
        state["box"], state["size"], state["label"] = boxes, boxes[:, 2:] - boxes[:, :2], labels
        state["covariance"] = 1, 0, _FIRST_SPEED_NOISE
        state["seen"], state["hits"] = self._frame, 1
        tracks = [Track(self._last_id + number) for number in range(1, len(boxes) + 1)]
        self._last_id += len(boxes)
        self._state = np.concatenate([self._state, state])
        self._tracks += tracks
        return tracks
