"""From the accelerator's outputs to scored boxes, for every kind of network."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .decode import KEEP_ALL, Candidates, Scored, dense, select
from .errors import IrdcError
from .regions import Regions, RoiHead, faster_rcnn
from .scored import classifier, ssd
from .spec import CLASSIFIER, SSD, Spec
from .yolo import DECODERS, decode

_HIGHEST = 2**15 - 1


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise IrdcError(f"the score threshold must be from 0 to 1, not {threshold}")


def level_for(spec: Spec, threshold: float) -> int:
    """The level that a cell's logits must reach for one of its scores to reach `threshold`.

    The shell can compare a logit with it, but not a softmax, or what a float tail will give.
    """
    check_threshold(threshold)
    if spec.kind not in DECODERS or spec.tail or threshold == 0:
        return KEEP_ALL
    if threshold == 1:
        return _HIGHEST
    logit = math.log(threshold / (1 - threshold))
    scales = {head.scale[n % len(head.scale)] for head in spec.heads for n in head.scores}
    lowest = min((logit / scale for scale in scales), default=KEEP_ALL)
    return min(max(KEEP_ALL, math.ceil(lowest)), _HIGHEST)


def outputs(spec: Spec, maps: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """The network's outputs, from the accelerator's: the same, or the results of its float tail.

    A map is [rows, columns, channels] and a vector [1, 1, channels]. Other shapes are the file's.
    """
    if not spec.tail:
        return list(maps)
    results = spec.tail.run(
        *(
            (values * np.array(head.scale, np.float32)).transpose(2, 0, 1)[None]
            for head, values in zip(spec.heads, maps, strict=True)
        )
    )
    return [_channels_last(result) for result in results]


def _channels_last(values: NDArray[Any]) -> NDArray[Any]:
    if len(values.shape) not in (2, 4) or len(values) != 1:
        return values
    return values[0].transpose(1, 2, 0) if values.ndim == 4 else values[None]


def score(
    spec: Spec, candidates: Sequence[Candidates], roi_head: RoiHead | Regions | None = None
) -> Scored:
    """The boxes of the cells that reached `level_for`, with a score for each class."""
    heads = spec.heads
    if spec.tail:
        maps, heads = outputs(spec, dense(heads, candidates)), spec.tail_heads
        candidates = [select(values, KEEP_ALL, range(0)) for values in maps]
    if spec.kind == CLASSIFIER:
        return classifier(spec, candidates[0].values * np.array(heads[0].scale))
    if spec.kind == SSD:
        return ssd(spec, dense(heads, candidates))
    if spec.kind not in DECODERS:
        assert roi_head is not None
        return faster_rcnn(spec, dense(heads, candidates), roi_head)
    if any(len(found.cells) for found in candidates):
        return decode(spec.kind, heads, candidates)
    return Scored(np.zeros((0, 1, 4)), np.zeros((0, len(spec.classes))))
