"""Other ways to write a layer, which the search for a tiling tries beside it."""

from dataclasses import replace

import numpy as np

from irdc.flow.looped import maps
from irdc.flow.looped.isa import BLOCK
from irdc.flow.looped.layer import POINT, Destination, Layer

MAX_DIAGONAL = 512  # Channels. The zeros of a wider layer take too long to load.


def _two_at_a_time(destination: Destination | None) -> Destination | None:
    if destination is None:
        return None
    view = destination.view
    (images, rows, columns, _), (image, row, pixel) = view.shape, view.pitches
    shape, pitches = (images, rows, columns // 2, 2 * BLOCK), (image, row, 2 * pixel)
    return destination._replace(view=replace(view, shape=shape, pitches=pitches))


def _paired(layer: Layer) -> Layer | None:
    """With a second block of filters for the next pixel, since a DSP slice takes two at once."""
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


def _diagonal(layer: Layer) -> Layer | None:
    """A depthwise layer of signs as a dense one, whose input then loads eight times as fast."""
    signs = layer.source and all(view.coding == maps.SIGNS for view in layer.source)
    if not (layer.depthwise and signs and layer.window.stride != (1, 1)):
        return None
    if len(lanes := maps.lanes_of(layer.source)) > MAX_DIAGONAL:
        return None
    weights = np.zeros((*layer.weights.shape[:3], len(lanes)), np.int16)
    weights[lanes, :, :, np.arange(len(lanes))] = layer.weights[lanes, :, :, 0]
    return replace(layer, weights=weights, depthwise=False)


def forms_of(layer: Layer) -> list[Layer]:
    return [form for form in (layer, _paired(layer), _diagonal(layer)) if form]
