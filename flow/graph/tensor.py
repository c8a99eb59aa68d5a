"""A feature map of integers."""

from typing import NamedTuple

import numpy as np

from irdc.model.integer.types import Integer

Shape = tuple[int, int, int]  # Rows, columns, channels.
BIT = Integer(1, False)


def signed_type(values: np.ndarray) -> Integer:
    """The narrowest signed type that holds all of `values`."""
    return Integer.holding(min(int(values.min()), -1), int(values.max()))


class Tensor(NamedTuple):
    """`type` is how a value is stored. A bipolar tensor holds −1 and +1, stored as 0 and 1."""

    name: str
    shape: Shape
    type: Integer
    bipolar: bool = False

    @property
    def channels(self) -> int:
        return self.shape[2]

    @property
    def pixels(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def low(self) -> int:
        return -1 if self.bipolar else self.type.low

    @property
    def high(self) -> int:
        return self.type.high
