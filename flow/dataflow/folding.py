"""Chooses each layer's folding and each memory's place, for a frame period and a budget."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from irdc.flow.dataflow import timing
from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units import Buffer, Layer, Window
from irdc.flow.dataflow.units.matrix import Matrix
from irdc.flow.hardware.resources import Resources

PRICE_ROUNDS = 7
LUT, BRAM = map(Resources._fields.index, ("lut", "bram36"))
SHORTCUT_BITS = 6  # What a value costs in the FIFO beside a matrix unit, for comparing foldings.


class Design(NamedTuple):
    network: Pipeline
    used: Resources
    load: float  # The largest share of any resource's budget; above 1, it does not fit.


class _Choices:
    """A layer's foldings for one period, with what each costs wherever its memories go."""

    def __init__(self, folds: Sequence[Layer]) -> None:
        self.folds = folds
        memories = [fold.memories() for fold in folds]
        # [folding, memory, in LUTs or in block RAM, resource]
        self.memory = np.array([[(m.cost(False), m.cost(True)) for m in each] for each in memories])
        self.memory = self.memory.reshape(len(folds), -1, 2, len(Resources._fields))
        self.names = [memory.name for memory in memories[0]]
        self.logic = np.array([fold.logic() + self._side_effects(fold) for fold in folds])

    @staticmethod
    def _side_effects(fold: Layer) -> Resources:
        """A matrix unit that groups pixels lengthens the shortcut's FIFO, and widens the window."""
        if not isinstance(fold, Matrix):
            return Resources()
        waiting = 2 * (fold.reuse - 1) * fold.neurons * SHORTCUT_BITS
        return Resources(lut=fold.lanes * fold.in_type.bits / 4, bram36=waiting / 32768)

    def cheapest(self, prices: np.ndarray) -> Layer:
        memory = self.memory @ prices
        best = int((self.logic @ prices + memory.min(2).sum(1)).argmin())
        block = tuple(
            name for name, (lut, bram) in zip(self.names, memory[best], strict=True) if bram < lut
        )
        return replace(self.folds[best], block=block)


@lru_cache(maxsize=16384)
def _choices(layer: Layer, period: int) -> _Choices | None:
    """They are the same on every board."""
    folds = list(layer.folds(period))
    return _Choices(folds) if folds else None


def _place_buffer(layer: Layer, prices: np.ndarray) -> Layer:
    if not isinstance(layer, Buffer):
        return layer
    return min(
        (layer, replace(layer, block=("words",))), key=lambda each: each.resources() @ prices
    )


def _balanced(design: Design, budget: Resources) -> Design:
    """Move memories one by one out of LUTs or block RAM, whichever is fuller, while that helps.

    Prices alone move all the weights at once, since all have the same rate of exchange.
    """
    layers, loads = list(design.network.layers), np.divide(design.used, budget)
    to_block = loads[LUT] > loads[BRAM]
    freed, filled = (LUT, BRAM) if to_block else (BRAM, LUT)
    moves = [
        (np.subtract(memory.cost(to_block), memory.cost(not to_block)) / budget, n, memory.name)
        for n, layer in enumerate(layers)
        if not isinstance(layer, Buffer)
        for memory in layer.memories()
        if (memory.name in layer.block) != to_block
    ]
    for change, n, name in sorted(
        moves, key=lambda move: move[0][freed] / (move[0][filled] + 1e-9)
    ):
        if loads.max() > max((loads + change).max(), 1):
            loads += change
            layers[n] = replace(layers[n], block=tuple(sorted({*layers[n].block} ^ {name})))
    return Design(design.network.with_layers(layers), Resources(*loads * budget), loads.max())


def fold(network: Pipeline, period: int, budget: Resources) -> Design | None:
    """The smallest design that takes a frame every `period` cycles, or None if none is so fast.

    Each resource is priced at the inverse of its budget. If that overfills the block RAM or the
    LUTs, their prices shift until both fit or the two loads meet.
    """
    choices = []
    for layer in network.layers:
        if (options := _choices(layer, period)) is None:
            return None
        choices.append(options)

    def design(tilt: float) -> Design:
        prices = np.array([1, 0.25, 2**tilt, 1, 1]) / budget
        chosen = network.with_layers(each.cheapest(prices) for each in choices)

        def matched(layer: Layer) -> Layer:
            if not isinstance(layer, Window):
                return layer
            lanes = chosen.readers[layer.outputs[0]].lanes
            return _Choices([replace(layer, lanes=max(lanes, layer.lanes))]).cheapest(prices)

        result = timing.insert_buffers(timing.insert_resizers(chosen.mapped(matched)), period)
        result = result.mapped(lambda layer: _place_buffer(layer, prices))
        used = result.resources()
        return Design(result, used, max(np.divide(used, budget)))

    tilt, step, designs = 0.0, 2.0, []
    for _ in range(PRICE_ROUNDS):
        latest = design(tilt)
        lut, _, bram, *_ = np.divide(latest.used, budget)
        designs.append(latest if max(lut, bram) <= 1 else _balanced(latest, budget))
        if max(lut, bram) <= 1:
            break
        tilt, step = tilt + (step if bram > lut else -step), step / 2
    return min(designs, key=lambda each: each.load)
