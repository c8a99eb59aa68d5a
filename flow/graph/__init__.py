"""The integer graph: what a network computes, whichever schedule runs it.

The front end lowers a QONNX model to it, and each schedule turns it into hardware. `ops` has one
file for each operator.
"""

from importlib import import_module
from typing import Any

from irdc.flow.graph import ops
from irdc.flow.graph.graph import Graph
from irdc.flow.graph.operator import Operator, Reference
from irdc.flow.graph.tensor import BIT, Shape, Tensor

__all__ = ["BIT", "Graph", "Operator", "Reference", "Shape", "Tensor", "ops"]


def __getattr__(name: str) -> Any:
    """A format 1 finn.onnx names this package as its domain, so FINN asks here for its ops."""
    if name != "custom_op":
        raise AttributeError(name)
    return import_module("irdc.flow.dataflow.finn_ops").OPS
