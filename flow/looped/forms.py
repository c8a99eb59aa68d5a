"""Other ways to write a layer, which the search for a tiling tries beside it."""

from dataclasses import replace

import numpy as np

from irdc.flow.looped import maps
from irdc.flow.looped.layer import Layer

MAX_DIAGONAL = 512  # Channels. The zeros of a wider layer take too long to load.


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
    return [form for form in (layer, _diagonal(layer)) if form]
