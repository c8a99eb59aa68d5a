"""How much noise in each channel harms a network's outputs.

For small white noise that is the sum of squares of a Jacobian. Hutchinson's estimate of it is to
backpropagate random signs from the outputs, and square what arrives.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import onnx

from irdc.flow.frontend import pointwise, runtime, support
from irdc.flow.frontend.nodes import PRODUCTS
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.windows import filters_of, pixels_under

PICTURES = 3
_NUDGE = 0.01  # For an activation's slope.

Planes = dict[str, np.ndarray]  # Tensors as [channels, pixels].


def _through_window(
    source: Source, node: onnx.NodeProto, gradient: np.ndarray, values: Planes
) -> np.ndarray:
    """Of a layer or a pool, tap by tap."""
    places, (rows, columns, channels) = pixels_under(source, node), source.map_shape(node.input[0])
    total = np.zeros((channels, rows * columns + 1), np.float32)
    filters = None if "Max" in node.op_type else filters_of(source, node).astype(np.float32)
    for down, across in np.ndindex(places.shape[2:]):
        taps = places[:, :, down, across].ravel()
        if filters is None:
            reached = values[node.input[0]].take(taps, 1, mode="clip") == values[node.output[0]]
            total[:, taps] += gradient * reached
        else:
            groups = channels // filters.shape[3]
            weights = filters[:, down, across].reshape(groups, -1, filters.shape[3]).swapaxes(1, 2)
            reaching = weights @ gradient.reshape(groups, -1, len(taps))
            total[:, taps] += reaching.reshape(channels, -1)
    return total[:, :-1]


def _through_move(
    source: Source, node: onnx.NodeProto, gradient: np.ndarray, name: str
) -> np.ndarray:
    """Run the node on the positions of one of its inputs, from 1, to see where each value goes."""
    feeds = {x: np.zeros(source.shapes[x], np.float32) for x in source.live_inputs(node)}
    feeds[name] += np.arange(1, feeds[name].size + 1).reshape(source.shapes[name])
    (places,) = runtime.run_part(source, feeds, node.output[:1])
    total = np.bincount(places.ravel().astype(int), gradient.ravel(), feeds[name].size + 1)
    return total[1:].astype(np.float32).reshape(source.shapes[name][1], -1)


def _backward(source: Source, node: onnx.NodeProto, gradient: np.ndarray, values: Planes) -> Planes:
    inputs, result = source.live_inputs(node), node.output[0]
    if node.op_type in (*PRODUCTS, *support.POOLS):
        return {inputs[0]: _through_window(source, node, gradient, values)}
    if support.is_affine(source, node):
        return {inputs[0]: gradient * pointwise.affine(source, node)[0][:, None].astype(np.float32)}
    if support.is_sum(source, node):
        return {inputs[0]: gradient, inputs[1]: -gradient if node.op_type == "Sub" else gradient}
    if support.is_activation(source, node):
        root = source.lineages[result][1]
        nudged = pointwise.function_of(source, root, result)(values[root].reshape(-1, 1) + _NUDGE)
        slopes = (nudged.reshape(gradient.shape).astype(np.float32) - values[result]) / _NUDGE
        return {root: gradient * slopes}
    return {name: _through_move(source, node, gradient, name) for name in inputs}


def sensitivities(
    source: Source, ends: Sequence[str], feeds: Sequence[np.ndarray]
) -> dict[str, np.ndarray]:
    """For each tensor and channel: the squared error in `ends` that noise of variance 1 makes."""
    needed, rng = source.ancestors(ends), np.random.default_rng(0)
    nodes = [node for node in source.nodes if node.output[0] in needed]
    names = [node.output[0] for node in nodes]
    session, feeds = runtime.session(source, [source.input], names), feeds[:PICTURES]
    found: defaultdict[str, np.ndarray] = defaultdict(lambda: np.full(1, 1e-30))
    for feed in feeds:
        results = zip(
            [source.input, *names], [feed, *session.run(None, {source.input: feed})], strict=True
        )
        values = {name: x.reshape(x.shape[1], -1) for name, x in results}
        gradients = {
            name: rng.choice(np.array([-1, 1], np.float32), values[name].shape) for name in ends
        }
        for node in reversed(nodes):
            if (gradient := gradients.pop(node.output[0], None)) is not None:
                harm = np.square(gradient).sum(1) / len(feeds)
                found[node.output[0]] = found[node.output[0]] + harm
                for name, more in _backward(source, node, gradient, values).items():
                    gradients[name] = gradients.get(name, 0) + more
    return found
