"""Finds what a run of reshapes, transposes and slices does to a map, however it is written.

The run is applied to a map of its own positions. The result shows if it is a choice of channels, a
space-to-depth (YOLO's Focus, `pixel_unshuffle`), a depth-to-space, an upsampling or a flattening.
"""

import math
from typing import NamedTuple

import numpy as np
import onnx

from irdc.flow.frontend.editor import Editor, indices
from irdc.flow.frontend.nodes import opset
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.support import MOVES
from irdc.flow.frontend.tidy import evaluate

_MOVES = {*MOVES, "Expand", "Slice", "Tile", "Transpose"} - {"Resize"}


class _View(NamedTuple):
    """A tensor whose values are those at these positions of the flattened map `root`."""

    root: str
    positions: np.ndarray


def _pick(editor: Editor, value: str, channels: np.ndarray, count: int) -> str:
    whole = np.array_equal(channels, np.arange(count))
    return value if whole else editor.add("Gather", value, channels.astype(np.int64), axis=1)


def _name(editor: Editor, view: _View, shape: tuple[int, ...]) -> str | None:
    """Add the plain nodes that make the view from its root, of this shape, if there are any."""
    found, (_, channels, rows, columns) = view.positions, shape
    if found.ndim == 2 and len(found) == 1:
        flat = editor.add("Reshape", view.root, indices(1, math.prod(shape)))
        return _pick(editor, flat, found[0], math.prod(shape))
    if found.ndim != 4 or len(found) != 1:
        return None
    channel, row, column = np.unravel_index(found[0], shape[1:])
    _, high, wide = channel.shape
    y, x = np.ogrid[:high, :wide]

    block = rows // high
    if (block * high, block * wide) == (rows, columns):
        picks = ((row - block * y) * block + column - block * x) * channels + channel
        inside = (row // block == y).all() and (column // block == x).all()
        if not inside or (picks != picks[:, :1, :1]).any():
            return None
        deep = editor.add("SpaceToDepth", view.root, blocksize=block) if block > 1 else view.root
        return _pick(editor, deep, picks[:, 0, 0], block * block * channels)

    block = high // rows
    if (block * rows, block * columns) != (high, wide):
        return None
    picks = channel[:, :block, :block]
    regular = np.array_equal(channel, np.tile(picks, (rows, columns)))
    if not (regular and (row == y // block).all() and (column == x // block).all()):
        return None
    if (picks == picks[:, :1, :1]).all():
        picked = _pick(editor, view.root, picks[:, 0, 0], channels)
        modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return editor.add("Resize", picked, "", [1, 1, block, block], **modes)
    picked = _pick(editor, view.root, picks.transpose(1, 2, 0).ravel(), channels)
    return editor.add("DepthToSpace", picked, blocksize=block)


def name_moves(model: onnx.ModelProto) -> None:
    source, editor = Source(model), Editor(model)
    views: dict[str, _View] = {}

    def view_of(name: str) -> _View:
        shape = source.shapes[name]
        return views.get(name) or _View(
            name, np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
        )

    def replace(node: onnx.NodeProto) -> str | None:
        live, result = source.live_inputs(node), node.output[0]
        data = list(node.input) if node.op_type == "Concat" else node.input[:1]
        roots = {views[name].root if name in views else name for name in live}
        if node.op_type not in _MOVES or live != data or len(roots) != 1:
            return None
        (root,) = roots
        if len(source.shapes.get(root, ())) != 4 or not source.is_map(root):
            return None
        feeds = {name: source.constants[name] for name in node.input if name in source.constants}
        feeds |= {name: view_of(name).positions for name in live}
        views[result] = _View(root, evaluate(node, feeds, opset(model))[0])
        plain = _name(editor, views[result], source.shapes[root])
        if plain == root:
            return editor.add("Identity", root, output=result)
        if plain:
            editor.nodes[-1].output[0] = result
        return plain

    editor.rewrite(replace)
