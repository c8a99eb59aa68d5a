"""The meaning of a QONNX `Quant` node."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import onnx

from irdc.flow.frontend.nodes import MULTI_BIT, UnsupportedError, attributes

ROUNDINGS = {b"ROUND": "Round", b"HALF_EVEN": "Round", b"FLOOR": "Floor"}


@dataclass(frozen=True)
class Quantiser:
    """y = scale·clip(rounding(x / scale), low, high), where `rounding` is an ONNX operator."""

    scale: np.ndarray
    low: int
    high: int
    rounding: str

    @classmethod
    def of(cls, node: onnx.NodeProto, constants: Mapping[str, np.ndarray]) -> "Quantiser":
        if not all(name in constants for name in node.input[1:]):
            raise UnsupportedError(node, "its scale, zero point and bit width must be constants")
        scale, zero_point, width = (constants[name] for name in node.input[1:])
        if width.size != 1 or not 1 <= width.item() <= 32 or not (scale > 0).all():
            raise UnsupportedError(node, "it needs a scale above 0, and from 1 to 32 bits")
        options, bits = attributes(node), int(width.item())
        rounding = ROUNDINGS.get(options.get("rounding_mode", b"ROUND").upper())
        if rounding is None:
            raise UnsupportedError(node, "its rounding mode must be ROUND or FLOOR")
        if zero_point.any():
            raise UnsupportedError(node, "its zero point must be 0")
        if options["signed"] and bits == 1:
            raise UnsupportedError(node, "use BipolarQuant for values of ±1")
        if options["signed"]:
            return cls(scale, options["narrow"] - 2 ** (bits - 1), 2 ** (bits - 1) - 1, rounding)
        return cls(scale, 0, 2**bits - 1 - options["narrow"], rounding)


def takes_bytes(model: onnx.ModelProto, constants: Mapping[str, np.ndarray]) -> float | None:
    """The graph's input for a pixel of 1, if it goes straight into an unsigned 8-bit quantiser."""
    readers = [node for node in model.graph.node if model.graph.input[0].name in node.input]
    if len(readers) == 1 and readers[0].op_type in MULTI_BIT:
        quantiser = Quantiser.of(readers[0], constants)
        if (quantiser.low, quantiser.high, quantiser.scale.size) == (0, 255, 1):
            return quantiser.scale.item()
    return None


def fits_output(node: onnx.NodeProto, constants: Mapping[str, np.ndarray]) -> bool:
    """Whether it is a quantiser whose integers the shell can write."""
    return node.op_type in MULTI_BIT and Quantiser.of(node, constants).high < 2**15
