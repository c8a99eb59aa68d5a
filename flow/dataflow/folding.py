"""Chooses each unit's folding and each memory's place, for a frame period and a budget."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from irdc.flow.dataflow import abreast, timing
from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units.base import Unit
from irdc.flow.dataflow.units.buffer import Buffer
from irdc.flow.dataflow.units.matrix import Matrix
from irdc.flow.dataflow.units.window import Window
from irdc.flow.hardware.memory import QUICK_LUT_WORDS, Memory
from irdc.flow.hardware.resources import Resources

PRICE_ROUNDS = 7
FF_SHARE = 1.0  # Flip-flops fill slices, as LUTs do.
# A block RAM never costs more than this. Otherwise a chip with few of them for its size would hold
# its weights in tens of thousands of LUTs, and leave the block RAM idle.
LUTS_PER_BLOCK = 240
LUT, BRAM = map(Resources._fields.index, ("lut", "bram36"))
SHORTCUT_BITS = 6  # What a value costs in the FIFO beside a matrix unit, for comparing foldings.


class Folded(NamedTuple):
    network: Pipeline
    used: Resources
    load: float  # The largest share of any resource's budget; above 1, it does not fit.


def _table(costs: Iterable[Resources]) -> np.ndarray:
    """np.array takes several times as long over named tuples."""
    return np.fromiter(chain.from_iterable(costs), float).reshape(-1, len(Resources._fields))


def _slowness(memory: Memory) -> float:
    """LUTs to charge a deep memory, so that it stays out of them while there is block RAM."""
    return LUTS_PER_BLOCK * memory.copies * (memory.depth > QUICK_LUT_WORDS)


class _Choices:
    """A unit's foldings for one period, with what each costs wherever its memories go."""

    def __init__(self, folds: Sequence[Unit]) -> None:
        self.folds = folds
        memories = [fold.memories() for fold in folds]
        # [folding, memory, in LUTs or in block RAM, resource]
        costs = (m.cost(block) for each in memories for m in each for block in (False, True))
        self.memory = _table(costs).reshape(len(folds), -1, 2, len(Resources._fields))
        slowness = [[_slowness(memory) for memory in each] for each in memories]
        self.memory[:, :, 0, LUT] += np.reshape(slowness, (len(folds), -1))
        self.names = [memory.name for memory in memories[0]]
        self.logic = _table(fold.logic() + self._side_effects(fold) for fold in folds)

    @staticmethod
    def _side_effects(fold: Unit) -> Resources:
        """A matrix unit that groups pixels lengthens the shortcut's FIFO, and widens the window."""
        if not isinstance(fold, Matrix):
            return Resources()
        waiting = 2 * (fold.reuse - 1) * fold.neurons * SHORTCUT_BITS
        return Resources(lut=fold.lanes * fold.in_type.bits / 4, bram36=waiting / 32768)

    def cheapest(self, prices: np.ndarray) -> Unit:
        memory = self.memory @ prices
        best = int((self.logic @ prices + memory.min(2).sum(1)).argmin())
        block = tuple(
            name for name, (lut, bram) in zip(self.names, memory[best], strict=True) if bram < lut
        )
        return replace(self.folds[best], block=block)


@lru_cache(maxsize=16384)
def _choices(unit: Unit, period: int) -> _Choices | None:
    """They are the same on every board."""
    for each in abreast.groupings(unit):
        if folds := list(each.folds(period)):
            return _Choices(folds)
    return None


def keeps_up(unit: Unit, period: int) -> bool:
    """Whether any folding of a unit takes a frame every `period` cycles."""
    return any(next(each.folds(period), None) for each in abreast.groupings(unit))


def _place_buffer(unit: Unit, prices: np.ndarray) -> Unit:
    if not isinstance(unit, Buffer):
        return unit
    in_luts = unit.resources() + Resources(lut=sum(map(_slowness, unit.memories())))
    in_block = replace(unit, block=("words",))
    return in_block if in_block.resources() @ prices < in_luts @ prices else unit


def _balanced(design: Folded, budget: Resources) -> Folded:
    """Move memories one by one out of LUTs or block RAM, whichever is fuller, while that helps.

    Prices alone move all the weights at once, since all have the same rate of exchange.
    """
    units, loads = list(design.network.units), np.divide(design.used, budget)
    to_block = loads[LUT] > loads[BRAM]
    freed, filled = (LUT, BRAM) if to_block else (BRAM, LUT)
    moves = [
        (np.subtract(memory.cost(to_block), memory.cost(not to_block)) / budget, n, memory.name)
        for n, unit in enumerate(units)
        if not isinstance(unit, Buffer)
        for memory in unit.memories()
        if (memory.name in unit.block) != to_block
    ]
    for change, n, name in sorted(
        moves, key=lambda move: move[0][freed] / (move[0][filled] + 1e-9)
    ):
        if loads.max() > max((loads + change).max(), 1):
            loads += change
            units[n] = replace(units[n], block=tuple(sorted({*units[n].block} ^ {name})))
    return Folded(design.network.with_units(units), Resources(*loads * budget), loads.max())


def fold(network: Pipeline, source_lanes: int, period: int, budget: Resources) -> Folded | None:
    """The smallest design that takes a frame every `period` cycles, or None if none is so fast.

    Each resource is priced at the inverse of its budget. If that overfills the block RAM or the
    LUTs, their prices shift until both fit or the two loads meet.
    """
    choices = []
    for unit in network.units:
        if (options := _choices(unit, period)) is None:
            return None
        choices.append(options)

    def priced(markup: float) -> Folded:
        prices = np.array([1, FF_SHARE, 1, 1, 1]) / budget
        prices[BRAM] = min(prices[BRAM], LUTS_PER_BLOCK * prices[LUT]) * markup
        chosen = network.with_units(each.cheapest(prices) for each in choices)

        def matched(unit: Unit) -> Unit:
            """A window as wide as its reader needs no width converter."""
            reader = chosen.readers.get(unit.outputs[0])
            if isinstance(unit, Window) and reader and reader.lanes > unit.out_lanes:
                for wider in unit.widths():
                    if wider.out_lanes == reader.lanes:
                        return _Choices([wider]).cheapest(prices)
            return unit

        result = timing.insert_converters(chosen.mapped(matched), source_lanes)
        result = timing.insert_buffers(result, period).mapped(
            lambda unit: _place_buffer(unit, prices)
        )
        used = result.resources()
        return Folded(result, used, max(np.divide(used, budget)))

    markup, step, designs = 1.0, 4.0, []  # Of block RAM's price.
    for _ in range(PRICE_ROUNDS):
        latest = priced(markup)
        lut, _, bram, *_ = np.divide(latest.used, budget)
        designs.append(latest if max(lut, bram) <= 1 else _balanced(latest, budget))
        if max(lut, bram) <= 1:
            break
        markup, step = markup * step if bram > lut else markup / step, step**0.5
    return min(designs, key=lambda each: each.load)
