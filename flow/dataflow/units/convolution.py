"""A convolution is a window, and then XNOR lanes, DSP slices or a depthwise unit."""

import math
from dataclasses import replace

import numpy as np

from irdc.flow.dataflow.units.mapper import Encoded, Mapper, map_operator
from irdc.flow.dataflow.units.matrix_dsp import DspMatrix
from irdc.flow.dataflow.units.matrix_xnor import XnorMatrix
from irdc.flow.dataflow.units.planes import BitPlanes
from irdc.flow.dataflow.units.taps import Depthwise, ShiftSum
from irdc.flow.dataflow.units.window import Window, slide
from irdc.flow.graph import rewrites
from irdc.flow.graph.ops.conv import Conv, sum_type
from irdc.flow.graph.planes import weight_planes
from irdc.flow.graph.window import NO_PADS
from irdc.flow.hardware.arithmetic import clog2, divisors
from irdc.model.integer.types import Integer

MAX_GROUPS = 8  # Each has a window and a matrix unit of its own. More are merged.


def _grouped(conv: Conv, mapper: Mapper) -> Encoded:
    groups = max(count for count in divisors(conv.groups) if count <= MAX_GROUPS)
    merged, first = rewrites.dense(conv, groups), len(mapper.units)
    result = mapper.map(rewrites.split_groups(merged) if groups > 1 else [merged])
    mapper.units[first:] = (
        replace(unit, macs=unit.macs * groups // conv.groups) for unit in mapper.units[first:]
    )
    return result


def _depthwise(conv: Conv, mapper: Mapper, x: Encoded) -> Encoded:
    weights = conv.matrix.astype(np.int16)
    total = sum_type(x.type.low, x.type.high, weights)
    fields = {"taps": conv.window.taps, "weights": weights.T, "sum_type": total}
    sums = mapper.add(Depthwise, x, macs=conv.macs, **fields)
    return sums._replace(gain=x.gain, bias=x.bias * weights.sum(1))


def _on_lanes(conv: Conv, mapper: Mapper, x: Encoded, tap: int) -> Encoded:
    """One XNOR product for each pair of an activation plane and a weight plane.

    A plane of bits b times a plane of ±1 is the popcount, less the number of weights that are −1.
    """
    planes, kind = weight_planes(conv.matrix), x.type
    count, _, fan_in = planes.bits.shape
    bits = x if kind.bits == 1 and not kind.signed else mapper.add(BitPlanes, x)
    sums = mapper.add(
        XnorMatrix,
        bits,
        weights=planes.bits.reshape(-1, fan_in).T,
        sum_type=Integer.holding(0, fan_in),
        tap=tap if bits is x else 0,
        macs=conv.macs,
    )
    if kind.bits * count > 1:
        shifts = tuple(
            plane + clog2(worth) for plane in range(kind.bits) for worth in planes.worths
        )
        sums = mapper.add(ShiftSum, sums, taps=len(shifts), span=kind.bits, shifts=shifts)
    negatives = np.array(planes.worths) @ (fan_in - planes.bits.sum(2, dtype=np.int64))
    least = (x.gain * kind.low + x.bias) * conv.matrix.sum(1, dtype=np.int64)
    bias = planes.divisor * least - x.gain * (2**kind.bits - 1) * negatives
    return sums._replace(gain=x.gain, bias=bias, shift=clog2(planes.divisor))


def _on_dsps(conv: Conv, mapper: Mapper, x: Encoded, tap: int) -> Encoded:
    weights = conv.matrix.T
    bits = Integer.holding(min(int(weights.min()), 0) - 1, weights.max()).bits
    fields = {"weights": weights, "weight_bits": bits, "sum_type": conv.out_type}
    return mapper.add(DspMatrix, x, tap=tap, macs=conv.macs, **fields)


@map_operator.register
def _(conv: Conv, mapper: Mapper) -> Encoded:
    if conv.groups > 1 and not conv.depthwise:
        return _grouped(conv, mapper)
    signs = conv.input.bipolar and (conv.pad_value != 0 or conv.pads == NO_PADS)
    frame = mapper.uniform(conv.input) if signs else mapper.decoded(conv.input)
    if conv.window.kernel == frame.shape[:2] and conv.output.pixels == 1 and conv.pads == NO_PADS:
        x = frame._replace(shape=(1, 1, math.prod(frame.shape)))  # The frame is its one window.
    else:
        x = slide(mapper, frame, conv.window, int(conv.pad_value > 0) if signs else conv.pad_value)
    if conv.groups > 1:
        return _depthwise(conv, mapper, x)
    windowed = x.stream != frame.stream and isinstance(mapper.units[-1], Window)
    tap = conv.input.channels if windowed else 0
    on_lanes = signs or conv.origin in mapper.on_lanes
    return (_on_lanes if on_lanes else _on_dsps)(conv, mapper, x, tap)
