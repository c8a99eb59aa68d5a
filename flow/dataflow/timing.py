"""When data moves: width converters, FIFO depths and latency, all from the units' own timing.

Imagine every stream carrying its frames at an even rate, one every `period` cycles, each stream
starting as soon as its writer can keep that up. FIFOs get the depth that this schedule needs. The
hardware does nothing later than the schedule would, so it keeps the period; and since units only
ever wait for data or for room, a design that runs under one timing cannot deadlock under another.
"""

import math
from collections import defaultdict

import numpy as np

from irdc.flow.dataflow.abreast import grouped
from irdc.flow.dataflow.pipeline import SINK_LANES, Pipeline
from irdc.flow.dataflow.units.base import Unit, queue
from irdc.flow.dataflow.units.buffer import Buffer
from irdc.flow.dataflow.units.fork import Fork
from irdc.flow.dataflow.units.matrix import Matrix
from irdc.flow.dataflow.units.width_converter import WidthConverter

SPARE_BEATS = 4


def insert_converters(network: Pipeline, source_lanes: int) -> Pipeline:
    additions: dict[str, list[Unit]] = {}
    for name, (shape, kind, written) in network.streams.items():
        lanes = source_lanes if name == network.source else written
        wanted = network.readers[name].lanes if name in network.readers else SINK_LANES
        widest = math.lcm(lanes, wanted)
        shape = grouped(shape, widest // math.gcd(widest, shape[2]))
        additions[name] = [
            WidthConverter(shape=shape, in_type=kind, lanes=before, to_lanes=after)
            for before, after in ((lanes, widest), (widest, wanted))
            if before != after
        ]
    return network.spliced(additions)


def _branch(network: Pipeline, stream: str) -> list[str]:
    """The streams from this one back to the fork or join that it comes from."""
    streams = [stream]
    while (writer := network.writers.get(streams[-1])) and len(writer.inputs + writer.outputs) == 2:
        streams.append(writer.inputs[0])
    return streams


def insert_buffers(network: Pipeline, period: int) -> Pipeline:
    starts = {network.source: 0.0}
    waits: defaultdict[str, float] = defaultdict(float)  # Cycles of data that a stream must hold.

    def cheapest(streams: list[str]) -> str:
        def cost(name: str) -> tuple[int, bool]:
            return network.streams[name].beats * network.streams[name].width, not waits[name]

        return min(streams, key=cost)

    for unit in network.units:
        pace = unit.pace(period)
        ready = max(starts[name] + pace.pause for name in unit.inputs)
        for name in unit.inputs:
            waits[name] += pace.pause
            if len(unit.inputs) > 1 and (slack := ready - pace.pause - starts[name]) > 0:
                # A stalled pipeline need not be full, so the FIFO covers its stages too.
                branch = _branch(network, name)
                stages = sum(network.writers[s].delay for s in branch if s in network.writers)
                waits[cheapest(branch)] += slack + stages
        for name in unit.outputs:
            waits[name] += pace.early
            buffered = Buffer.delay if pace.early or pace.pause else 0
            starts[name] = ready + pace.lag + unit.delay + buffered

    additions: dict[str, list[Unit]] = {}
    for name, stream in network.streams.items():
        if waits[name]:
            depth = math.ceil((waits[name] + Buffer.delay) * stream.beats / period) + SPARE_BEATS
            additions[name] = [
                Buffer(shape=stream.shape, in_type=stream.type, lanes=stream.lanes, depth=depth)
            ]
    return network.spliced(additions)


def _held_back(network: Pipeline, stream: str, arrivals: np.ndarray) -> np.ndarray:
    """When a fork can pass each pixel on, if this branch leads to a matrix unit with no window."""
    room, reader = 0.0, network.readers.get(stream)
    while isinstance(reader, Buffer | WidthConverter):
        room += reader.depth / reader.beats if isinstance(reader, Buffer) else 0
        reader = network.readers.get(reader.outputs[0])
    if not isinstance(reader, Matrix):
        return arrivals
    ahead = min(int(room + reader.vectors_depth / reader.synapse_folds) - 1, len(arrivals))
    started = queue(arrivals, reader.cycles / len(arrivals))
    return np.maximum(arrivals, np.r_[arrivals[:ahead], started[: len(arrivals) - ahead]])


def _regrouped(times: np.ndarray, pixels: int) -> np.ndarray:
    """The times of a frame's pixels, for a reader that counts it as `pixels` of them."""
    return times[(np.arange(1, pixels + 1) * len(times) - 1) // pixels]


def latency(network: Pipeline) -> int:
    """Cycles from the first pixel to the last result, on an idle pipeline fed a beat a cycle."""
    times = {network.source: np.arange(network.streams[network.source].beats, dtype=float)}
    for unit in network.units:
        arrivals = np.max(
            [_regrouped(times.pop(name), unit.pixels) for name in unit.inputs], axis=0
        )
        if isinstance(unit, Fork):
            arrivals = np.max(
                [_held_back(network, name, arrivals) for name in unit.outputs], axis=0
            )
        times |= dict.fromkeys(unit.outputs, unit.finish(arrivals))
    return round(max(times[name][-1] for name in network.sinks))
