"""The layers of a FINN graph, indexed so that whole-network passes take linear time."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from irdc.flow.dataflow.units import Layer
from irdc.flow.dataflow.units.base import Shape
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import PIXEL, Integer

PIXEL_LANES = 3  # The shell sends a pixel a beat,
SINK_LANES = 1  # and takes a value a beat.


class Stream(NamedTuple):
    shape: Shape
    type: Integer
    lanes: int

    @property
    def beats(self) -> int:
        """In a frame."""
        return self.shape[0] * self.shape[1] * self.shape[2] // self.lanes

    @property
    def width(self) -> int:
        return self.lanes * self.type.bits


@dataclass(frozen=True)
class Pipeline:
    """Layers in topological order. Every stream has one writer and one reader."""

    layers: tuple[Layer, ...]
    source: str
    sinks: tuple[str, ...]

    @cached_property
    def writers(self) -> dict[str, Layer]:
        return {name: layer for layer in self.layers for name in layer.outputs}

    @cached_property
    def readers(self) -> dict[str, Layer]:
        return {name: layer for layer in self.layers for name in layer.inputs}

    @cached_property
    def streams(self) -> dict[str, Stream]:
        """Each stream as its writer makes it."""
        return {self.source: Stream(self.readers[self.source].shape, PIXEL, PIXEL_LANES)} | {
            name: Stream(layer.out_shape, layer.out_type, layer.out_lanes)
            for name, layer in self.writers.items()
        }

    @property
    def cycles(self) -> int:
        return max(layer.cycles for layer in self.layers)

    def resources(self) -> Resources:
        return sum((layer.resources() for layer in self.layers), Resources())

    def with_layers(self, layers: Iterable[Layer]) -> "Pipeline":
        return replace(self, layers=tuple(layers))

    def mapped(self, change: Callable[[Layer], Layer]) -> "Pipeline":
        return self.with_layers(map(change, self.layers))

    def spliced(self, additions: Mapping[str, list[Layer]]) -> "Pipeline":
        """Pass each named stream through a chain of new layers on its way to its reader."""
        layers: list[Layer] = []

        def extended(stream: str) -> str:
            for layer in additions.get(stream, ()):
                onward = f"{stream}:{type(layer).__name__}"
                layers.append(replace(layer, inputs=(stream,), outputs=(onward,)))
                stream = onward
            return stream

        for layer in self.layers:
            inputs = tuple(map(extended, layer.inputs))
            layers.append(layer if inputs == layer.inputs else replace(layer, inputs=inputs))
        sinks = tuple(map(extended, self.sinks))
        return Pipeline(tuple(layers), self.source, sinks)

    def named(self) -> "Pipeline":
        """Give layers and streams names that are safe in HDL: xnor_0, xnor_1, xnor_1_out..."""
        seen: Counter[str] = Counter()
        streams, layers = {self.source: "pixel"}, []
        for layer in self.layers:
            kind = layer.module.rpartition("_")[2]
            name = f"{kind}_{seen[kind]}"
            seen[kind] += 1
            several = len(layer.outputs) > 1
            outputs = tuple(f"{name}_out{k if several else ''}" for k in range(len(layer.outputs)))
            streams |= zip(layer.outputs, outputs, strict=True)
            inputs = tuple(streams[stream] for stream in layer.inputs)
            layers.append(replace(layer, name=name, inputs=inputs, outputs=outputs))
        return Pipeline(tuple(layers), "pixel", tuple(streams[sink] for sink in self.sinks))

    def run(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """What every stream carries for a letterboxed picture."""
        values = {self.source: image.astype(np.int64)}
        for layer in self.layers:
            result = layer.compute(*(values[name] for name in layer.inputs))
            values |= dict.fromkeys(layer.outputs, result)
        return values
