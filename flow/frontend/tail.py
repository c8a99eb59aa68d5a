"""Divides a network between the accelerator and the host, which runs any float end of it."""

from typing import NamedTuple

import onnx

from irdc.flow.frontend import support
from irdc.flow.frontend.host import runs_on_host
from irdc.flow.frontend.nodes import PRODUCTS, QUANTISERS, Fault, refuse
from irdc.flow.frontend.source import Source
from irdc.hw.driver.errors import IrdcError


class Division(NamedTuple):
    handed_over: list[str]  # The tensors that the accelerator gives.
    tail: list[onnx.NodeProto]


def _possible_ends(source: Source, faults: dict[str, str]) -> set[str]:
    """The tensors that the accelerator can compute and is worth ending at.

    It does not end in a flattening, in padding, or in an activation that no quantiser follows.
    """
    able, curved, flat = {source.input}, set[str](), set[str]()
    for node in source.nodes:
        result, inputs = node.output[0], source.live_inputs(node)
        if result in faults or not able.issuperset(inputs):
            continue
        able.add(result)
        if node.op_type in PRODUCTS:
            continue
        flattens = node.op_type == "Reshape" and source.map_shape(inputs[0])[:2] != (1, 1)
        if flattens or node.op_type == "Pad" or flat.intersection(inputs):
            flat.add(result)
        bends = support.is_activation(source, node) and node.op_type not in support.CLIPS
        if bends or (curved.intersection(inputs) and node.op_type not in QUANTISERS):
            curved.add(result)
    return able - curved - flat


def faults_of(source: Source) -> dict[str, str]:
    """By each node's output, why the accelerator could not run it even if it were quantised."""
    found = {node.output[0]: support.fault(source, node) for node in source.nodes}
    return {name: reason for name, reason in found.items() if reason}


def refuse_before(
    source: Source, layers: list[str], faults: dict[str, str], more: list[Fault]
) -> None:
    """Name every faulty node that these layers' outputs depend on, and `more`."""
    needed = source.ancestors(layers) & faults.keys()
    refuse(
        [(node, faults[node.output[0]]) for node in source.nodes if node.output[0] in needed] + more
    )


def divide(source: Source) -> Division:
    """Every quantised layer goes on the accelerator, with as much after them as it can run."""
    faults = support.precision_faults(source) | faults_of(source)
    layers = [node for node in source.nodes if support.is_layer(source, node)]
    quantised = [node.output[0] for node in layers if source.made_by(node.input[1]) in QUANTISERS]
    if layers and not quantised:
        raise IrdcError(
            f"its weights are not quantised, from {layers[0].name!r} on: "
            "make an 8-bit copy with `irdc import --calibrate PICTURES`"
        )
    needed = source.ancestors(quantised)
    accelerated = source.ancestors(_possible_ends(source, faults))
    tail = [node for node in source.nodes if node.output[0] not in accelerated]
    stranded = [
        (node, "neither the accelerator nor the host runs it: end the network before it")
        for node in tail
        if node.output[0] not in needed and not runs_on_host(source, node)
    ]
    refuse_before(source, quantised, faults, stranded)
    wanted = [*(name for node in tail for name in source.live_inputs(node)), *source.outputs]
    handed_over = [name for name in wanted if name in accelerated]
    return Division(list(dict.fromkeys(handed_over)) if tail else handed_over, tail)
