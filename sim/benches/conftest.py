import json
from dataclasses import replace

import numpy as np
import pytest

from irdc.flow.dataflow.top import instantiate
from irdc.flow.hardware import rtl
from irdc.sim import verilator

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

    def run(module, parameters, inputs, in_widths, outputs, out_width, design=library):
        job = {"inputs": inputs, "in_widths": in_widths, "outputs": outputs, "out_width": out_width}
        (tmp_path / "streams.json").write_text(json.dumps(job))
        sources, parameters = design(module, parameters, tmp_path)
        simulator = verilator.build(sources, module, parameters, optimise=False)
        verilator.run(simulator, "irdc.sim.benches.streams", tmp_path)
        return json.loads((tmp_path / "cycles.json").read_text())

    return run


@pytest.fixture
def bench(stream_bench, tmp_path, rng):
    """Check a layer's RTL, and its own `compute` and `cycles`, against `reference`."""

    def run(layer, reference, design=library):
        layer = replace(layer, name="dut")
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

        cycles = stream_bench(
            layer.module,
            instantiate(layer, tmp_path),
            [
                to_beats([frame[k] for frame in frames], layer.lanes, kind.bits)
                for k, kind in enumerate(layer.in_types)
            ],
            [layer.lanes * kind.bits for kind in layer.in_types],
            [to_beats(expected, layer.out_lanes, layer.out_type.bits)] * len(layer.outputs),
            layer.out_lanes * layer.out_type.bits,
            design,
        )
        ends = np.reshape(cycles, (FRAMES, -1))[:, -1]
        assert ends[-2] - ends[-3] == layer.cycles
        arrivals = np.arange(1, layer.pixels + 1) * layer.beats - 1
        assert ends[0] == pytest.approx(layer.finish(arrivals)[-1], abs=4)

    return run
