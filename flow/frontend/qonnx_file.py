"""Reading a QONNX file, and what irdc records in one."""

import base64
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import onnx
from google.protobuf.message import DecodeError
from onnx import helper
from onnx.external_data_helper import uses_external_data

from irdc.flow.frontend.foreign import Description, adapt
from irdc.flow.frontend.nodes import shapes
from irdc.flow.frontend.tidy import tidy
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.program import Program
from irdc.hw.driver.spec import FASTER_RCNN, Spec

FORMAT = 1
MAX_BYTES = 1 << 30
MAX_NODES = 20_000

# The keys of the metadata. irdc's own exports have a spec, and imported files a description.
SPEC, DESCRIPTION, ROI_HEAD, TRAINED_ON = (
    f"irdc.{key}" for key in ("spec", "import", "roi_head", "trained_on")
)


def notes(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def record(model: onnx.ModelProto, more: dict[str, str]) -> None:
    helper.set_model_props(model, notes(model) | {"irdc.format": str(FORMAT)} | more)


def describe(model: onnx.ModelProto, spec: Spec, roi_head: Program | None) -> None:
    """Record the classes, strides and host's work, which the graph itself does not show."""
    record(model, {SPEC: spec.to_json()})
    if roi_head:
        record(model, {ROI_HEAD: base64.b64encode(roi_head.to_bytes()).decode()})


def record_description(model: onnx.ModelProto, description: Description) -> None:
    record(model, {DESCRIPTION: msgspec.json.encode(description).decode()})


def is_export(model: onnx.ModelProto) -> bool:
    """Whether irdc trained and exported it. Such a graph needs no adapting."""
    return SPEC in notes(model) and DESCRIPTION not in notes(model)


def description_of(model: onnx.ModelProto) -> Description:
    try:
        return msgspec.json.decode(notes(model).get(DESCRIPTION, "{}"), type=Description)
    except msgspec.MsgspecError as error:
        raise IrdcError(f"its metadata is damaged: {error}") from None


def is_frozen(model: onnx.ModelProto) -> bool:
    """Whether the hardware must give exactly the file's values: irdc exported or calibrated it."""
    return is_export(model) or description_of(model).calibrated


def roi_head_of(model: onnx.ModelProto) -> Program | None:
    if spec_of(model).kind != FASTER_RCNN:
        return None
    try:
        return Program.from_bytes(base64.b64decode(notes(model).get(ROI_HEAD, "")))
    except ValueError:
        raise IrdcError("the RoI head in the model's metadata is missing or damaged") from None


def spec_of(model: onnx.ModelProto) -> Spec:
    """Of a loaded model."""
    try:
        spec = Spec.from_json(notes(model)[SPEC])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise IrdcError(f"its metadata is damaged: {error}") from None
    known, graph = shapes(model), model.graph
    found = [(*known.get(info.name, ()), 1, 1)[1:4] for info in (graph.input[0], *graph.output)]
    described = [(head.channels, head.rows, head.columns) for head in spec.heads]
    if found != [(3, spec.height, spec.width), *described]:
        raise IrdcError("its graph no longer has the input and outputs that its metadata describes")
    return spec


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except DecodeError as error:
        raise IrdcError(f"{path}: not a QONNX file, or a damaged one") from error
    except IrdcError as error:
        raise IrdcError(f"{path}: {error}") from error
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise IrdcError(f"{path}: {str(error).splitlines()[0]}") from error


def _parse(path: Path) -> tuple[onnx.ModelProto, int]:
    """A file's own contents, and how many weights it keeps in files beside it."""
    if (size := path.stat().st_size) <= MAX_BYTES:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        outside = sum(math.prod(x.dims) for x in model.graph.initializer if uses_external_data(x))
        if size + 4 * outside <= MAX_BYTES:
            return model, outside
    raise IrdcError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")


def has_weight_files(path: Path) -> bool:
    """PyTorch's exporter writes the weights to a second file by default."""
    with naming(path):
        return _parse(path)[1] > 0


def read(path: Path) -> onnx.ModelProto:
    """A file as it is, with all its weights."""
    with naming(path):
        model, _ = _parse(path)
        if not 0 < len(model.graph.node) <= MAX_NODES:
            raise IrdcError(f"it has {len(model.graph.node)} nodes, not 1 to {MAX_NODES}")
        version = notes(model).get("irdc.format", str(FORMAT))
        if version != str(FORMAT):
            raise IrdcError(f"it has format {version}, and this irdc reads {FORMAT}: upgrade irdc")
        try:
            onnx.load_external_data_for_model(model, str(path.absolute().parent))
        except ValueError as error:
            raise IrdcError(f"its file of weights is damaged: {error}") from None
    return model


def accelerated(model: onnx.ModelProto) -> onnx.ModelProto:
    """Change a model in place into what the accelerator runs, with a spec in its metadata."""
    if is_export(model):
        tidy(model)
    else:
        description, kept = description_of(model), notes(model)
        spec = adapt(model, description)
        record(model, kept | {SPEC: spec.to_json()})
        record_description(model, description)
    spec_of(model)
    return model


def load(path: Path) -> onnx.ModelProto:
    """The accelerator's part of a file: a tidy graph from RGB bytes to 16-bit outputs."""
    model = read(path)
    with naming(path):
        return accelerated(model)
