"""Finds the logits of a network's head, and lays them out as the driver's decoder reads them.

Whatever the file does after its last layers (sigmoids, reshapes, box decoding) is dropped. The
driver does that work for the few cells that may hold an object.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from irdc.flow.frontend import runtime, support
from irdc.flow.frontend.editor import Editor
from irdc.flow.frontend.nodes import QUANTISERS
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.tidy import infer_shapes
from irdc.hw.driver.decode import Candidates
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import BOX_CHANNELS, CLASSIFIER, YOLOV3, YOLOV5, YOLOV8, YOLOX, Head
from irdc.hw.driver.yolo import OBJECTNESS, decode

Anchors = Sequence[tuple[float, float]]

WIDEST_LOGIT = 63.0  # A sigmoid is flat long before.
_AFTER_LOGITS = "ArgMax", "Cast", "Identity", "LogSoftmax", "Reshape", "Softmax", "TopK"


def head_of(source: Source, name: str) -> Head:
    rows, columns, channels = source.map_shape(name)
    return Head(max(round(source.shapes[source.input][2] / rows), 1), rows, columns, channels)


def _last_layers(source: Source) -> list[str]:
    """The outputs of the layers that no other follows, in the order of the file's outputs."""
    layers = [node for node in source.nodes if support.is_layer(source, node)]
    inner = source.ancestors(node.input[0] for node in layers)
    last = {node.output[0] for node in layers} - inner
    found, seen, waiting = [], set(inner), source.outputs[::-1]
    while waiting:
        if (name := waiting.pop()) in last and name not in seen:
            found.append(name)
        elif name in source.producers and name not in seen:
            waiting += source.live_inputs(source.producers[name])[::-1]
        seen.add(name)
    return found


def _settled(source: Source, name: str) -> str:
    """Go on through the batch norms, clips and quantisers that follow a layer."""
    while node := source.only_consumer(name):
        plain = support.is_affine(source, node) or node.op_type in (*QUANTISERS, *support.CLIPS)
        if not plain or support.fault(source, node):
            break
        name = node.output[0]
    return name


def find(source: Source, kind: str | None) -> list[list[str]]:
    """For each of the head's maps, the tensors that its channels come from.

    With no kind of head, each of the last layers gives one.
    """
    if kind is None:
        return [[_settled(source, name)] for name in _last_layers(source)]
    if kind == CLASSIFIER:
        name = source.outputs[0]
        while source.made_by(name) in _AFTER_LOGITS:
            before = source.producers[name].input[0]
            if not source.is_map(before) or source.map_shape(before)[:2] != (1, 1):
                break
            name = before
        return [[name]]

    maps: dict[tuple[int, ...], list[str]] = {}
    for name in _last_layers(source):
        if len(source.shapes.get(name, ())) != 4:
            raise IrdcError(f"a {kind} head ends in convolutions, and this network does not")
        maps.setdefault(source.shapes[name][2:], []).append(_settled(source, name))
    for size, parts in maps.items():
        joined = source.only_consumer(parts[0])
        whole = joined and joined.op_type == "Concat" and list(joined.input) == parts
        if joined and whole and (later := _settled(source, joined.output[0])) != joined.output[0]:
            maps[size] = [later]
    if not maps:
        raise IrdcError(f"it has no layer that could be a {kind} head")
    return list(maps.values())


def end_at_logits(source: Source, maps: list[list[str]]) -> None:
    editor = Editor(source.model)
    editor.origin = "head"
    editor.nodes += source.model.graph.node
    editor.finish([editor.add("Concat", *each, axis=1) if each[1:] else each[0] for each in maps])
    infer_shapes(source.model)


def _decoded_sizes(
    source: Source, maps: list[list[str]], fields: int, logit: float
) -> np.ndarray | None:
    """Each box's width and height when every logit is `logit`, if the file decodes boxes itself."""
    names = [name for parts in maps for name in parts]
    tables = [
        name
        for name in source.outputs
        if len(shape := source.shapes.get(name, ())) == 3 and shape[2] == fields
    ]
    if not tables:
        return None
    feeds = {name: np.full(source.shapes[name], logit, np.float32) for name in names}
    sizes = runtime.run_part(source, feeds, tables[:1])[0][0, :, 2:BOX_CHANNELS]
    return sizes if sizes.max() > 1 else None


def _own_anchors(source: Source, maps: list[list[str]], fields: int) -> Anchors | None:
    """Both YOLOv3 and YOLOv5 give an anchor's own size for logits of 0."""
    sizes = _decoded_sizes(source, maps, fields, 0)
    if sizes is None:
        return None
    found: list[tuple[float, float]] = []
    start = 0
    for parts in maps:
        count = sum(source.shapes[name][1] for name in parts) // fields
        block = sizes[start : (start := start + count * head_of(source, parts[0]).cells)]
        found += dict.fromkeys((w, h) for w, h in block.astype(float).round(3).tolist())
    return found


def _with_anchors(heads: list[Head], fields: int, anchors: Anchors) -> list[Head]:
    """The finest map takes the smallest group of anchors."""
    count = heads[0].channels // fields
    if len(anchors) != count * len(heads):
        raise IrdcError(
            f"its {len(heads)} maps have {count} anchors each: give --anchors "
            f"{count * len(heads)} pairs of width and height, not {len(anchors)}"
        )
    groups = [tuple(anchors[start : start + count]) for start in range(0, len(anchors), count)]
    groups.sort(key=lambda group: np.prod(group, 1).sum())
    strides = sorted(head.stride for head in heads)
    return [replace(head, anchors=groups[strides.index(head.stride)]) for head in heads]


def _check_decoder(
    source: Source, maps: list[list[str]], kind: str, heads: list[Head], fields: int
) -> None:
    """A file that decodes boxes itself must agree with the decoder that was named."""
    theirs = _decoded_sizes(source, maps, fields, 1)
    if theirs is None:
        return
    ones = [Candidates(np.zeros(1, int), np.divide([[1] * h.channels], h.scale)) for h in heads]
    boxes = decode(kind, tuple(heads), ones).corners[:, 0]
    ours = boxes[:, 2:] - boxes[:, :2]
    if not np.allclose([ours.min(), ours.max()], [theirs.min(), theirs.max()], rtol=0.02):
        raise IrdcError(
            f"the file decodes its boxes otherwise than a {kind} head with these anchors"
        )


def describe(
    source: Source, maps: list[list[str]], kind: str, classes: int, anchors: Anchors
) -> list[Head]:
    """The head's maps for the decoder, or an error if the network has no such head."""
    heads = [
        replace(head_of(source, parts[0]), channels=sum(source.shapes[name][1] for name in parts))
        for parts in maps
    ]
    channels, fields = heads[0].channels, OBJECTNESS + 1 + classes
    bins = (channels - classes) / BOX_CHANNELS
    fits, formula = {
        CLASSIFIER: (channels == classes and heads[0].cells == 1, f"one vector of {classes}"),
        YOLOV8: (bins in (1, 8, 16, 17, 32), f"4 × 16 + {classes}"),
        YOLOX: (channels == fields, f"5 + {classes}"),
    }.get(kind, (channels % fields == 0, f"anchors × (5 + {classes})"))
    if not fits or any(head.channels != channels for head in heads):
        found = ", ".join(f"{head.rows}×{head.columns}×{head.channels}" for head in heads)
        raise IrdcError(
            f"a {kind} head for {classes} classes has {formula} channels, and the network's last "
            f"layers give {found}: check --head and --classes"
        )
    if kind == CLASSIFIER:
        return [replace(heads[0], scored=(0, 0))]
    if kind == YOLOV8:
        return [replace(head, scored=(channels - classes, channels)) for head in heads]
    if kind in (YOLOV3, YOLOV5):
        if not (anchors := anchors or _own_anchors(source, maps, fields) or ()):
            raise IrdcError(f"a {kind} head needs --anchors, in input pixels: 10,13 16,30 33,23 …")
        heads = _with_anchors(heads, fields, anchors)
    _check_decoder(source, maps, kind, heads, fields)
    return [replace(head, scored=(OBJECTNESS, channels, fields)) for head in heads]
