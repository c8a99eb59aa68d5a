"""Changes to the integer graph that leave only what the engine's passes can do."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from irdc.flow.graph import Graph
from irdc.flow.graph.operator import Operator
from irdc.flow.graph.ops.add import Add
from irdc.flow.graph.ops.blocks import DepthToSpace
from irdc.flow.graph.ops.concat import Concat
from irdc.flow.graph.ops.conv import Conv
from irdc.flow.graph.ops.lookup import Lookup
from irdc.flow.graph.ops.pool import ABS_MAX, MAX, Pool
from irdc.flow.graph.ops.requant import Requant
from irdc.flow.graph.ops.threshold import Threshold
from irdc.flow.graph.ops.upsample import Upsample
from irdc.flow.graph.tensor import Tensor
from irdc.flow.graph.window import Window
from irdc.flow.looped.isa import LANES

STORED_BITS, POOLED_BITS = 16, 8
MAX_POOL_TAPS = 9  # A larger window is quicker as a row and then a column.


def _centred(pool: Operator) -> int:
    """The side of a square max pool that keeps a map's size, or 0."""
    if not isinstance(pool, Pool) or pool.rule != MAX:
        return 0
    side = pool.window.kernel[0]
    return side * (side % 2) * (pool.window == _square(side))


def _square(side: int) -> Window:
    return Window((side, side), pads=(side // 2, side // 2, side // 2, side // 2))


def _cascade(graph: Graph, pool: Operator) -> Sequence[Operator] | None:
    """Of several such pools of one map, as in SPP, each can start from a smaller one."""
    readers = graph.readers[pool.input.name]
    earlier = [op for op in readers[: readers.index(pool)] if 1 < _centred(op) < _centred(pool)]
    if not (earlier and isinstance(pool, Pool)):
        return None
    smaller = max(earlier, key=_centred)
    rest = _square(_centred(pool) - _centred(smaller) + 1)
    return [replace(pool, inputs=(smaller.output,), window=rest)]


def _by_pairs(pool: Pool) -> list[Operator]:
    """A row or column of wide values, of which a pass can take the greater of only two."""
    (down, across), stride, dilation, pads = pool.window
    two = Window((min(down, 2), min(across, 2)), dilation=dilation, pads=pads)
    pairs = replace(pool, name=f"{pool.name}/{pool.window.taps}", window=two)
    rest = Window((max(down - 1, 1), max(across - 1, 1)), stride, dilation)
    return [pairs, replace(pool, inputs=(pairs.output,), window=rest)]


def _simplify_pool(pool: Operator) -> Sequence[Operator] | None:
    if not isinstance(pool, Pool):
        return None
    if pool.rule == ABS_MAX and (pool.input.low >= 0 or pool.input.bipolar):
        return [replace(pool, rule=MAX)]
    if pool.rule == ABS_MAX:  # The greatest of the ranks 0, −1, 1, −2, ...
        values = np.arange(pool.input.low, pool.input.high + 1)
        ranks = 2 * abs(values) - (values < 0)
        ranked = Lookup(name=f"{pool.name}/ranks", inputs=pool.inputs, table=ranks)
        greatest = replace(pool, name=f"{pool.name}/rank", inputs=(ranked.output,), rule=MAX)
        table = values[np.argsort(ranks)]
        return [ranked, greatest, Lookup(name=pool.name, inputs=(greatest.output,), table=table)]
    kernel, stride, dilation, (top, left, bottom, right) = pool.window
    wide = pool.input.type.bits > POOLED_BITS
    if pool.rule != MAX or pool.window.taps <= (2 if wide else MAX_POOL_TAPS):
        return None
    if 1 in kernel:
        return _by_pairs(pool) if wide else None
    across = Window((1, kernel[1]), (1, stride[1]), (1, dilation[1]), (0, left, 0, right))
    down = Window((kernel[0], 1), (stride[0], 1), (dilation[0], 1), (top, 0, bottom, 0))
    rows = replace(pool, name=f"{pool.name}/rows", window=across)
    return [rows, replace(pool, inputs=(rows.output,), window=down)]


def _applied(
    operator: Requant | Threshold, tensor: Tensor, channels: np.ndarray, part: int = 0
) -> Operator:
    """The operator's function of some of its channels, on an earlier tensor."""
    changes = {
        field: np.broadcast_to(getattr(operator, field), operator.input.channels)[channels]
        for field in (("gain", "bias") if isinstance(operator, Requant) else ("thresholds",))
    }
    name = f"{operator.name}/before/{tensor.name}/{part}"
    return replace(operator, name=name, inputs=(tensor,), **changes)  # type: ignore[arg-type]


def _saves_a_pass(graph: Graph, operator: Operator, mover: Operator | None) -> bool:
    """Signs of a concatenation can be made along with its parts."""
    if not (isinstance(operator, Threshold) and isinstance(mover, Concat)):
        return False
    return all(x.channels % (LANES // 2) == 0 and x.name in graph.writers for x in mover.inputs)


def _has_room(graph: Graph, tensor: Tensor) -> bool:
    """Whether the pass that makes a map can make its signs as well."""
    computed = isinstance(graph.writers.get(tensor.name), Requant | Add | Lookup)
    rivals = any(isinstance(op, Requant | Threshold) for op in graph.readers[tensor.name])
    return bool(graph.only_reader(tensor)) or (computed and not rivals)


def _hoist(graph: Graph, operator: Operator) -> Sequence[Operator] | None:
    """Narrow values before they are moved or pooled, where they would be too wide after."""
    if not isinstance(operator, Requant | Threshold):
        return None
    mover, bits = graph.writers.get(operator.input.name), operator.input.type.bits
    channels = np.arange(operator.input.channels)
    if isinstance(mover, Pool) and mover.rule == MAX:
        rises = mover.window.taps == 1 or isinstance(operator, Threshold) or min(operator.gain) >= 0
        # Signs are also quicker to store and pool than what they come from.
        signs = isinstance(operator, Threshold) and graph.only_reader(mover.output) and bits > 1
        if not (rises and (bits > POOLED_BITS or (signs and _has_room(graph, mover.input)))):
            return None
        early = [_applied(operator, mover.input, channels)]
    elif bits <= STORED_BITS and not _saves_a_pass(graph, operator, mover):
        return None
    elif isinstance(mover, DepthToSpace | Upsample):
        early = [_applied(operator, mover.input, np.resize(channels, mover.input.channels))]
    elif isinstance(mover, Concat):
        parts = np.split(channels, np.cumsum([tensor.channels for tensor in mover.inputs])[:-1])
        early = [_applied(operator, x, parts[n], n) for n, x in enumerate(mover.inputs)]
    elif isinstance(mover, Conv | Pool) and not graph.only_reader(mover.output):
        own = replace(mover, name=f"{operator.name}/sums")  # They are too wide to store and share.
        return [own, replace(operator, inputs=(own.output,))]
    else:
        return None
    return [*early, replace(mover, name=operator.name, inputs=tuple(op.output for op in early))]


def prepare(graph: Graph) -> Graph:
    graph = graph.rewritten(partial(_cascade, graph))
    while True:
        names = list(graph.writers)
        graph = graph.rewritten(partial(_hoist, graph))
        graph = graph.rewritten(_simplify_pool)
        if list(graph.writers) == names:
            return graph
