"""A DSP slice multiplies by two filters at once, so a layer of one block would leave half idle."""

from dataclasses import replace

import numpy as np

from irdc.flow.looped.isa import BLOCK
from irdc.flow.looped.layer import POINT, Destination, Layer


def _two_at_a_time(destination: Destination | None) -> Destination | None:
    if destination is None:
        return None
    view = destination.view
    (images, rows, columns, _), (image, row, pixel) = view.shape, view.pitches
    shape, pitches = (images, rows, columns // 2, 2 * BLOCK), (image, row, 2 * pixel)
    return destination._replace(view=replace(view, shape=shape, pitches=pitches))


def paired(layer: Layer) -> Layer | None:
    """The same layer with a second block of filters for the next pixel, where that gains."""
    images, rows, columns = layer.shape
    window, views = layer.window, [d.view for d in (layer.second, layer.third) if d]
    plain = not (layer.depthwise or layer.side or layer.tally) and layer.pool == POINT
    overlaps = window.kernel[1] > window.stride[1] and window.dilation[1] == 1
    packed = all(view.pitches[2] == view.block_bytes for view in views)
    if not (layer.blocks == 1 and plain and overlaps and packed and columns % 2 == 0):
        return None
    down, across = window.stride
    both = [np.pad(layer.weights, [(0, 0), (0, 0), (n, across - n), (0, 0)]) for n in (0, across)]
    return replace(
        layer,
        weights=np.concatenate(both),
        window=window._replace(kernel=both[0].shape[1:3], stride=(down, 2 * across)),
        post=layer.post.picked(np.arange(2 * BLOCK) % BLOCK),
        shape=(images, rows, columns // 2),
        second=_two_at_a_time(layer.second),
        third=_two_at_a_time(layer.third),
    )
