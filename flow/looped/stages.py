"""The post-processor's settings for a chain of operators."""

from dataclasses import replace

import numpy as np

from irdc.flow.graph.operator import Operator
from irdc.flow.graph.ops.add import Add
from irdc.flow.graph.ops.dynamic_scale import DynamicScale
from irdc.flow.graph.ops.lookup import Lookup
from irdc.flow.looped import maps
from irdc.flow.looped.chains import GATE_SHIFT, Chain
from irdc.flow.looped.isa import TABLE_ENTRIES
from irdc.flow.looped.layer import refuse
from irdc.flow.looped.maps import Map
from irdc.flow.looped.post import (
    COARSE_STEP,
    GATE_GAIN_SHIFT,
    SECOND_BIAS_BITS,
    THIRD_BIAS_BITS,
    UNUSED,
    Held,
    Post,
    Scale,
    passing,
)
from irdc.flow.looped.rewrites import STORED_BITS

ENTRY = np.iinfo(np.int16)


def _coarse(scale: Scale, bias_bits: int, operator: Operator) -> Scale:
    if coarse := scale.coarse(bias_bits):
        return coarse
    raise refuse(operator, "its gains, bias or shift are too large for the engine")


def _gated(chain: Chain, gate: DynamicScale, side: Map) -> tuple[Post, Held]:
    """The second requantiser multiplies the table's entry by 2u, and drops eight bits."""
    argument = Scale.narrowing(gate.gate_shift)
    first = replace(
        argument,
        gain=0 * argument.gain,  # The channel factors are loaded over it.
        bias=argument.bias << GATE_GAIN_SHIFT,
        shift=argument.shift + GATE_GAIN_SHIFT,
    )
    table = gate.sigmoid[np.arange(first.low, first.high + 1)]
    if (narrow := Scale.of(chain.first)) is None:
        second = passing(Held(gate.output.low, gate.output.high))
        return Post(first, table << GATE_SHIFT, second, UNUSED), second.held
    low, high, zero = narrow.low, narrow.high, side[0].coding.zero if side else 0
    if isinstance(chain.second, Add):
        low, high = chain.second.low + zero, chain.second.high + zero
    elif clip := Scale.of(chain.second):
        low, high = np.clip((low, high), clip.low, clip.high).tolist()
    second = replace(
        Scale.narrowing(COARSE_STEP),
        low=low,
        high=high,
        side_gain=np.full(1, bool(chain.side) << COARSE_STEP),
    )
    return Post(first, table, second, UNUSED), Held(low, high, base=-zero)


def _sum(add: Add, own: int, side: Map) -> Scale:
    gain, side_gain = add.gain[own].astype(np.int64), add.gain[1 - own].astype(np.int64)
    bias = add.bias - side_gain * maps.per_channel(side, "zero")
    side_gain = side_gain * maps.per_channel(side, "step")
    return Scale(add.low, add.high, gain, bias, add.shift, add.even, side_gain)


def _plain(chain: Chain, source: Map, side: Map) -> tuple[Post, Held]:
    sums = chain.front.output if chain.front else None
    values = Held(sums.low, sums.high) if sums else Held(*maps.bounds(source))
    if first := Scale.of(chain.first):
        first = first.after(values)
    elif chain.source.bipolar and not sums:
        first = Scale(0, 1, signs=True)
    else:
        first = Scale(values.low, values.high)
    held, table = first.held, None
    if held.high - held.low >= 2**STORED_BITS:
        raise refuse(chain.main[0], f"it needs a quantiser of at most {STORED_BITS} bits after it")

    if isinstance(chain.lookup, Lookup):
        indices = held.step * np.arange(held.low, held.high + 1) + held.base
        table = chain.lookup.table[indices - chain.lookup.input.low].astype(np.int64)
        if len(table) > TABLE_ENTRIES:
            raise refuse(chain.lookup, f"its table has more than {TABLE_ENTRIES} entries")
        base = -ENTRY.min if table.max() > ENTRY.max else 0
        table = table - base
        held = Held(int(table.min()), int(table.max()), base=base)

    if chain.second is None:
        return Post(first, table, passing(held), UNUSED), held
    if isinstance(chain.second, Add):
        second = _sum(chain.second, int(chain.second.inputs[0] == chain.side), side)
    else:
        second = Scale.of(chain.second) or UNUSED
    second = _coarse(second.after(held), SECOND_BIAS_BITS, chain.second)
    if second.high - second.low >= 2**STORED_BITS:
        raise refuse(chain.second, f"its output has more than {STORED_BITS} bits")
    return Post(first, table, second, UNUSED), second.held


def post_of(chain: Chain, source: Map, side: Map) -> tuple[Post, Held]:
    """The settings, and what the second requantiser gives."""
    gate = chain.front
    post, held = (
        _gated(chain, gate, side) if isinstance(gate, DynamicScale) else _plain(chain, source, side)
    )
    if chain.third and (third := Scale.of(chain.third)):
        post = post._replace(third=_coarse(third.after(held), THIRD_BIAS_BITS, chain.third))
    return post, held
