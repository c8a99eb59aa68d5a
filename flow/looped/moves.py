"""Operators that only move values. Most are addressing, and cost nothing."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from irdc.flow.graph.operator import Operator
from irdc.flow.graph.ops.blocks import DepthToSpace, SpaceToDepth
from irdc.flow.graph.ops.concat import Concat
from irdc.flow.graph.ops.gather import Gather
from irdc.flow.graph.ops.pool import Pool
from irdc.flow.graph.ops.upsample import Upsample
from irdc.flow.graph.window import Pair
from irdc.flow.looped import maps
from irdc.flow.looped.builder import Builder
from irdc.flow.looped.layer import refuse
from irdc.flow.looped.maps import Map


def _interleaved(builder: Builder, parts: Sequence[Map], block: Pair, size: Pair) -> Map:
    """A map in whose blocks of pixels each of `parts` has a place."""
    lanes = maps.lanes_of(parts[0])
    target = builder.new(size, lanes, maps.common_coding(sum(parts, ())))
    for corner, part in zip(product(*map(range, block)), parts, strict=True):
        builder.copy(part, target.sampled(corner, block, part[0].shape[1:3]))
    return maps.with_gaps(target, lanes)


def move(builder: Builder, operator: Operator, inputs: Sequence[Map]) -> Map:
    source, size = inputs[0], operator.out_shape[:2]
    match operator:
        case Concat():
            return sum(inputs, ())
        case Gather(indices=indices):
            return builder.gathered(source, indices)
        case Pool(window=window):
            return tuple(view.sampled((0, 0), window.stride, size) for view in source)
        case SpaceToDepth(block=block):
            corners = product(*map(range, block))
            return tuple(view.sampled(corner, block, size) for corner in corners for view in source)
        case Upsample(factor=factor):
            return _interleaved(builder, [source] * (factor[0] * factor[1]), factor, size)
        case DepthToSpace(block=block):
            lanes = np.arange(operator.output.channels)
            groups = np.arange(operator.input.channels).reshape(-1, len(lanes))
            parts = [builder.in_lanes(builder.gathered(source, group), lanes) for group in groups]
            return _interleaved(builder, parts, block, size)
    raise refuse(operator, f"the looped engine has no {type(operator).__name__}")
