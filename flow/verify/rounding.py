"""Tells a difference that rounding explains from one that it does not."""

from typing import NamedTuple

import numpy as np

from irdc.flow.frontend.foreign import slack
from irdc.flow.frontend.nodes import MULTI_BIT
from irdc.flow.frontend.reference import Tensors
from irdc.flow.frontend.source import Source
from irdc.flow.graph import Operator, Reference

SELDOM = 0.01  # Of a layer's values.
NEAR = 0.75  # Steps from a value to its integer. Exact rounding keeps within 0.5.
_MIDDLES = {"Round": 0, "Floor": -0.5, "Ceil": 0.5}


def _as_map(values: np.ndarray, operator: Operator) -> np.ndarray:
    return values.reshape(-1, *operator.out_shape[:2]).transpose(1, 2, 0)


class Difference(NamedTuple):
    """An operator's result, and the other integers that the QONNX file has for it."""

    operator: Operator
    reference: Reference
    found: np.ndarray
    wanted: np.ndarray
    where: np.ndarray

    @classmethod
    def of(cls, operator: Operator, found: np.ndarray, tensors: Tensors) -> "Difference | None":
        """None if the two agree, or if the file has no such tensor."""
        reference = operator.reference
        if reference is None or reference.tensor not in tensors:
            return None
        real = _as_map(tensors[reference.tensor], operator) - reference.bias
        wanted = np.rint(real / np.where(reference.scale, reference.scale, 1)).astype(np.int64)
        where = np.abs(found - wanted) > slack(reference.tensor)
        return cls(operator, reference, found, wanted, where) if where.any() else None

    @property
    def share(self) -> float:
        return float(self.where.mean())

    def is_rounding(self, source: Source, tensors: Tensors) -> bool:
        """Whether values are off by one step only, and either seldom or close to a boundary."""
        if np.abs(self.found - self.wanted).max() > (2 if self.operator.bipolar else 1):
            return False
        if self.where.sum() <= 1 + SELDOM * self.where.size:
            return True
        node = source.producers.get(self.reference.tensor)
        if node is None or node.op_type not in MULTI_BIT or node.input[0] not in tensors:
            return False
        own = source.quantiser(node)
        steps = tensors[node.input[0]] / own.scale + own.zero + _MIDDLES[own.rounding]
        distances = np.abs(_as_map(steps, self.operator) - self.found)
        return bool(distances[self.where].max() <= NEAR)
