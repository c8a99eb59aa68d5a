"""The integer graph as an ONNX file.

The nodes are the operators' QONNX forms, so FINN's executor runs the file without irdc. The
metadata lists the operators themselves, so irdc reads it back without matching any pattern.
"""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper

from irdc.flow.graph.form import Form
from irdc.flow.graph.graph import Graph
from irdc.flow.graph.operator import Operator
from irdc.flow.graph.tensor import Tensor
from irdc.hw.driver.errors import IrdcError

FINN_GRAPH = "finn.onnx"  # Its name in a bundle.
KEY = "irdc.graph"


def write(inputs: Sequence[Tensor], operators: Sequence[Operator]) -> Form:
    """The operators' forms. Each tensor keeps its name, and has a batch size of 1."""
    form = Form()
    for tensor in inputs:
        form.declare(tensor.name, (1, *tensor.shape))
    for operator in operators:
        form.scope = operator.name
        result = operator.write(form, *(tensor.name for tensor in operator.inputs))
        form.declare(operator.name, (1, *operator.out_shape))
        form.nodes.append(helper.make_node("Identity", [result], [operator.name], operator.name))
    return form


def describe(operator: Operator, form: Form) -> dict[str, Any]:
    """An operator as JSON, in which each array is the name of one of the form's constants."""

    def plain(value: np.ndarray | np.generic) -> Any:
        return form.stored(value) if isinstance(value, np.ndarray) else value.item()

    values = {field.name: getattr(operator, field.name) for field in fields(operator)}
    return msgspec.to_builtins({"kind": type(operator).__name__, **values}, enc_hook=plain)


def restore(descriptions: Sequence[dict[str, Any]], graph: onnx.GraphProto) -> list[Operator]:
    """The operators that `describe` described, whose arrays are in `graph`."""
    constants = {tensor.name: tensor for tensor in graph.initializer}

    def array(_: type, name: str) -> np.ndarray:
        return numpy_helper.to_array(constants[name])

    return [
        msgspec.convert(each, Operator.kinds[each["kind"]], dec_hook=array) for each in descriptions
    ]


def save(graph: Graph, path: Path) -> None:
    form = write([graph.input], graph.operators)
    operators = [describe(operator, form) for operator in graph.operators]
    # FINN's users feed it float32.
    source, shape = graph.input.name, (1, *graph.input.shape)
    fed = form.declare(f"{source}/float32", shape, onnx.TensorProto.FLOAT)
    form.nodes.insert(0, helper.make_node("Cast", [fed], [source], fed, to=form.element))
    model = form.model([fed], [tensor.name for tensor in graph.outputs])
    listing = {"input": graph.input, "operators": operators}
    helper.set_model_props(model, {KEY: msgspec.json.encode(listing).decode()})
    onnx.save(model, path)


def load(path: Path) -> Graph:
    try:
        model = onnx.load(path, format="protobuf")
        listing = msgspec.json.decode({each.key: each.value for each in model.metadata_props}[KEY])
        source = msgspec.convert(listing["input"], Tensor)
        operators = tuple(restore(listing["operators"], model.graph))
        tensors = Graph(source, operators, ()).tensors
        return Graph(source, operators, tuple(tensors[each.name] for each in model.graph.output))
    except (DecodeError, KeyError, TypeError, ValueError, msgspec.MsgspecError):
        raise IrdcError(f"{path} is damaged, or holds no integer graph: build it again") from None
