"""Reading a QONNX file, and what irdc records in one."""

import base64
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import helper

from irdc.flow.frontend.foreign import adapt
from irdc.flow.frontend.nodes import shapes
from irdc.flow.frontend.tidy import tidy
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.program import Program
from irdc.hw.driver.spec import FASTER_RCNN, Head, Spec

FORMAT = 1
MAX_BYTES = 1 << 30
MAX_NODES = 20_000


def describe(model: onnx.ModelProto, spec: Spec, roi_head: Program | None) -> None:
    """Record the classes, strides and host's work, which the graph itself does not show."""
    notes = {"irdc.format": str(FORMAT), "irdc.spec": spec.to_json()}
    if roi_head:
        notes["irdc.roi_head"] = base64.b64encode(roi_head.to_bytes()).decode()
    helper.set_model_props(model, notes)


def _note(model: onnx.ModelProto, key: str) -> str | None:
    return next((entry.value for entry in model.metadata_props if entry.key == key), None)


def roi_head_of(model: onnx.ModelProto) -> Program | None:
    if spec_of(model).kind != FASTER_RCNN:
        return None
    try:
        return Program.from_bytes(base64.b64decode(_note(model, "irdc.roi_head") or ""))
    except ValueError:
        raise IrdcError("the RoI head in the model's metadata is missing or damaged") from None


def spec_of(model: onnx.ModelProto) -> Spec:
    """A network from elsewhere has no classes, and offers its dense outputs."""
    known = shapes(model)
    _, _, height, width = known[model.graph.input[0].name]
    heads = []
    for output in model.graph.output:
        _, channels, rows, columns = (*known[output.name], 1, 1)[:4]
        heads.append(Head(max(height // rows, 1), rows, columns, channels))
    described = _note(model, "irdc.spec")
    if described is None:
        return Spec(height, width, (), tuple(heads))
    try:
        spec = Spec.from_json(described)
    except (KeyError, TypeError, ValueError) as error:
        raise IrdcError(f"its metadata is damaged: {error}") from None
    sizes = [[(h.rows, h.columns, h.channels) for h in side] for side in (heads, spec.heads)]
    if (spec.height, spec.width) != (height, width) or sizes[0] != sizes[1]:
        raise IrdcError("its graph no longer has the input and outputs that its metadata describes")
    return spec


def load(path: Path) -> onnx.ModelProto:
    """Read a QONNX file, tidy it, and give it the accelerator's input and outputs."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise IrdcError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        model = onnx.load(path, format="protobuf")
        if not 0 < len(model.graph.node) <= MAX_NODES:
            raise IrdcError(f"it has {len(model.graph.node)} nodes, not 1 to {MAX_NODES}")
        version = _note(model, "irdc.format")
        if version not in (None, str(FORMAT)):
            raise IrdcError(f"it has format {version}, and this irdc reads {FORMAT}: upgrade irdc")
        tidy(model)
        adapt(model)
        spec_of(model)
    except DecodeError as error:
        raise IrdcError(f"{path}: not a QONNX file, or a damaged one") from error
    except (IrdcError, onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise IrdcError(f"{path}: {str(error).splitlines()[0]}") from error
    return model
