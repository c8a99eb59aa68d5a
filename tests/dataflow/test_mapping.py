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
from irdc.hw.driver.spec import Head, Spec
from irdc.model.integer.types import PIXEL
from irdc.sim.networks.graphs import RandomGraph

Z2 = Target(load_board("pynq-z2"))


@pytest.mark.parametrize("planes", [False, True], ids=["dsp", "planes"])
def test_random_graphs(planes):
    for seed in range(150):
        made = RandomGraph(seed)
        graph, image = made.graph, made.values["image"]
        network = map_to_units(graph, [op.origin for op in graph.operators] if planes else [])
        streams = network.run(image)
        for name, stream in network.streams.items():
            assert streams[name].shape == stream.shape, (seed, name)
            assert stream.type.low <= streams[name].min(), (seed, name)
            assert stream.type.high >= streams[name].max(), (seed, name)
        for sink, tensor in zip(network.sinks, graph.outputs, strict=True):
            assert np.array_equal(streams[sink], made.values[tensor.name]), (seed, tensor.name)
        assert sum(unit.macs for unit in network.units) == graph.macs, seed


def test_a_saved_design_runs_in_finn_and_loads_again(tmp_path):
    made, path = RandomGraph(0), tmp_path / "dataflow.onnx"
    network, image = design.plan(made.graph, made.spec, Z2).network, made.values["image"]
    finn_ops.save(network, path)
    executed = execute_onnx(ModelWrapper(str(path)), {"pixel": image[None].astype(float)})
    loaded = finn_ops.load(path)
    assert loaded.resources() == network.resources()
    for sink, tensor in zip(network.sinks, made.graph.outputs, strict=True):
        assert np.array_equal(executed[sink][0], made.values[tensor.name])
        assert np.array_equal(loaded.run(image)[sink], made.values[tensor.name])


def test_few_bit_layers_move_to_the_xnor_lanes_and_count_once():
    rng, picture = np.random.default_rng(0), Tensor("image", (32, 32, 3), PIXEL)
    operators, x = [], picture
    for index, kernel in enumerate([1, 3, 3, 3, 3]):
        weights = rng.choice([-3, -1, 1, 3], (64, kernel, kernel, x.channels)).astype(np.int8)
        wiring = {"name": f"conv{index}", "origin": f"conv{index}", "inputs": (x,)}
        conv = ops.Conv(weights=weights, pads=(kernel // 2,) * 4, **wiring)
        scales = {"gain": np.ones(64, int), "bias": np.zeros(64, int), "shift": 5}
        relu = ops.Requant(name=f"relu{index}", inputs=(conv.output,), low=0, high=3, **scales)
        operators, x = [*operators, conv, relu], relu.output
    graph = Graph(picture, tuple(operators), (x,))
    report = design.plan(graph, Spec(32, 32, (), (Head(1, *x.shape),)), Z2).report()

    assert sum(layer.get("macs", 0) for layer in report["layers"]) == graph.macs
    assert report["binary_macs_per_frame"] <= graph.macs
    # Two multiplies in each of 209 DSP slices would take 361,000 cycles.
    assert report["cycles_per_frame"] < 100_000
