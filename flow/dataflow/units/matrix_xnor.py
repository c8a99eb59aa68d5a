"""The binary matrix unit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from irdc.flow.dataflow.units.base import Parameters
from irdc.flow.dataflow.units.matrix import Matrix
from irdc.flow.hardware.arithmetic import ceil_div, divisors
from irdc.flow.hardware.memory import Memory
from irdc.flow.hardware.popcount import popcount_tree, recode
from irdc.flow.hardware.resources import Resources

MAX_REUSE = 16
MAX_SIMD = 2304


def _weight_memory(bits: int, words: int, parts: int) -> Memory:
    return Memory("weights", ceil_div(bits, parts), words * parts, read_only=True)


@cache
def _best_parts(bits: int, words: int, reuse: int) -> set[int]:
    """The numbers of reads to a weight word that fill LUTs best, and block RAM."""
    costs = {
        parts: (memory.cost(False).lut, memory.cost(True)[2::-2])
        for parts in range(1, reuse + 1)
        if (memory := _weight_memory(bits, words, parts))
    }
    return {min(costs, key=lambda parts: costs[parts][block]) for block in (False, True)}


@dataclass(frozen=True, kw_only=True, eq=False)
class XnorMatrix(Matrix):
    """y[j] is the number of i for which x[i] = weights[i, j], all of them 0 or 1."""

    module = "irdc_matrix_xnor"

    parts: int = 1  # Reads of the memory that make up one word of weights.

    def compute(self, *values: np.ndarray) -> np.ndarray:
        signs = [2 * bits.astype(np.float32) - 1 for bits in (values[0], self.weights)]
        return ((signs[0] @ signs[1]).astype(np.int64) + self.channels) // 2

    @property
    def _lead(self) -> int:
        return self.parts

    @property
    def _arithmetic_delay(self) -> int:
        return 1 + popcount_tree(self.simd).levels

    def _variants(self) -> Iterator[Self]:
        for reuse in divisors(self.pixels):
            if reuse <= MAX_REUSE and self.simd <= MAX_SIMD:
                for parts in _best_parts(self.simd * self.pe, self._computing, reuse):
                    yield replace(self, reuse=reuse, parts=parts)

    def parameters(self) -> Parameters:
        return {**super().parameters(), "REUSE": self.reuse, "PARTS": self.parts}

    def memories(self) -> list[Memory]:
        weights = _weight_memory(self.simd * self.pe, self._computing, self.parts)
        return [weights, *super().memories()]

    def contents(self) -> dict[str, np.ndarray]:
        words = recode(self._padded(fill=1).astype(np.uint8).reshape(-1, self.simd, self.pe))
        flat = np.pad(words.reshape(len(words), -1), ((0, 0), (0, -words[0].size % self.parts)))
        return {"weights": flat.reshape(len(words) * self.parts, -1)}

    def logic(self) -> Resources:
        tree, lanes = popcount_tree(self.simd), self.simd * self.pe
        return super().logic() + Resources(
            lut=20 + self.pe * tree.luts + self.simd // 3,
            ff=self.pe * tree.ffs + 4 * self.simd // 3 + lanes * (2 - 1 / self.parts),
        )
