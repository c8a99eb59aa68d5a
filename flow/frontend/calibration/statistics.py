"""What a float network's tensors hold, on the calibration pictures."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnx

from irdc.flow.frontend import runtime, support
from irdc.flow.frontend.nodes import PRODUCTS
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.windows import pixels_under

SAMPLES = 4096  # Places at which each tensor is kept, over all the pictures.


class Seen(NamedTuple):
    ends: np.ndarray  # [2, channels]: the least and greatest values.
    runners_up: np.ndarray  # The same, without the picture that gave each.
    values: np.ndarray  # [samples, channels]
    patches: np.ndarray  # [samples, rows, columns, channels] under the layer that gave it, if any.


def _is_inside_activation(source: Source, node: onnx.NodeProto) -> bool:
    """Such as SiLU's sigmoid, which only its product reads."""
    reader = source.only_consumer(node.output[0])
    return bool(
        reader and support.is_activation(source, reader) and len(source.live_inputs(reader)) > 1
    )


def _patches(planes: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """These pixels of [channels, pixels], with the channels last. Padding is 0."""
    return np.moveaxis(planes.take(pixels, 1, mode="clip") * (pixels < planes.shape[1]), 0, -1)


def gather(source: Source, ends: Sequence[str], feeds: Sequence[np.ndarray]) -> dict[str, Seen]:
    """For the tensors from which `ends` are computed."""
    needed = source.ancestors(ends)
    nodes = [
        n for n in source.nodes if n.output[0] in needed and not _is_inside_activation(source, n)
    ]
    names = [node.output[0] for node in nodes]
    session, rng = runtime.session(source, [source.input], names), np.random.default_rng(0)
    under = {n.output[0]: pixels_under(source, n) for n in nodes if n.op_type in PRODUCTS}
    parts: defaultdict[str, list[tuple[np.ndarray, ...]]] = defaultdict(list)
    for feed in feeds:
        results = zip(
            [source.input, *names], [feed, *session.run(None, {source.input: feed})], strict=True
        )
        planes = {name: x.reshape(x.shape[1], -1) for name, x in results}
        for node in nodes:
            flat, pixels = planes[node.output[0]], under.get(node.output[0])
            places = rng.permutation(flat.shape[1])[: -(-SAMPLES // len(feeds))]
            patches = np.zeros(0)
            if pixels is not None:
                patches = _patches(
                    planes[node.input[0]], pixels[np.divmod(places, pixels.shape[1])]
                )
            extremes = np.array([[flat.min(1), flat.max(1)]], float)
            parts[node.output[0]].append((extremes, flat[:, places].T, patches))

    def joined(pictures: list[tuple[np.ndarray, ...]]) -> Seen:
        extremes, values, patches = map(np.concatenate, zip(*pictures, strict=True))
        ranked = np.stack([np.sort(extremes[:, 0], 0), np.sort(extremes[:, 1], 0)[::-1]], 1)
        return Seen(ranked[0], ranked[:2][-1], values, patches)

    return {name: joined(parts.pop(name)) for name in names}
