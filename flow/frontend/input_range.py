"""What a graph shows of the input that it was trained on, where nobody has stated that."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto

from irdc.flow.frontend import support
from irdc.flow.frontend.nodes import MULTI_BIT, PRODUCTS, QUANTISERS
from irdc.flow.frontend.normalisation import RAW, WHITE, Normalisation
from irdc.flow.frontend.source import Source
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.operators import OPERATORS

_KEEP_RANGE = *support.MOVES, "AveragePool", "MaxPool", "Pad"
_ASK = (
    "state its normalisation in pixel units, as `irdc import FILE --mean M --std S -o NEW` "
    "(0 and 255 give 0 to 1; 127.5 and 127.5 give -1 to 1; "
    "YOLOX takes --bgr --mean 0 --std 1)"
)


class _Reach(NamedTuple):
    """The values that pixels have where they enter a node."""

    node: onnx.NodeProto
    low: float
    high: float


def _first_nodes(source: Source, normalisation: Normalisation) -> Iterator[_Reach]:
    """Follow black and white to the first quantiser, and on to the first layer."""
    ends = np.array([[[0] * 3, [WHITE] * 3]], np.uint8)
    name, values = source.input, normalisation.apply(ends, source.shapes[source.input][1])
    while source.consumers[name]:
        node = source.consumers[name][0]
        operands, options = source.step_of(node)
        if node.op_type in (*QUANTISERS, *PRODUCTS):
            yield _Reach(node, float(values.min()), float(values.max()))
        if support.is_affine(source, node) and not support.fault(source, node):
            arguments = (values if each == name else source.constants[each] for each in operands)
            if values.shape[1] != source.shapes[name][1]:
                values = np.array([values.min(), values.max()]).reshape(1, 1, 1, 2)
            values = OPERATORS[node.op_type](*arguments, **options)
        elif node.op_type not in (*_KEEP_RANGE, *support.CLIPS, *MULTI_BIT, "MultiThreshold"):
            return
        name = node.output[0]


def _span(source: Source, node: onnx.NodeProto) -> tuple[float, float]:
    """The values between which a quantiser tells its inputs apart."""
    if node.op_type == "MultiThreshold":
        thresholds = source.constant(node.input[1])
        return float(thresholds.min()), float(thresholds.max())
    return source.quantiser(node).span if node.op_type in MULTI_BIT else (0, 0)


def _trained_mean(source: Source) -> tuple[float, float] | None:
    """Bounds on the mean that the first layer's input had in training.

    A batch norm after that layer has recorded, for each filter, that mean times its weights' sum.
    """
    layer = next((node for node in source.nodes if node.op_type in PRODUCTS), None)
    if layer is None or layer.op_type != "Conv" or layer.input[1] in source.live:
        return None
    sums = source.constant(layer.input[1]).sum((1, 2, 3), dtype=float)
    offsets = source.constant(layer.input[2]) if len(layer.input) > 2 else 0
    node = source.only_consumer(layer.output[0])
    while node and node.op_type in ("Add", "Mul") and support.is_affine(source, node):
        values = next(source.constants[name] for name in node.input if name not in source.live)
        if node.op_type == "Mul":
            sums, offsets = sums * values.ravel(), offsets * values.ravel()
        else:
            offsets = offsets + values.ravel()
        node = source.only_consumer(node.output[0])
    if not node or node.op_type != "BatchNormalization" or len(sums) < 3 or not sums.any():
        return None
    if not (recorded := source.constants[node.input[3]]).any():
        return None
    means = recorded - offsets
    mean = means @ sums / (sums @ sums)
    error = 3 * np.sqrt(np.square(means - mean * sums).sum() / (len(sums) - 1) / (sums @ sums))
    return mean - error, mean + error


def _is_made_for_more(source: Source, layer: onnx.NodeProto, width: float) -> bool:
    """Whether a float first layer, with its batch norm folded in, would barely see the picture."""
    weights, reader = source.operand(layer, 1), source.only_consumer(layer.output[0])
    if weights is None or layer.op_type != "Conv" or (reader and support.is_affine(source, reader)):
        return False
    return bool(np.median(np.linalg.norm(weights.reshape(len(weights), -1), axis=1)) * width < 0.06)


def _objection(source: Source, normalisation: Normalisation) -> str | None:
    """What in the graph shows that it was not trained on such an input."""
    reaches = list(_first_nodes(source, normalisation))
    if not reaches:
        return None
    node, low, high = reaches[0]
    width, given = high - low, f"and pixels would reach it from {low:.3g} to {high:.3g}"
    mean = _trained_mean(source) if reaches[-1].node.op_type in PRODUCTS else None
    if node.op_type in PRODUCTS:
        if mean and (mean[1] < low + 0.02 * width or mean[0] > high + width / 2):
            return f"{node.name!r} was trained on a mean of {np.mean(mean):.2g}, {given}"
        if _is_made_for_more(source, node, width):
            return f"{node.name!r} has weights made for larger inputs, {given}"
        return None if normalisation != RAW else "no quantiser shows its range"

    least, most = _span(source, node)
    if least == most:
        inside = low + 0.02 * width < least < high - 0.02 * width
        return None if inside else f"{node.name!r} takes the sign at {least:.3g}, {given}"
    # Brevitas's quantisers are signed by default, even on pixels from 0 to 1.
    never_negative = low >= 0 and mean is not None and mean[0] > low + 0.1 * width
    too_low = least < low - width / 2 and not never_negative
    too_narrow = most - least < width * (0.9 if normalisation == RAW else 0.1)
    if too_low or most > high + width / 2 or too_narrow:
        return f"{node.name!r} was made for {least:.3g} to {most:.3g}, {given}"
    return None


def infer(source: Source) -> Normalisation:
    """Pixels / 255, as torchvision's ToTensor gives, unless the graph was made for bytes."""
    Normalisation().check(source.shapes[source.input][1])
    if source.model.graph.input[0].type.tensor_type.elem_type == TensorProto.UINT8:
        return RAW
    scales = any(
        node.op_type in ("Div", "Mul") and np.allclose(source.constants.get(name, 0), value, 0.01)
        for node in source.consumers[source.input]
        for name in node.input
        for value in [WHITE if node.op_type == "Div" else 1 / WHITE]
    )
    objection = _objection(source, Normalisation())
    if scales or (objection and not _objection(source, RAW)):
        return RAW
    if objection:
        raise IrdcError(f"{objection}: {_ASK}")
    return Normalisation()
