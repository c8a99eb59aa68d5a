"""The boxes of a whole dataset as flat arrays, and the overlaps that every metric starts from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from irdc.hw.driver import nms
from irdc.model.data import Dataset
from irdc.model.metrics.detections import Detections

_PAIRS_AT_ONCE = 1 << 18


class Boxes(NamedTuple):
    images: np.ndarray
    corners: np.ndarray
    labels: np.ndarray

    def take(self, rows: np.ndarray) -> "Boxes":
        return Boxes(self.images[rows], self.corners[rows], self.labels[rows])


def _flatten(corners: Sequence[np.ndarray], labels: Sequence[np.ndarray]) -> Boxes:
    return Boxes(
        np.repeat(np.arange(len(corners)), [len(part) for part in labels]),
        np.concatenate([np.reshape(part, (-1, 4)) for part in corners], dtype=np.float64),
        np.concatenate(labels).astype(np.int64),
    )


@dataclass(frozen=True)
class Scene:
    classes: tuple[str, ...]
    images: int
    truth: Boxes
    ignore: np.ndarray
    crowd: np.ndarray
    areas: np.ndarray
    levels: np.ndarray
    regions: Boxes
    found: Boxes  # Best score first; ties keep the order given.
    scores: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, detections: Sequence[Detections]) -> "Scene":
        scores = np.concatenate([found.scores for found in detections], dtype=np.float64)
        order = np.argsort(-scores, kind="stable")
        return cls(
            classes=dataset.classes,
            images=len(dataset),
            truth=_flatten([s.boxes for s in dataset], [s.labels for s in dataset]),
            ignore=np.concatenate([s.ignore for s in dataset]),
            crowd=np.concatenate([s.crowd for s in dataset]),
            areas=np.concatenate([s.areas for s in dataset]),
            levels=np.concatenate([s.levels for s in dataset]),
            regions=_flatten([s.regions for s in dataset], [s.regions[:, 0] * 0 for s in dataset]),
            found=_flatten([d.boxes for d in detections], [d.labels for d in detections]).take(
                order
            ),
            scores=scores[order],
        )


def group(keys: np.ndarray, count: int) -> list[np.ndarray]:
    """For each key below `count`, the rows that have it, in order."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.searchsorted(keys[order], np.arange(1, count)))


def overlaps(
    a: Boxes, b: Boxes, least: float, *, any_class: bool = False, inside: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows of `a`, rows of `b` and their overlap, where it reaches `least` in one image and class.

    Overlap is intersection over union or, with `inside`, over the area of the box from `a`.
    """
    keys_a, keys_b = (x.images if any_class else x.images << 32 | x.labels for x in (a, b))
    order = np.argsort(keys_b, kind="stable")
    first = np.searchsorted(keys_b[order], keys_a)
    counts = np.searchsorted(keys_b[order], keys_a, "right") - first
    ends = np.cumsum(counts)
    cuts = np.searchsorted(ends, np.arange(_PAIRS_AT_ONCE, counts.sum(), _PAIRS_AT_ONCE))
    results = []
    for rows in np.split(np.arange(len(counts)), cuts):
        n = counts[rows]
        i = np.repeat(rows, n)
        j = order[np.arange(len(i)) + np.repeat(first[rows] - np.cumsum(n) + n, n)]
        p, q = a.corners[i], b.corners[j]
        overlap = nms.intersection(p, q) / nms.area(p).clip(1e-12) if inside else nms.overlaps(p, q)
        kept = overlap >= least
        results.append((i[kept], j[kept], overlap[kept]))
    rows_a, rows_b, values = map(np.concatenate, zip(*results, strict=True))
    return rows_a, rows_b, values


def assign(a: np.ndarray, b: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Greedy one-to-one matching of the pairs (a, b), in the order given.

    Each bit of `allowed` is a separate matching, so one pass serves every threshold. The result
    holds, for each pair, the bits of the matchings that took it.
    """
    used_a = [0] * (a.max(initial=0) + 1)
    used_b = [0] * (b.max(initial=0) + 1)
    taken = []
    for i, j, bits in zip(a.tolist(), b.tolist(), allowed.tolist(), strict=True):
        bits &= ~(used_a[i] | used_b[j])
        used_a[i] |= bits
        used_b[j] |= bits
        taken.append(bits)
    return np.array(taken, np.int64)
