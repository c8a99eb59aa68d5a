"""Integer graphs on the looped engine, through the real driver, against their own arithmetic.

One small engine runs them all. Its buffers are so small that even these graphs must be tiled.
"""

import json
from contextlib import closing

import numpy as np
import pytest

from irdc.flow.boards import load_board
from irdc.flow.graph import Graph, ops
from irdc.flow.graph.ops.pool import ABS_MAX, MAX, SUM
from irdc.flow.looped import interleaving
from irdc.flow.looped.design import plan
from irdc.flow.looped.tiling import Stretch
from irdc.flow.target import Target
from irdc.hw.driver import bundle
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.decode import KEEP_ALL
from irdc.hw.driver.regions import POOLED, crop_regions
from irdc.hw.driver.spec import FASTER_RCNN, Head, Spec
from irdc.model.integer.types import Integer
from irdc.sim.board import SimulatedBoard
from irdc.sim.networks.maker import Maker, picture, random_graph

SMALL = {"rows": 2, "map_words": 128, "weight_words": 64, "ultra": False, "engines": 1}
TARGET = Target(load_board("pynq-z2"), hardware=SMALL)
RANDOM_START = "+verilator+rand+reset+2", "+verilator+seed+1"  # in every register and RAM
STALLING = {"latency": 70, "stall": 50}


def spec_of(graph):
    return Spec(*graph.input.shape[:2], (), tuple(Head(1, *x.shape) for x in graph.outputs))


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    """Compile a graph, and run pictures through it on the one board that all tests share."""
    boards = []

    def run(graph, pictures, memory=None, spec=None, roi_head=None):
        folder, spec = tmp_path_factory.mktemp("looped"), spec or spec_of(graph)
        design = plan(graph, spec, TARGET, roi_head)
        cycles = design.report()["cycles_per_frame"]
        manifest = {"format": bundle.FORMAT, "board": "pynq-z2", "clock_mhz": 100}
        manifest |= {"cycles_per_frame": cycles, "spec": json.loads(spec.to_json())}
        (folder / "bundle.json").write_text(json.dumps(manifest | design.write(folder)))
        if not boards:
            boards.append(SimulatedBoard(folder, plusargs=RANDOM_START))
            boards[0].close = lambda: None
        boards[0].set_memory(**memory or {})
        timeout = (10 * cycles + 50_000) / 1e8
        opened = Accelerator(
            bundle.Bundle.open(folder), boards[0], timeout=timeout, self_test=False
        )
        with closing(opened):
            return list(opened.stream(pictures, KEEP_ALL)), cycles

    yield run
    for board in boards:
        SimulatedBoard.close(board)


@pytest.fixture
def check(simulate):
    def differs(graph, pictures, memory):
        results, _ = simulate(graph, pictures, memory)
        return not all(
            np.array_equal(found, expected)
            for result, image in zip(results, pictures, strict=True)
            for found, expected in zip(
                result.dense(spec_of(graph)), graph.evaluate(image), strict=True
            )
        )

    def run(graph):
        """If an output is wrong, name the first operator that is wrong as an output of its own."""
        pictures = [picture(np.random.default_rng(1), graph.input.shape)]
        assert any(len(np.unique(output)) > 1 for output in graph.evaluate(pictures[0]))
        for memory in None, STALLING:
            if differs(graph, pictures, memory):
                for op in graph.operators:
                    part = Graph(graph.input, graph.operators, (op.output,)).rewritten(
                        lambda _: None
                    )
                    if op.output.high < 2**15 and differs(part, pictures, memory):
                        pytest.fail(f"{op.name} is wrong, from {op.inputs} with {memory=}")
                pytest.fail(f"only the whole graph is wrong, with {memory=}")

    return run


@pytest.mark.parametrize(
    ("activation_bits", "signed", "weight_bits", "odd"),
    [
        (1, True, 1, True),
        (1, True, 3, False),
        (1, True, 8, False),
        (2, False, 2, True),
        (2, True, 2, False),
        (3, True, 1, True),
        (4, False, 3, True),
        (4, True, 4, False),
        (5, False, 7, True),
        (7, True, 6, False),
        (8, False, 1, True),
        (8, True, 8, False),
    ],
)
def test_every_precision(check, activation_bits, signed, weight_bits, odd):
    make = Maker(weight_bits, (6, 7, 3))
    x = make.stem(130, activation_bits, signed)
    dense = make.conv(x, 24, 3, weight_bits, odd, pad_value=x.high)
    depthwise = make.conv(x, 130, 3, weight_bits, odd, groups=130, stride=(2, 2))
    check(make.graph(dense, depthwise))


def windows(make):
    x = make.stem(24, 2, stride=(1, 2))
    yield make.conv(x, 5, (5, 2), 2, stride=(3, 1))
    yield make.conv(x, 40, 3, 1, dilation=(2, 3), pad_value=3)
    yield make.conv(x, 6, 3, 8, groups=3, pads=(0, 2, -1, 0))
    yield make.conv(x, 48, 1, 4, groups=24)


def a_kernel_too_large_for_the_buffers(make):
    x = make.stem(130, 1)
    yield make.conv(x, 20, x.shape[:2], pads=(0, 0, 0, 0))
    yield make.conv(make.stem(40, 8), 3, 7, 8, stride=(4, 4))


def many_filters(make):
    yield make.conv(make.sign(make.conv(make.stem(16, 1, stride=(4, 4)), 600, 1)), 530, 1)


def pools(make):
    x = make.stem(24, 6, True)
    for rule in MAX, ABS_MAX, SUM:
        yield make.pool(x, rule, 2, 2, ceil=True)
        yield make.pool(x, rule, 5, 3, pad=2)
    yield make.pool(make.stem(5, 1), MAX, 3, 3, ceil=True)
    yield make.pool(make.requant(make.conv(x, 16), 4), MAX, 2, 2, ceil=True)


def strides_over_signs(make):
    signs = make.stem(128, 1)
    yield make.pool(signs, MAX, 2, 2, ceil=True)
    yield make.conv(signs, 128, 2, groups=128, stride=(2, 2))


def sums_of_whole_maps(make):
    yield make.total(make.stem(40, 8, True))
    yield make.requant(make.total(make.stem(24, 1)), 8)
    yield make.total(make.stem(5, 4, stride=(3, 3)))


def shortcuts(make):
    x = make.stem(24, 8, True)
    for plain in True, False:
        branch = make.requant(make.conv(make.sign(x), 24), 7, True)
        x = make.add(branch, x, plain=plain)
    yield make.conv(make.sign(x), 5)
    yield make.add(x, make.stem(24, 1), 12)
    yield make.add(make.conv(x, 24, 1, 2), x, 6, signed=False)


def maps_of_16_bits(make):
    wide = make.stem(24, 14, True)
    yield make.add(make.stem(24, 15, True), wide, 16, plain=True)
    yield make.conv(make.requant(wide, 3), 5)
    yield make.new(ops.Upsample, wide, factor=(2, 1))
    yield make.pool(make.stem(5, 16, True), MAX, 3, 2, pad=1)
    yield make.pool(make.new(ops.Concat, wide, make.stem(5, 1)), MAX, 2, 2, ceil=True)
    yield make.new(ops.Gather, wide, indices=np.array([23, 0, 0, 7]))


def tables_and_ties(make):
    yield make.lookup(make.stem(24, 10, True), 16)
    x = make.lookup(make.stem(5, 8), 8)
    yield make.halve(x, 2, even=True)
    yield make.conv(make.lookup(make.halve(x, 1, -8, 7), 3, signed=False), 16)


def movements(make):
    signs, nibbles, wide = make.stem(5, 1), make.stem(32, 4), make.stem(24, 8, True)
    mixed = make.new(ops.Concat, signs, nibbles, wide)
    yield make.conv(mixed, 16, 3, 2, pad_value=1)
    yield make.new(ops.Gather, mixed, indices=make.rng.permutation(mixed.channels))
    yield make.conv(make.new(ops.Gather, nibbles, indices=np.arange(16, 32)), 3, 1)
    yield make.conv(make.new(ops.Upsample, signs, factor=(2, 3)), 3)
    yield make.conv(make.new(ops.SpaceToDepth, make.input, block=(2, 1)), 16, 3, 8)
    yield make.new(ops.DepthToSpace, wide, block=(2, 2))


def gates(make):
    x = make.stem(40, 8, True)
    yield make.gate(x)
    yield make.sign(make.add(make.halve(make.gate(x), 7), make.stem(40, 6), plain=True))
    yield make.requant(make.gate(make.stem(130, 8, True, stride=(3, 3))), 5)


def convolutions_of_wide_maps(make):
    wide = make.stem(24, 11, True)
    yield make.conv(wide, 20, 3, 3, pad_value=-700)
    yield make.conv(wide, 24, 3, 4, groups=24, pad_value=300)
    yield make.conv(make.new(ops.Concat, make.stem(5, 2), wide), 5, 1, 2)


def a_thin_stem_and_spp(make):
    x = make.requant(make.conv(make.input, 12, 6, 8, stride=(2, 2), pads=(2, 2, 2, 2)), 8, True)
    yield make.new(ops.Concat, *(make.pool(x, MAX, side, 1, side // 2) for side in (3, 5, 9)))


def pairs_of_channels(make):
    """Odd and even numbers of channels and of taps, with the extreme weights."""
    yield make.conv(make.input, 20, 2, 8)
    yield make.conv(make.stem(3, 8, True), 5, 1, 8)
    x = make.stem(35, 8)
    weights = make.rng.choice(np.array([-128, 127, 0], np.int8), (16, 1, 3, 35))
    yield make.new(ops.Conv, x, weights=weights)


def a_gate_of_more_channels_than_tallies(make):
    yield make.gate(make.requant(make.conv(make.stem(16, 1, stride=(5, 5)), 530, 1), 8, True))


def signs_of_a_pool_whose_input_is_shared(make):
    x = make.stem(24, 8, True)
    yield make.conv(make.sign(make.pool(x, MAX, 2, 2)), 5, 1)
    yield make.conv(x, 5, 1, 2)


def sums_beyond_25_bits(make):
    """The first filters' sums are far too large for the post-processor, and saturate."""
    x = make.stem(130, 8)
    weights = make.rng.integers(-128, 128, (32, 5, 5, 130))
    weights[0], weights[1], weights[16], weights[17] = 127, -128, 127, -128
    sums = make.new(ops.Conv, x, weights=weights.astype(np.int8), stride=(4, 4))
    assert np.abs(make.values[sums.name]).max() > 2**25
    yield make.halve(sums, 13)


@pytest.mark.parametrize(
    "outputs",
    [
        convolutions_of_wide_maps,
        a_thin_stem_and_spp,
        pairs_of_channels,
        a_gate_of_more_channels_than_tallies,
        signs_of_a_pool_whose_input_is_shared,
        sums_beyond_25_bits,
        windows,
        a_kernel_too_large_for_the_buffers,
        many_filters,
        pools,
        strides_over_signs,
        sums_of_whole_maps,
        shortcuts,
        maps_of_16_bits,
        tables_and_ties,
        movements,
        gates,
    ],
)
def test_operators(check, outputs):
    make = Maker(0, (10, 13, 3))
    check(make.graph(*outputs(make)))


@pytest.mark.parametrize("seed", range(24))
def test_random_graph(check, seed):
    check(random_graph(seed))


@pytest.mark.parametrize("seed", range(100, 104))
def test_cycles_are_as_predicted(simulate, seed):
    graph = random_graph(seed)
    results, predicted = simulate(graph, [np.zeros(graph.input.shape, np.uint8)] * 3)
    assert predicted == pytest.approx(results[2].done_cycle - results[1].done_cycle, rel=0.05)


def test_layers_that_take_turns(check, monkeypatch):
    """So small an engine gains nothing by it, so the test decides for the compiler."""

    def stretches(tilings, hardware, bus):
        bands = interleaving._bands(tilings[:4], 1, hardware)
        jobs = list(interleaving._take_turns(bands))
        ahead = interleaving._ahead(bands, tilings[4:], hardware)
        assert len(bands) == 4 and ahead and bands[1].parts[0].by_rows
        assert len({job.runs[0][0].layer for job in jobs[: len(jobs) // 2]}) == 4
        return [Stretch(bands, jobs, ahead), Stretch.of(tilings[4:])]

    monkeypatch.setattr(interleaving, "stretches", stretches)
    monkeypatch.setattr(interleaving, "GUEST_BEATS", 1)
    make = Maker(0, (64, 10, 3))
    x = make.pool(make.requant(make.conv(make.input, 16, 5, 8), 8, True), MAX, 3, 2, pad=1)
    for _ in range(2):
        x = make.add(make.requant(make.conv(make.sign(x), 16), 7, True), x, plain=True)
    check(make.graph(make.conv(x, 24, 1, 8)))


def test_a_gate_whose_sums_pass_24_bits(simulate):
    make = Maker(0, (258, 256, 3))
    u = make.halve(make.input, 1)
    graph = make.graph(make.pool(make.gate(u), MAX, 1, 16))
    assert any(each.tiling.layer.coarse for each in plan(graph, spec_of(graph), TARGET).passes)

    image = picture(make.rng, graph.input.shape) >> np.arange(3, dtype=np.uint8)
    (result,), _ = simulate(graph, [image])
    np.testing.assert_array_equal(result.dense(spec_of(graph))[0], graph.evaluate(image)[0])


def test_the_largest_picture(simulate):
    """The window skips most rows, so that the engine takes less time than the scaler."""
    make = Maker(0, (1088, 1920, 3))
    x = make.conv(make.input, 16, (2, 3), 8, stride=(181, 1), pads=(0, 1, 0, 1))
    graph = make.graph(make.conv(make.requant(x, 2), 3, 3, 1, stride=(1, 3)))

    image = picture(make.rng, graph.input.shape)
    (result,), _ = simulate(graph, [image])
    np.testing.assert_array_equal(result.dense(spec_of(graph))[0], graph.evaluate(image)[0])


@pytest.mark.parametrize("signed", [False, True])
def test_a_roi_head(simulate, signed):
    make, head = Maker(0, (16, 20, 3)), Maker(1, (POOLED, POOLED, 24), Integer(7, signed))
    features = make.stem(24, 7, signed, stride=(2, 2))
    graph = make.graph(features, make.requant(make.conv(features, 5, 1, 8), 8, True))
    hidden = head.requant(head.conv(head.sign(head.input), 40, stride=(2, 2)), 8, True)
    pooled = head.requant(head.total(head.halve(head.gate(hidden), 7)), 8, True)
    roi_head = head.graph(head.requant(head.conv(pooled, 11, 1, 8), 10, True))
    heads = Head(2, *features.shape), Head(2, *features.shape[:2], 5, ((6, 9),))
    spec = Spec(16, 20, ("a", "b"), heads, FASTER_RCNN, proposals=5)

    pictures = [picture(np.random.default_rng(seed), (16, 20, 3)) for seed in range(2)]
    results, _ = simulate(graph, pictures, STALLING, spec, roi_head)
    for result, image in zip(results, pictures, strict=True):
        _, crops = crop_regions(spec, graph.evaluate(image))
        expected = [roi_head.evaluate(crop.transpose(1, 2, 0))[0].ravel() for crop in crops]
        assert len(expected) == 5
        np.testing.assert_array_equal(result.regions.values, expected)
