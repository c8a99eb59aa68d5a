"""Units and the streams between them, indexed so that whole-network passes take linear time."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from irdc.flow.dataflow.units.base import Unit
from irdc.flow.graph import Shape
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import PIXEL, Integer

SINK_LANES = 1  # The shell takes a value a beat.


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
    """Units in topological order. Every stream has one writer and one reader.

    The two agree on its values and their order, but one may count several pixels as one.
    """

    units: tuple[Unit, ...]
    source: str
    sinks: tuple[str, ...]

    @cached_property
    def writers(self) -> dict[str, Unit]:
        return {name: unit for unit in self.units for name in unit.outputs}

    @cached_property
    def readers(self) -> dict[str, Unit]:
        return {name: unit for unit in self.units for name in unit.inputs}

    @cached_property
    def streams(self) -> dict[str, Stream]:
        """Each stream as its writer makes it, and the source as its reader takes it."""
        first = self.readers[self.source]
        picture = first.in_shapes[first.inputs.index(self.source)]
        return {self.source: Stream(picture, PIXEL, first.lanes)} | {
            name: Stream(unit.out_shape, unit.out_type, unit.out_lanes)
            for name, unit in self.writers.items()
        }

    @property
    def cycles(self) -> int:
        return max(unit.cycles for unit in self.units)

    def resources(self) -> Resources:
        return sum((unit.resources() for unit in self.units), Resources())

    def with_units(self, units: Iterable[Unit]) -> "Pipeline":
        return replace(self, units=tuple(units))

    def mapped(self, change: Callable[[Unit], Unit]) -> "Pipeline":
        return self.with_units(map(change, self.units))

    def spliced(self, additions: Mapping[str, list[Unit]]) -> "Pipeline":
        """Pass each named stream through a chain of new units on its way to its reader."""
        units: list[Unit] = []

        def extended(stream: str) -> str:
            for unit in additions.get(stream, ()):
                onward = f"{stream}:{type(unit).__name__}"
                units.append(replace(unit, inputs=(stream,), outputs=(onward,)))
                stream = onward
            return stream

        for unit in self.units:
            inputs = tuple(map(extended, unit.inputs))
            units.append(unit if inputs == unit.inputs else replace(unit, inputs=inputs))
        sinks = tuple(map(extended, self.sinks))
        return Pipeline(tuple(units), self.source, sinks)

    def named(self) -> "Pipeline":
        """Give units and streams names that are safe in HDL: xnor_0, xnor_1, xnor_1_out..."""
        seen: Counter[str] = Counter()
        streams, units = {self.source: "pixel"}, []
        for unit in self.units:
            kind = unit.module.rpartition("_")[2]
            name = f"{kind}_{seen[kind]}"
            seen[kind] += 1
            several = len(unit.outputs) > 1
            outputs = tuple(f"{name}_out{k if several else ''}" for k in range(len(unit.outputs)))
            streams |= zip(unit.outputs, outputs, strict=True)
            inputs = tuple(streams[stream] for stream in unit.inputs)
            units.append(replace(unit, name=name, inputs=inputs, outputs=outputs))
        return Pipeline(tuple(units), "pixel", tuple(streams[sink] for sink in self.sinks))

    def run(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """What every stream carries for a picture as the shell gives it."""
        values = {self.source: image.astype(np.int64).reshape(self.streams[self.source].shape)}
        for unit in self.units:
            frames = (values[name] for name in unit.inputs)
            result = unit.compute(*map(np.reshape, frames, unit.in_shapes))
            values |= dict.fromkeys(unit.outputs, result)
        return values
