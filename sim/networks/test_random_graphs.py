"""FIFOs sized from the schedule neither slow nor deadlock graphs of any shape."""

import random
from contextlib import closing

import numpy as np
import pytest
import torch

from irdc.flow import bundle
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.decode import KEEP_ALL
from irdc.model.integer.arithmetic import quantiser
from irdc.model.integer.random_network import RandomLayers
from irdc.sim.board import SimulatedBoard


class Join(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.mean = quantiser(6, signed=False)

    def forward(self, a, b):
        return self.mean((a + b) * 0.5 + 0.25)


class RandomGraph(torch.nn.Module):
    """Each step reads any earlier tensors, so forks and joins nest and cross."""

    def __init__(self, seed, size):
        super().__init__()
        rng, make = random.Random(seed), RandomLayers(seed)
        widths = rng.sample([3, 4, 6, 8, 12], 2)
        self.pixels, self.steps = (
            quantiser(8, signed=False),
            torch.nn.ModuleList([make.stem(widths[0])]),
        )
        self.reads, shapes = [(0,)], [None, (widths[0], size[0] // 4, size[1] // 4)]
        for _ in range(9):
            first = rng.randrange(max(1, len(shapes) - 3), len(shapes))
            channels, rows, columns = shapes[first]
            partners = [
                k for k, shape in enumerate(shapes) if shape == shapes[first] and k != first
            ]
            reads, outputs = (first,), rng.choice([channels, *widths])
            if partners and rng.random() < 0.6:
                reads, outputs, step = (first, rng.choice(partners)), channels, Join()
            elif rng.random() < 0.25:
                step = make.pointwise(channels, outputs)
            else:
                stride = rng.choice([1, 1, 1, 2])
                rows, columns = -(-rows // stride), -(-columns // stride)
                step = make.block(channels, outputs, stride, rows * columns * (rng.random() < 0.2))
            self.steps.append(step)
            self.reads.append(reads)
            shapes.append((outputs, rows, columns))
        self.ends = sorted(set(range(len(shapes))).difference(*self.reads))
        self.heads = torch.nn.ModuleList(make.head(shapes[end][0], 5) for end in self.ends)

    def forward(self, image):
        values = [self.pixels(image)]
        for step, reads in zip(self.steps, self.reads, strict=True):
            values.append(step(*(values[k] for k in reads)))
        return tuple(head(values[end]) for head, end in zip(self.heads, self.ends, strict=True))


@pytest.mark.parametrize("seed", range(6))
def test_random_graph(saved, noise, check_timing, seed):
    rng = random.Random(seed)
    size = rng.randrange(20, 50), rng.randrange(20, 50)
    graph = RandomGraph(seed, size)
    fps = rng.choice([None, 1e8 / (rng.uniform(2, 6) * size[0] * size[1])])
    folder = bundle.cached_bundle(saved(graph, size, len(graph.ends)), fps=fps)
    pictures = noise(folder, 16)
    with torch.no_grad():
        expected = graph(torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).float())

    opened, board = Bundle.open(folder), SimulatedBoard(folder, optimise=False, seed=seed)
    with closing(Accelerator(opened, board, self_test=False)) as accelerator:
        for stall, count in ((0, 16), (60, 4), (93, 4)):
            board.set_memory(stall=stall)
            results = list(accelerator.stream(pictures[:count], KEEP_ALL))
            for index, result in enumerate(results):
                for found, wanted in zip(result.dense(opened.spec), expected, strict=True):
                    np.testing.assert_array_equal(found, wanted[index].permute(1, 2, 0))
            if not stall:
                check_timing(folder, results)
