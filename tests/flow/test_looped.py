"""The looped compiler's own promises. sim/networks runs its programs."""

import re
from dataclasses import replace

import numpy as np
import pytest

from irdc.flow.boards import load_board
from irdc.flow.graph import Graph, Tensor, ops
from irdc.flow.graph.ops.pool import ABS_MAX
from irdc.flow.hardware.rtl import LIBRARY
from irdc.flow.looped import isa, maps
from irdc.flow.looped.design import plan
from irdc.flow.target import DoesNotFit, Target
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import Head, Spec
from irdc.model.integer.types import PIXEL
from irdc.sim.networks.maker import Maker, random_graph


def planned(graph, board="pynq-z2", **target):
    spec = Spec(*graph.input.shape[:2], (), tuple(Head(1, *x.shape) for x in graph.outputs))
    return plan(
        graph, spec, Target(load_board(board) if isinstance(board, str) else board, **target)
    )


def residual_network(size=32):
    make = Maker(0, (size, size, 3))
    x = make.stem(128, 8, True)
    for _ in range(2):
        x = make.add(make.requant(make.conv(make.sign(x), 128), 8, True), x, plain=True)
    return make.graph(make.conv(make.sign(x), 16, 1))


@pytest.mark.parametrize(
    ("enum", "name"),
    [(isa.Unit, "unit"), (isa.Target, "target"), (isa.Kind, "kind"), (isa.Region, "buffer")],
)
def test_the_compiler_numbers_things_as_the_rtl_does(enum, name):
    text = "".join(path.read_text() for path in LIBRARY.rglob("*_pkg.sv"))
    (listed,) = re.findall(rf"\{{([\w, ]+)\}} {name}_e;", text)
    assert [member.name for member in enum] == listed.split(", ")[: len(enum)]


def test_a_value_that_does_not_fit_its_field_is_never_cut_short():
    assert isa.pack("limit_t", {"high": -1, "shift": 31}) == 31 << 35 | 2**17 - 1
    with pytest.raises(OverflowError, match="shift"):
        isa.pack("limit_t", {"shift": 32})


def test_a_residual_block_is_one_pass_on_the_lanes():
    _, first, *_ = planned(residual_network()).report()["layers"]
    assert first["operators"] == ["Conv", "Requant", "Add", "Threshold"]
    assert (first["unit"], first["weight_bits"], first["activation_bits"]) == ("xnor", 1, 1)
    assert first["write_bytes"] == 32 * 32 * 128 * 9 // 8


@pytest.mark.parametrize("seed", range(4))
def test_the_layers_add_up_to_the_frame(seed):
    report = planned(random_graph(seed)).report()
    assert sum(layer["cycles"] for layer in report["layers"]) == report["cycles_per_frame"]


def test_a_kv260_is_twice_as_fast_and_the_design_is_the_same_for_every_network():
    small, large = (planned(residual_network(), board).report() for board in ("pynq-z2", "kv260"))
    assert 2 * large["cycles_per_frame"] <= small["cycles_per_frame"]
    assert small["fits"] and large["fits"] and large["resources"]["uram"]
    assert planned(random_graph(0)).report()["hardware"] == small["hardware"]


def test_buffers_share_bytes_only_if_their_lives_do_not_meet():
    rng = np.random.default_rng(0)
    lives = {
        maps.Buffer(isa.Region.SCRATCH, int(size), 1): range(start, start + 1 + length)
        for size, start, length in rng.integers(1, (5000, 40, 6), (60, 3))
    }
    size = maps.place(lives)
    owners = np.zeros((50, size), int)
    for buffer, life in lives.items():
        owners[life.start : life.stop, buffer.offset : buffer.offset + buffer.size] += 1
    assert owners.max() == 1 and size < sum(buffer.size for buffer in lives) / 3


@pytest.mark.parametrize("board", ["pynq-z2", "kv260"])
def test_a_wide_linear_layer_is_split_to_fit(board):
    make = Maker(0, (1, 2, 3))
    layers = planned(make.graph(make.conv(make.stem(9000, 12), 20, 1, 2)), board).report()["layers"]
    assert layers[1]["unit"] == "dsp"


def test_what_cannot_run_is_named():
    make = Maker(0, (8, 8, 3))
    with pytest.raises(DoesNotFit, match=r"cannot run \S+: its table has more than 1024 entries"):
        planned(make.graph(make.pool(make.stem(16, 12, True), ABS_MAX, 2, 2)))
    sums = make.new(ops.Conv, make.stem(130, 8), weights=np.full((1, 5, 5, 130), 127, np.int8))
    with pytest.raises(DoesNotFit, match=r"cannot run Conv\d+: its result depends on sums beyond"):
        planned(make.graph(make.halve(sums, 20)))


def test_a_network_beyond_the_dma_memory_is_refused():
    board = load_board("pynq-z2").model_copy(update={"dma_mib": 8})
    with pytest.raises(DoesNotFit, match="MiB of DMA memory, and pynq-z2 has 8"):
        planned(residual_network(), board)


@pytest.mark.parametrize(
    "changes", [{"rows": 9}, {"rows": "8"}, {"map_words": 1000}, {"engines": 0}, {"new": 1}]
)
def test_unknown_hardware_is_refused(changes):
    graph = random_graph(0)
    with pytest.raises(IrdcError, match="has no looped engine like"):
        planned(graph, hardware=planned(graph).report()["hardware"] | changes)


def test_a_layer_gives_up_pairs_if_their_constant_is_too_large():
    make = Maker(0, (5, 5, 3))
    x = make.stem(130, 7, signed=False)
    sums = make.new(ops.Conv, x, weights=np.full((1, 5, 5, 130), -128, np.int8))
    *_, last = planned(make.graph(make.halve(sums, 13))).passes
    assert (last.part.kind, last.part.pairs) == (isa.Kind.DENSE, False)


def test_a_gate_whose_tallies_could_overflow_is_refused():
    x = Tensor("input", (1100, 1920, 3), PIXEL)
    make = Maker(0, (2, 2, 3))
    halved = make.halve(make.input, 1)
    make.gate(halved)
    halving, gate = make.operators
    halving = replace(halving, inputs=(x,))
    gate = replace(gate, inputs=(halving.output,), mean_shift=21)
    with pytest.raises(DoesNotFit, match="adds up more than 2,105,376 pixels"):
        planned(Graph(x, (halving, gate), (gate.output,)))
