"""Which operators share a pass through the engine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from irdc.flow.graph import Graph
from irdc.flow.graph.operator import Operator
from irdc.flow.graph.ops.add import Add
from irdc.flow.graph.ops.conv import Conv
from irdc.flow.graph.ops.dynamic_scale import DynamicScale
from irdc.flow.graph.ops.lookup import Lookup
from irdc.flow.graph.ops.pool import MAX, SUM, Pool
from irdc.flow.graph.ops.requant import Requant, is_identity
from irdc.flow.graph.ops.threshold import Threshold
from irdc.flow.graph.tensor import Tensor
from irdc.flow.looped.post import SECOND_BIAS_BITS, THIRD_BIAS_BITS, Held, Scale
from irdc.flow.looped.rewrites import POOLED_BITS, STORED_BITS

MAX_FUSED_TAPS = 16
GATE_SHIFT = 7  # Of the requantiser that follows a gate, where the engine does both at once.


@dataclass
class Chain:
    """Operators in the order of the engine's stages. Each is the only reader of the one before,
    but for `third`, whose input may be stored as well.
    """

    source: Tensor
    front: Operator | None = None  # Makes the sums, or moves values and stands alone.
    first: Operator | None = None
    lookup: Operator | None = None
    second: Operator | None = None
    side: Tensor | None = None  # The other input, if `second` is a sum.
    pool: Operator | None = None
    third: Operator | None = None
    main: list[Operator] = field(default_factory=list)  # All of those but `third`.

    @property
    def result(self) -> Tensor:
        return self.main[-1].output

    @property
    def only_pools(self) -> bool:
        return self.main == [self.pool]

    @property
    def operators(self) -> tuple[Operator, ...]:
        return (*self.main, self.third) if self.third else tuple(self.main)


def is_movement(operator: Operator) -> bool:
    """Whether it computes nothing. A max pool of one pixel only crops or samples."""
    if isinstance(operator, Pool):
        window = operator.window
        return operator.rule == MAX and window.taps == 1 and max(window.pads) <= 0
    return not isinstance(operator, Conv | DynamicScale | Requant | Threshold | Lookup | Add)


def _makes_sums(operator: Operator) -> bool:
    return isinstance(operator, Conv | DynamicScale) or getattr(operator, "rule", "") == SUM


def _fits(operator: Operator, bias_bits: int) -> bool:
    """Whether it can be a later requantiser, however the register before it holds its values."""
    scale = Scale.of(operator)
    if scale is None:
        return False
    held = Held(0, 1, 1 + operator.input.bipolar, operator.input.low)
    return all(form.coarse(bias_bits) for form in (scale, scale.after(held)))


def _narrows_gate(operator: Operator) -> bool:
    """Whether it rounds a gate's products to bytes as the engine does."""
    scale = Scale.of(operator)
    if scale is None or scale.signs or np.ptp(scale.gain) or np.ptp(scale.bias):
        return False
    products = np.arange(operator.input.low, operator.input.high + 1)
    usual = Scale.narrowing(GATE_SHIFT)(products).clip(scale.low, scale.high)
    return bool((scale.picked(slice(1))(products) == usual).all())


class _Builder:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.taken: set[str] = set()

    def chain(self, head: Operator) -> Chain:
        chain = Chain(head.input)
        if is_movement(head):
            chain.front, chain.main = head, [head]
            return chain

        def take(fits: Callable[[Operator], object]) -> Operator | None:
            """The next operator, which joins the chain if it fits this stage."""
            operator = self.graph.only_reader(chain.result) if chain.main else head
            if operator is None or operator.name in self.taken or not fits(operator):
                return None
            if isinstance(operator, Add):
                chain.side = self._other(chain, operator)
            chain.main.append(operator)
            return operator

        chain.front = take(_makes_sums)
        if isinstance(head, DynamicScale):
            chain.first = take(_narrows_gate)
            chain.second = chain.first and take(partial(self._follows_gate, chain))
        else:
            chain.first = take(Scale.of)
            chain.lookup = take(lambda op: isinstance(op, Lookup))
            chain.second = take(lambda op: self._joins(chain, op) or _fits(op, SECOND_BIAS_BITS))
            chain.pool = take(partial(self._pools, chain))
        chain.third = next(self._thirds(chain.result), None)
        self.taken.update(operator.name for operator in chain.operators)
        return chain

    @staticmethod
    def _other(chain: Chain, operator: Operator) -> Tensor | None:
        if not isinstance(operator, Add):
            return None
        own = chain.result if chain.main else chain.source
        return operator.inputs[operator.inputs[0].name == own.name]

    def _joins(self, chain: Chain, operator: Operator) -> bool:
        """The narrower input of a sum is the one to store."""
        other = self._other(chain, operator)
        return other is not None and (not chain.main or other.type.bits <= chain.result.type.bits)

    def _follows_gate(self, chain: Chain, operator: Operator) -> bool:
        """After a gate there is no bias left, so the engine can only clip, or add codes."""
        if isinstance(operator, Requant):
            return is_identity(operator.gain, operator.bias, operator.shift)
        other, narrowed = self._other(chain, operator), chain.main[-1]
        return (
            isinstance(operator, Add)
            and isinstance(narrowed, Requant)
            and other is not None
            and operator.plain
            and max(other.type.bits, operator.out_type.bits) <= POOLED_BITS
            and (narrowed.low, narrowed.high) == (-128, 127)
        )

    @staticmethod
    def _pools(chain: Chain, pool: Operator) -> bool:
        """A pool joins what comes before it only if no value is then computed twice."""
        if not (isinstance(pool, Pool) and chain.main):
            return isinstance(pool, Pool)
        kernel, stride, dilation, pads = pool.window
        return (
            pool.rule == MAX
            and pool.input.type.bits <= POOLED_BITS
            and (kernel, dilation, pads[:2]) == (stride, (1, 1), (0, 0))
            and 1 < pool.window.taps <= MAX_FUSED_TAPS
            and max(pads[2] - kernel[0], pads[3] - kernel[1]) < 0
            and not isinstance(chain.front, Pool)
        )

    def _thirds(self, result: Tensor) -> Iterator[Operator]:
        """A result's high byte is the third requantiser's, unless the result needs it."""
        if result.type.bits > POOLED_BITS and not self.graph.only_reader(result):
            return
        if result.type.bits <= STORED_BITS:
            for reader in self.graph.readers[result.name]:
                if _fits(reader, THIRD_BIAS_BITS) and reader.out_type.bits <= POOLED_BITS:
                    yield reader


def chains(graph: Graph) -> list[Chain]:
    """Every operator in a chain, in an order in which the chains can run."""
    builder = _Builder(graph)
    found = [builder.chain(op) for op in graph.operators if op.name not in builder.taken]
    position = {operator.name: index for index, operator in enumerate(graph.operators)}
    return sorted(found, key=lambda chain: position[chain.result.name])
