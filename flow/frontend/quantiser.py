"""The meaning of a QONNX `Quant` node."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import onnx

from irdc.flow.frontend.nodes import UnsupportedError, attributes
from irdc.hw.driver.operators import OPERATORS

ROUNDINGS = {b"ROUND": "Round", b"HALF_EVEN": "Round", b"FLOOR": "Floor", b"CEIL": "Ceil"}


def limits(bits: int, signed: bool, narrow: bool = False) -> tuple[int, int]:
    """The least and greatest integers of a quantiser."""
    if signed:
        return narrow - 2 ** (bits - 1), 2 ** (bits - 1) - 1
    return 0, 2**bits - 1 - narrow


@dataclass(frozen=True)
class Quantiser:
    """y = scale·(clip(rounding(x / scale + zero), low, high) − zero).

    `rounding` is an ONNX operator.
    """

    scale: np.ndarray
    zero: np.ndarray
    low: int
    high: int
    rounding: str = "Round"

    @classmethod
    def of(cls, node: onnx.NodeProto, constants: Mapping[str, np.ndarray]) -> "Quantiser":
        if not all(name in constants for name in node.input[1:]):
            raise UnsupportedError(node, "its scale, zero point and bit width must be constants")
        scale, zero, width = (constants[name] for name in node.input[1:])
        if width.size != 1 or not 1 <= width.item() <= 32 or not (scale > 0).all():
            raise UnsupportedError(node, "it needs a scale above 0, and from 1 to 32 bits")
        options, bits = attributes(node), int(width.item())
        rounding = ROUNDINGS.get(options.get("rounding_mode", b"ROUND").upper())
        if rounding is None:
            raise UnsupportedError(node, "its rounding mode must be ROUND, FLOOR or CEIL")
        if options["signed"] and bits == 1:
            raise UnsupportedError(node, "use BipolarQuant for values of ±1")
        low, high = limits(bits, options["signed"], options["narrow"])
        return cls(scale, zero.astype(np.float32), low, high, rounding)

    def integers(self, values: np.ndarray) -> np.ndarray:
        """What is stored for each value, in the float32 arithmetic of qonnx's executor."""
        return OPERATORS[self.rounding](values / self.scale + self.zero).clip(self.low, self.high)

    @property
    def span(self) -> tuple[float, float]:
        """The least and greatest real values that it gives."""
        least, most = (self.scale * (end - self.zero) for end in (self.low, self.high))
        return float(least.min()), float(most.max())
