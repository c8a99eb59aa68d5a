"""Random graphs of every operator keep their integers and their rate as dataflow designs."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from irdc.flow.boards import load_board
from irdc.flow.bundle import steps
from irdc.flow.dataflow import mapping
from irdc.flow.target import DATAFLOW, Target
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.decode import KEEP_ALL
from irdc.sim.board import SimulatedBoard
from irdc.sim.networks.graphs import RandomGraph


def written(made, target, folder):
    build = steps.Build(folder)
    build.graph, build.spec, build.target, build.folder = made.graph, made.spec, target, folder
    for step in steps.choose_schedule, steps.write_hardware, steps.write_manifest:
        step(build)
    return build.report


@pytest.mark.parametrize("seed", range(4))
def test_random_graph(seed, tmp_path, monkeypatch):
    made = RandomGraph(seed)
    if seed % 2:
        every = [operator.origin for operator in made.graph.operators]
        network = mapping.map_to_units(made.graph, every)
        monkeypatch.setattr(mapping, "map_to_units", lambda *_: network)
    target = Target(load_board("zcu104"), schedule=DATAFLOW)
    report = written(made, replace(target, fps=2000) if seed % 4 > 1 else target, tmp_path)

    pictures = np.random.default_rng(seed).integers(0, 256, (10, *made.graph.input.shape), np.uint8)
    board = SimulatedBoard(tmp_path, optimise=False, seed=seed)
    with closing(Accelerator(Bundle.open(tmp_path), board, self_test=False)) as accelerator:
        for stall, count in ((80, 2), (0, 10)):
            board.set_memory(stall=stall)
            results = list(accelerator.stream(pictures[:count], KEEP_ALL))
            for result, picture in zip(results, pictures, strict=False):
                assert all(
                    map(np.array_equal, result.dense(made.spec), made.graph.evaluate(picture))
                )
    period = (results[-1].done_cycle - results[5].done_cycle) / 4
    assert period == pytest.approx(report["cycles_per_frame"], rel=0.01)
    assert results[0].latency_cycles == pytest.approx(report["latency_cycles"], rel=0.1)
