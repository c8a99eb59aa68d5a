"""Units give the graph's integers, however its operators are mapped."""

import re
from dataclasses import replace

import numpy as np
import pytest
from finn.core.onnx_exec import execute_onnx
from qonnx.core.modelwrapper import ModelWrapper

from irdc.flow.boards import load_board
from irdc.flow.dataflow import design, finn_ops
from irdc.flow.dataflow.mapping import after_luma, map_to_units
from irdc.flow.graph import Graph, Tensor, ops
from irdc.flow.graph.ops.pool import MAX
from irdc.flow.target import DoesNotFit, Target
from irdc.hw.driver.feeds import LUMA, to_grey
from irdc.model.integer.types import PIXEL
from irdc.sim.networks.dataflow import growing_graph, spec_of, windowed_graph
from irdc.sim.networks.maker import Maker, picture, random_graph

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


@pytest.mark.parametrize("seed", range(12))
def test_pixels_abreast_and_wide_windows_change_no_value(seed):
    rng, grey = np.random.default_rng(seed), bool(seed % 2)
    graph = windowed_graph(seed, grey)
    image = picture(rng, graph.input.shape)
    period = int(graph.input.pixels / rng.uniform(1.1, 4 if grey else 1.8))
    planned = design.plan(graph, spec_of(graph), Target(load_board("zcu104"), fps=1e8 / period))

    network = planned.network
    assert network.cycles <= period
    assert network.streams["pixel"].lanes == planned.shell.pixels * planned.shell.channels
    assert all(network.streams[name].lanes == unit.lanes for name, unit in network.readers.items())
    streams = network.run(to_grey(image) if grey else image)
    for sink, expected in zip(network.sinks, graph.evaluate(image), strict=True):
        assert np.array_equal(streams[sink], expected)


@pytest.mark.parametrize(
    ("weights", "rounding", "dropped"),
    [
        (LUMA, {}, True),
        (LUMA, {"even": True}, False),
        (LUMA, {"high": 200}, False),
        (LUMA[::-1], {}, False),
    ],
)
def test_the_driver_makes_pictures_grey_only_if_it_gets_the_same_bytes(weights, rounding, dropped):
    make = Maker(0, (4, 4, 3))
    sums = make.new(ops.Conv, make.input, weights=np.reshape(weights, (1, 1, 1, 3)))
    grey = make.halve(sums, 7, **{"low": 0, "high": 255} | rounding)
    assert bool(after_luma(make.graph(make.sign(grey)))) == dropped


def test_the_scaler_stays_unless_a_frame_rate_needs_more():
    graph = windowed_graph(0, grey=True)
    scaler = 1e8 / graph.input.pixels
    plain, level, above = (
        design.plan(graph, spec_of(graph), replace(Z2, fps=fps)).report()
        for fps in (None, int(scaler), int(scaler) + 1)
    )
    assert [report["feed"] for report in (plain, level, above)] == ["scaler", "scaler", "grey"]
    assert "a higher --fps" in plain["bottleneck"]


def test_the_rate_in_a_refusal_can_be_had():
    """The wide shell leaves DSP slices that the scaler, at so low a rate, would take."""
    make = Maker(0, (16, 16, 3))
    graph = make.graph(make.total(make.stem(32, 1)))
    target = replace(Z2, budget={"dsp": 24})
    with pytest.raises(DoesNotFit) as refusal:
        design.plan(graph, spec_of(graph), replace(target, fps=500_000))
    rate = int(re.search(r"reaches ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    report = design.plan(graph, spec_of(graph), replace(target, fps=rate)).report()
    assert 1e8 / report["cycles_per_frame"] >= rate


@pytest.mark.parametrize(("filters", "cycles"), [(64, 6), (16, 4)])
def test_resnets_stem_is_bound_by_its_multiplies_or_by_the_scaler(filters, cycles):
    make = Maker(0, (96, 96, 3))
    stem = make.requant(make.conv(make.input, filters, 7, 8, stride=(2, 2)), 4)
    graph = make.graph(make.total(make.pool(stem, MAX, 3, 2, 1)))
    report = design.plan(graph, spec_of(graph), Target(load_board("zcu104"))).report()
    assert report["cycles_per_frame"] == cycles * stem.pixels
    assert report["resources"]["dsp"] < 1.4 * graph.macs / report["cycles_per_frame"]


@pytest.mark.parametrize(
    ("graph", "fps"), [(growing_graph(0), None), (windowed_graph(0, grey=False), 250_000)]
)
def test_a_saved_design_runs_in_finn_and_loads_again(tmp_path, graph, fps):
    path = tmp_path / "dataflow.onnx"
    image = picture(np.random.default_rng(0), graph.input.shape)
    network = design.plan(graph, spec_of(graph), replace(Z2, fps=fps)).network
    finn_ops.save(network, path)
    pixels = image.reshape(1, *network.streams["pixel"].shape).astype(float)
    executed = execute_onnx(ModelWrapper(str(path)), {"pixel": pixels})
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
