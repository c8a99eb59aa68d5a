import json
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pytest

from irdc.flow.dataflow.top import instantiate
from irdc.flow.hardware import rtl
from irdc.sim import verilator
from irdc.sim.benches import side_by_side

FRAMES = 6


def to_beats(frames, lanes, bits):
    rows = np.concatenate([frame.reshape(-1, lanes) for frame in frames]).tolist()
    return [sum(value % 2**bits << lane * bits for lane, value in enumerate(row)) for row in rows]


def library(module, parameters, folder):
    """The sources to simulate, and their parameters."""
    return rtl.write_sources([module], folder), parameters


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def stream_bench(tmp_path):
    """Run a stream module on beats; return the cycle of each output beat when nothing stalls."""

    def run(module, parameters, inputs, in_widths, outputs, out_widths, design=library):
        job = {"inputs": inputs, "in_widths": in_widths}
        job |= {"outputs": outputs, "out_widths": out_widths}
        (tmp_path / "streams.json").write_text(json.dumps(job))
        sources, parameters = design(module, parameters, tmp_path)
        simulator = verilator.build(sources, module, parameters, optimise=False)
        verilator.run(simulator, "irdc.sim.benches.streams", tmp_path)
        return json.loads((tmp_path / "cycles.json").read_text())

    return run


def streams_of(layer, reference, rng):
    """A layer's input beats and their widths, and those that `reference` gives for its outputs."""
    inputs = list(zip(layer.in_types, layer.in_shapes, strict=True))
    frames = [
        [rng.integers(kind.low, kind.high + 1, shape) for kind, shape in inputs]
        for _ in range(FRAMES)
    ]
    frames[1] = [np.full(shape, kind.high) for kind, shape in inputs]
    frames[2] = [np.full(shape, kind.low) for kind, shape in inputs]
    expected = [np.asarray(reference(*frame), np.int64) for frame in frames]
    for frame, result in zip(frames, expected, strict=True):
        np.testing.assert_array_equal(layer.compute(*frame), result, strict=True)
    return (
        [
            to_beats([frame[k] for frame in frames], layer.lanes, kind.bits)
            for k, kind in enumerate(layer.in_types)
        ],
        [layer.lanes * kind.bits for kind in layer.in_types],
        [to_beats(expected, layer.out_lanes, layer.out_type.bits)] * len(layer.outputs),
        [layer.out_lanes * layer.out_type.bits] * len(layer.outputs),
    )


def check_timing(layer, cycles):
    ends = np.reshape(cycles, (FRAMES, -1))[:, -1]
    assert ends[-2] - ends[-3] == layer.cycles, layer
    arrivals = np.arange(1, layer.pixels + 1) * layer.beats - 1
    assert ends[0] == pytest.approx(layer.finish(arrivals)[-1], abs=4), layer


@pytest.fixture
def bench(stream_bench, tmp_path, rng):
    """Check a layer's RTL, and its own `compute` and `cycles`, against `reference`."""

    def run(layer, reference, design=library):
        parameters = instantiate(replace(layer, name="dut"), tmp_path)
        cycles = stream_bench(layer.module, parameters, *streams_of(layer, reference, rng), design)
        check_timing(layer, cycles[0])

    return run


@pytest.fixture
def bench_all(stream_bench, tmp_path, rng):
    """The same for many layers of one output, in one simulation. Each stalls in its own way."""

    def run(layers, reference):
        streams = (streams_of(layer, partial(reference, layer), rng) for layer in layers)
        joined = (list(chain(*each)) for each in zip(*streams, strict=True))
        sources = side_by_side.write(layers, tmp_path)
        cycles = stream_bench(side_by_side.TOP, {}, *joined, lambda *_: (sources, {}))
        for layer, own in zip(layers, cycles, strict=True):
            check_timing(layer, own)

    return run
