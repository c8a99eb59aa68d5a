"""The type of a tensor's or a stream's integers."""

from typing import NamedTuple


class Integer(NamedTuple):
    bits: int
    signed: bool

    @classmethod
    def holding(cls, low: int, high: int) -> "Integer":
        if low < 0:
            return cls(max(int(-low - 1).bit_length(), max(int(high), 0).bit_length()) + 1, True)
        return cls(max(int(high).bit_length(), 1), False)

    @property
    def low(self) -> int:
        return -(2 ** (self.bits - 1)) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + 2**self.bits - 1


PIXEL, RESIDUAL, OUTPUT = Integer(8, False), Integer(8, True), Integer(16, True)
