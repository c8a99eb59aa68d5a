"""Units give the graph's integers, however its operators are mapped."""

import numpy as np
import pytest
from finn.core.onnx_exec import execute_onnx
from qonnx.core.modelwrapper import ModelWrapper

from irdc.flow.boards import load_board
from irdc.flow.dataflow import design, finn_ops
from irdc.flow.dataflow.mapping import map_to_units
from irdc.flow.graph import Graph, Tensor, ops
from irdc.flow.target import Target
from irdc.model.integer.types import PIXEL
from irdc.sim.networks.dataflow import growing_graph, spec_of
from irdc.sim.networks.maker import picture, random_graph

Z2 = Target(load_board("pynq-z2"))


@pytest.mark.parametrize("planes", [False, True], ids=["dsp", "planes"])
@pytest.mark.parametrize("make", [random_graph, growing_graph])
def test_random_graphs(make, planes):
    for seed in range(60):
        graph = make(seed)
        image = picture(np.random.default_rng(seed), graph.input.shape)
        network = map_to_units(graph, [op.origin for op in graph.operators] if planes else [])
        streams = network.run(image)
        for name, stream in network.streams.items():
            assert streams[name].shape == stream.shape, (seed, name)
            assert stream.type.low <= streams[name].min(), (seed, name)
            assert stream.type.high >= streams[name].max(), (seed, name)
        for sink, expected in zip(network.sinks, graph.evaluate(image), strict=True):
            assert np.array_equal(streams[sink], expected), (seed, sink)
        assert sum(unit.macs for unit in network.units) == graph.macs, seed


def test_a_saved_design_runs_in_finn_and_loads_again(tmp_path):
    graph, path = growing_graph(0), tmp_path / "dataflow.onnx"
    image = picture(np.random.default_rng(0), graph.input.shape)
    network = design.plan(graph, spec_of(graph), Z2).network
    finn_ops.save(network, path)
    executed = execute_onnx(ModelWrapper(str(path)), {"pixel": image[None].astype(float)})
    loaded = finn_ops.load(path)
    assert loaded.resources() == network.resources()
    for sink, expected in zip(network.sinks, graph.evaluate(image), strict=True):
        assert np.array_equal(executed[sink][0], expected)
        assert np.array_equal(loaded.run(image)[sink], expected)


def test_few_bit_layers_move_to_the_xnor_lanes_and_count_once():
    rng, source = np.random.default_rng(0), Tensor("image", (32, 32, 3), PIXEL)
    operators, x = [], source
    for index, kernel in enumerate([1, 3, 3, 3, 3]):
        weights = rng.choice([-3, -1, 1, 3], (64, kernel, kernel, x.channels)).astype(np.int8)
        wiring = {"name": f"conv{index}", "origin": f"conv{index}", "inputs": (x,)}
        conv = ops.Conv(weights=weights, pads=(kernel // 2,) * 4, **wiring)
        scales = {"gain": np.ones(64, int), "bias": np.zeros(64, int), "shift": 5}
        relu = ops.Requant(name=f"relu{index}", inputs=(conv.output,), low=0, high=3, **scales)
        operators, x = [*operators, conv, relu], relu.output
    graph = Graph(source, tuple(operators), (x,))
    report = design.plan(graph, spec_of(graph), Z2).report()

    assert sum(layer.get("macs", 0) for layer in report["layers"]) == graph.macs
    assert report["binary_macs_per_frame"] <= graph.macs
    # Two multiplies in each of 209 DSP slices would take 361,000 cycles.
    assert report["cycles_per_frame"] < 100_000
