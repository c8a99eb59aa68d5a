"""Gives a network from elsewhere the accelerator's input, RGB bytes, and its 16-bit outputs."""

import math
from dataclasses import replace

import msgspec
import numpy as np
import onnx
from onnx import TensorProto

from irdc.flow.frontend import input_range, logits, normalisation, outputs
from irdc.flow.frontend.forms import standardise
from irdc.flow.frontend.host import host_program
from irdc.flow.frontend.normalisation import Normalisation
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.tail import divide
from irdc.flow.frontend.tidy import infer_shapes
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import ANCHOR_FREE, THRESHOLD, YOLOS, Head, Spec


class Description(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a graph cannot say about itself. `irdc import` records it in the file."""

    normalisation: Normalisation | None = None
    head: str | None = None
    classes: tuple[str, ...] = ()
    anchors: tuple[tuple[float, float], ...] = ()
    threshold: float = THRESHOLD
    calibrated: bool = False  # Its arithmetic is then exact in float32.


def slack(tensor: str) -> int:
    """The steps by which hardware may differ, where the file's own values are not integers.

    Each branch that such an output adds up has been rounded to 16 bits, as the output is.
    """
    return 4 if tensor.endswith(outputs.ROUNDED) else 0


def prepare(model: onnx.ModelProto) -> Source:
    """Bring a file's graph to the standard form, less any output that is only a constant."""
    standardise(model)
    source, graph = Source(model), model.graph
    if graph.input[0].type.tensor_type.elem_type not in (TensorProto.FLOAT, TensorProto.UINT8):
        raise IrdcError("its input must be float32: export it without half precision")
    kept = [output for output in graph.output if output.name in source.live - {source.input}]
    if not kept:
        raise IrdcError(f"its output {source.outputs[0]} is not computed from the picture")
    del graph.output[:]
    graph.output.extend(kept)
    return Source(model)


def normalisation_of(source: Source, description: Description) -> Normalisation:
    found = description.normalisation or input_range.infer(source)
    found.check(source.shapes[source.input][1])
    return found


def describe_head(source: Source, maps: list[list[str]], description: Description) -> list[Head]:
    if not description.head:
        return []
    classes, anchors = len(description.classes), description.anchors
    return logits.describe(source, maps, description.head, classes, anchors)


def _scale(steps: np.ndarray) -> tuple[float, ...]:
    return tuple(steps[: len(steps) if np.ptp(steps) else 1].tolist())


def adapt(model: onnx.ModelProto, description: Description) -> Spec:
    """Change a model in place into the accelerator's part of it. The spec holds the host's."""
    source = prepare(model)
    maps = logits.find(source, description.head) if description.head else []
    if decoded := describe_head(source, maps, description):
        logits.end_at_logits(source, maps)
    divide(Source(model))  # A layer that cannot be built matters more than the input's range.
    normalisation.take_pixels(model, normalisation_of(source, description))
    infer_shapes(model)

    source = Source(model)
    handed_over, nodes = divide(source)
    tail = host_program(source, nodes, handed_over, source.outputs) if nodes else None
    are_logits = description.head in YOLOS and not tail
    outputs.end_at(source, handed_over, logits.WIDEST_LOGIT if are_logits else math.inf)
    infer_shapes(model)

    source = Source(model)
    plain = [replace(logits.head_of(source, name), scored=(0, 0)) for name in source.outputs]
    heads = [
        replace(head, scale=_scale(outputs.output_step(source, name)))
        for head, name in zip(
            decoded if decoded and not tail else plain, source.outputs, strict=True
        )
    ]
    height, width, _ = source.map_shape(source.input)
    return Spec(
        height,
        width,
        classes=description.classes,
        heads=tuple(heads),
        kind=description.head or ANCHOR_FREE,
        threshold=description.threshold,
        tail=tail,
        tail_heads=tuple(replace(head, scale=(1.0,)) for head in decoded if tail),
    )
