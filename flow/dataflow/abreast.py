"""Units that take several pixels a cycle.

A stream of [rows, columns, channels] is also one of [rows, columns / n, n·channels]. So a unit
keeps up with n pixels a cycle by taking each n neighbours for one pixel.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from irdc.flow.dataflow.units.base import Unit
from irdc.flow.dataflow.units.fork import Fork
from irdc.flow.dataflow.units.lookup import Lookup
from irdc.flow.dataflow.units.matrix_dsp import DspMatrix
from irdc.flow.dataflow.units.requant import Requant
from irdc.flow.dataflow.units.threshold import Threshold
from irdc.flow.dataflow.units.window import Window
from irdc.flow.graph import Shape

COUNTS = 2, 4, 8  # A word of the memory port holds no more pixels.


def grouped(shape: Shape, count: int) -> Shape:
    """The same stream with `count` pixels for one. Rows join if they are no multiple of it."""
    (rows, columns, channels), across = shape, math.gcd(shape[1], count)
    return rows * across // count, columns // across, count * channels


def _changes(unit: Unit, count: int) -> dict[str, Any] | None:
    """What changes in a unit, besides its shape, if it can take `count` pixels as one."""
    channels = count * unit.channels
    match unit:
        case Fork() | Lookup():
            return {}
        case Threshold():
            return {"thresholds": np.resize(unit.thresholds, channels)}
        case Requant():
            return {"gain": np.resize(unit.gain, channels), "bias": np.resize(unit.bias, channels)}
        case DspMatrix():
            return {"weights": np.kron(np.eye(count, dtype=unit.weights.dtype), unit.weights)}
        case Window():
            return {"abreast": count}
    return None


def groupings(unit: Unit) -> Iterator[Unit]:
    """A unit as it is, and then for ever more pixels abreast."""
    yield unit
    for count in COUNTS:
        if unit.shape[1] % count == 0 and (changes := _changes(unit, count)) is not None:
            yield replace(unit, shape=grouped(unit.shape, count), **changes)
