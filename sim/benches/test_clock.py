"""Every kind of unit, at its most awkward, is quick enough for 200 MHz under Yosys.

They are synthesised side by side in one run, since Yosys takes seconds to start.
"""

from dataclasses import replace

import numpy as np
import pytest

from irdc.flow.dataflow.units.add import Add, ScaledAdd
from irdc.flow.dataflow.units.buffer import Buffer
from irdc.flow.dataflow.units.concat import Concat
from irdc.flow.dataflow.units.dsf import Dsf
from irdc.flow.dataflow.units.fork import Fork
from irdc.flow.dataflow.units.gather import Gather
from irdc.flow.dataflow.units.lookup import Lookup
from irdc.flow.dataflow.units.matrix_dsp import DspMatrix
from irdc.flow.dataflow.units.matrix_xnor import XnorMatrix
from irdc.flow.dataflow.units.pad import Pad
from irdc.flow.dataflow.units.planes import BitPlanes
from irdc.flow.dataflow.units.pool import Pool
from irdc.flow.dataflow.units.requant import Requant
from irdc.flow.dataflow.units.taps import Depthwise, ShiftSum, TapMax
from irdc.flow.dataflow.units.threshold import Threshold
from irdc.flow.dataflow.units.tile import Tile
from irdc.flow.dataflow.units.upsample import Upsample
from irdc.flow.dataflow.units.width_converter import WidthConverter
from irdc.flow.dataflow.units.window import Window
from irdc.flow.graph import BIT
from irdc.flow.graph.ops.pool import ABS_MAX, SUM
from irdc.flow.hardware import delays, synthesis
from irdc.flow.hardware.memory import QUICK_LUT_WORDS
from irdc.flow.hardware.netlist import MOST_LOADS
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer
from irdc.sim.benches import side_by_side

BYTE, WORD = Integer(8, True), Integer(32, True)


def in_block_ram(unit):
    return replace(unit, block=tuple({memory.name for memory in unit.memories()}))


def sliding_units():
    """Windows, and the units that take their beats."""
    draw = np.random.default_rng(0).integers
    large, nine = {"shape": (600, 1000, 6)}, {"shape": (64, 64, 9 * 2), "taps": 9}
    same = {"kernel": (3, 3), "pads": (1, 1, 1, 1)}
    stem = {"kernel": (7, 7), "stride": (2, 2), "pads": (3, 3, 3, 3), "fill": 5}
    filters = {"weights": draw(-127, 128, (9, 64)), "sum_type": Integer(20, True), "taps": 9}
    wide = {"in_type": Integer(2, False), "lanes": 6, "held": 12100}
    return [
        in_block_ram(Window(**large, **same, in_type=BYTE, lanes=2, held=2010, fill=-100)),
        in_block_ram(Window(**large, **stem, **wide, abreast=2, beat_taps=7)),
        Window(shape=(30, 30, 8), **same, in_type=BIT, lanes=8, held=120, beat_taps=9),
        Pad(**large, in_type=BYTE, lanes=2, pads=(3, 5, 7, 9), fill=-100),
        in_block_ram(Pool(**large, in_type=BYTE, size=(3, 5), ceil=True, rule=ABS_MAX)),
        Pool(shape=(250, 250, 32), in_type=Integer(16, True), size=(250, 250), ceil=True, rule=SUM),
        TapMax(**nine, in_type=Integer(16, True), lanes=18, rule=ABS_MAX),
        TapMax(**nine, in_type=BYTE, lanes=6),
        ShiftSum(**nine, in_type=Integer(10, False), lanes=6, shifts=tuple(range(9))),
        in_block_ram(Depthwise(shape=(8, 8, 9 * 64), **filters, in_type=BYTE, lanes=2)),
        WidthConverter(**large, in_type=BYTE, lanes=6, to_lanes=1),
        WidthConverter(shape=(8, 8, 256), in_type=BIT, lanes=2, to_lanes=256),
    ]


def awkward_units():
    draw = np.random.default_rng(0).integers
    scales = {
        "bias": draw(-(2**40), 2**40, 8),
        "shift": 30,
        "even": True,
        "low": -999,
        "high": 30000,
    }
    gains = draw(-(2**17), 2**17, (2, 8))
    few, many = {"shape": (4, 4, 8)}, {"shape": (64, 64, 512)}
    binary = XnorMatrix(
        **many, in_type=BIT, weights=draw(0, 2, (512, 16)), sum_type=Integer(10, False), lanes=4
    )
    multi_bit = DspMatrix(
        **few, in_type=BYTE, weights=draw(-127, 128, (8, 64)), weight_bits=8, sum_type=WORD
    )
    gate = {
        **{"channel_kernel": (-101, 91, 37), "spatial_kernel": draw(-128, 128, 512)},
        **{"mean_shift": 8, "channel_shift": 7, "spatial_shift": 8, "gate_shift": 5},
    }
    return [
        replace(binary, simd=36, pe=4, reuse=2, parts=2).with_rings(2**22),
        in_block_ram(replace(binary, simd=36, pe=2, reuse=8, parts=4).with_rings(2**22)),
        replace(multi_bit, simd=2, pe=2).with_rings(2**12),
        in_block_ram(multi_bit),
        Requant(**few, in_type=WORD, gain=gains[0], **scales),
        in_block_ram(Requant(**few, in_type=Integer(25, True), gain=gains[0], **scales)),
        ScaledAdd(**few, in_type=BYTE, other_type=WORD, gain=gains, **scales),
        Add(
            **few, in_type=Integer(31, True), other_type=Integer(31, True), low=-(10**9), high=10**9
        ),
        in_block_ram(Threshold(**many, in_type=WORD, thresholds=draw(-(2**31), 2**31, 512))),
        in_block_ram(Lookup(**few, in_type=Integer(13, False), table=draw(0, 512, 2**13))),
        in_block_ram(Gather(**many, in_type=BYTE, indices=draw(0, 512, 300))),
        in_block_ram(Upsample(**many, in_type=Integer(2, False), factor=(2, 2))),
        in_block_ram(Tile(**many, in_type=BYTE, to_channels=1536)),
        in_block_ram(Buffer(**many, in_type=BYTE, depth=5000)),
        in_block_ram(Dsf(shape=(4, 4, 512), in_type=BYTE, sigmoid=draw(0, 256, 256), **gate)),
        Buffer(**many, in_type=Integer(3, False), depth=QUICK_LUT_WORDS),
        BitPlanes(**many, in_type=Integer(4, True), lanes=8),
        Concat(**many, in_type=BYTE, other_type=BYTE, other_channels=300),
        Fork(**few, in_type=BYTE, outputs=tuple("abcdef")),
        *sliding_units(),
    ]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("units")
    sources = [path.name for path in side_by_side.write(awkward_units(), folder)]
    return synthesis.synthesise(folder, sources, side_by_side.TOP, {})


def test_no_path_is_too_slow(result):
    late = delays.endpoints(synthesis.netlist(result), delays.LIMIT_NS)
    assert not {end.name: end.picoseconds for end in late}


def test_no_net_has_too_many_loads(result):
    """Here all the units share one reset, where a design gives each its own."""
    netlist = synthesis.netlist(result)
    inverted = {c.nets["O"] for c in netlist.cells if c.kind == "INV" and c.nets["I"] == "rst_ni"}
    busy = {net for net, loads in netlist.fanout().items() if loads > MOST_LOADS}
    assert busy <= {"rst_ni", *inverted}


def test_the_cost_model_agrees_with_yosys(result):
    predicted = sum((unit.resources() for unit in awkward_units()), Resources())
    found = synthesis.resources(result)
    assert (found.bram36, found.dsp) == (predicted.bram36, predicted.dsp)
    assert (found.lut, found.ff) == pytest.approx((predicted.lut, predicted.ff), rel=0.15)
