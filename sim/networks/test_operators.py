"""Random graphs of every operator keep their integers and their rate as dataflow designs."""

from contextlib import closing

import numpy as np
import pytest

from irdc.flow.boards import load_board
from irdc.flow.bundle import steps
from irdc.flow.dataflow import mapping
from irdc.flow.dataflow.units.matrix_dsp import DspMatrix
from irdc.flow.dataflow.units.matrix_xnor import XnorMatrix
from irdc.flow.dataflow.units.taps import Depthwise, ShiftSum, TapMax
from irdc.flow.target import DATAFLOW, Target
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.decode import KEEP_ALL
from irdc.sim.board import SimulatedBoard
from irdc.sim.networks.dataflow import growing_graph, spec_of, windowed_graph
from irdc.sim.networks.maker import picture, random_graph


def written(graph, fps, folder):
    build, target = steps.Build(folder), Target(load_board("zcu104"), fps=fps, schedule=DATAFLOW)
    build.graph, build.spec, build.target, build.folder = graph, spec_of(graph), target, folder
    for step in steps.choose_schedule, steps.write_hardware, steps.write_manifest:
        step(build)
    return build.report


@pytest.mark.parametrize(
    ("make", "seed", "planes", "fps"),
    [
        (growing_graph, 0, True, None),
        (random_graph, 1, False, None),
        (random_graph, 11, True, 2000),
    ],
)
def test_random_graph(make, seed, planes, fps, tmp_path, monkeypatch):
    graph = make(seed)
    if planes:
        every = [operator.origin for operator in graph.operators]
        network = mapping.map_to_units(graph, every)
        monkeypatch.setattr(mapping, "map_to_units", lambda *_: network)
    check(graph, written(graph, fps, tmp_path), tmp_path, seed)


@pytest.mark.parametrize(
    ("seed", "feed", "fps", "pixels"),
    [(0, "rgb", 378_000, 2), (1, "grey", 757_000, 4), (2, "scaler", None, 1)],
)
def test_several_pixels_and_taps_a_cycle(seed, feed, fps, pixels, tmp_path):
    graph = windowed_graph(seed, grey=feed == "grey")
    report = written(graph, fps, tmp_path)
    assert (report["feed"], report["cycles_per_frame"]) == (feed, graph.input.pixels // pixels)
    layers = report["layers"]
    wide = {each["outputs"][0] for each in layers if each["parameters"].get("TAPS_X", 1) > 1}
    readers = {each["module"] for each in layers if each["inputs"][0] in wide}
    assert readers >= {kind.module for kind in (XnorMatrix, DspMatrix, Depthwise, TapMax, ShiftSum)}
    check(graph, report, tmp_path, seed)


def check(graph, report, folder, seed):
    rng = np.random.default_rng(seed)
    pictures = [picture(rng, graph.input.shape) for _ in range(10)]
    board = SimulatedBoard(folder, optimise=False, seed=seed)
    with closing(Accelerator(Bundle.open(folder), board, self_test=False)) as accelerator:
        for stall, count in ((80, 2), (0, 10)):
            board.set_memory(stall=stall)
            results = list(accelerator.stream(pictures[:count], KEEP_ALL))
            for result, image in zip(results, pictures, strict=False):
                assert all(map(np.array_equal, result.dense(spec_of(graph)), graph.evaluate(image)))
    period = (results[-1].done_cycle - results[5].done_cycle) / 4
    assert period == pytest.approx(report["cycles_per_frame"], rel=0.01)
    assert results[0].latency_cycles == pytest.approx(report["latency_cycles"], rel=0.1)
