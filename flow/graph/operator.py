"""What every operator of the integer graph provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from irdc.flow.graph.tensor import Shape, Tensor
from irdc.model.integer.types import Integer

if TYPE_CHECKING:
    from irdc.flow.graph.form import Form


class Reference(NamedTuple):
    """The QONNX model's `tensor` is scale·y + bias, with one of each or one for each channel."""

    tensor: str
    scale: np.ndarray
    bias: np.ndarray = np.zeros(1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Operator(ABC):
    """One output from one or more inputs. By default it has its first input's shape and type."""

    kinds: ClassVar[dict[str, type["Operator"]]] = {}  # Every operator, by its class's name.

    name: str  # Also that of its output.
    inputs: tuple[Tensor, ...]
    origin: str = ""  # The QONNX node that it comes from, for messages and reports.
    reference: Reference | None = None  # What `verify` compares its output with.

    def __init_subclass__(cls) -> None:
        Operator.kinds[cls.__name__] = cls

    @property
    def input(self) -> Tensor:
        return self.inputs[0]

    @cached_property
    def output(self) -> Tensor:
        return Tensor(self.name, self.out_shape, self.out_type, self.bipolar)

    @property
    def out_shape(self) -> Shape:
        return self.input.shape

    @property
    def out_type(self) -> Integer:
        return self.input.type

    @property
    def bipolar(self) -> bool:
        """Whether the output is ±1."""
        return False

    @property
    def macs(self) -> int:
        """Multiply-accumulates in a frame, as the network's author would count them."""
        return 0

    @abstractmethod
    def compute(self, *values: np.ndarray) -> np.ndarray:
        """The output for one frame of each input, all int64 [rows, columns, channels]."""

    @abstractmethod
    def write(self, form: "Form", *values: str) -> str:
        """Add standard or FINN nodes that compute the same, and return their result's name."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Movement(Operator):
    """An operator that only moves values, so that signs stay signs."""

    @property
    def bipolar(self) -> bool:
        return self.input.bipolar
