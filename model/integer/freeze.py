"""From the trained network to its integer twin: the same graph, with each layer's twin."""

from functools import singledispatch

import torch
from torch import Tensor, nn

from irdc.model.catalog import FloatNetworkError
from irdc.model.integer import gate, layers
from irdc.model.integer.arithmetic import Requantiser, quantiser
from irdc.model.integer.network import IntegerModel, Subnetwork
from irdc.model.networks import layers as trained
from irdc.model.networks.blueprint import REGIONS, Node
from irdc.model.networks.model import DetectionModel
from irdc.model.quantisers.activations import SIGN, Coding, FixedPoint
from irdc.model.quantisers.weights import PerFilter, Uniform


def _affine(norm: trained.BatchNorm) -> tuple[Tensor, Tensor]:
    """The gain and bias that a batch norm applies in eval mode."""
    gain = norm.weight.double() * torch.rsqrt(norm.running_var.double() + norm.eps)
    return gain, norm.bias - gain * norm.running_mean


def _longest_sum(weights: nn.Module) -> int:
    """A sum that can pass this is narrowed, or float32 would leave its gain too few bits.

    The higher limits keep the integers of networks that were stored in format 1.
    """
    if isinstance(weights, Uniform):
        return 2**17
    return 2**22 if isinstance(weights, PerFilter) else 2**19


def step_and_zero(coding: Coding) -> tuple[float, int]:
    """A frozen map's real values are step · (n − zero). Any map of one bit is frozen as ±1."""
    step = coding.step.value.item()
    if coding.kind.bits == 1 and coding.kind != SIGN:
        return step / 2, -1
    return step, coding.zero


@singledispatch
def _twin(layer: nn.Module, node: Node, pixels: int) -> nn.Module:
    """`pixels` is the size of the layer's input. Pools and routing are the same on integers."""
    return node.make()


@_twin.register
def _(layer: trained.Pixels | FixedPoint, node: Node, pixels: int) -> nn.Module:
    return quantiser(*node.coding.kind)


@_twin.register
def _(layer: trained.Mean, node: Node, pixels: int) -> nn.Module:
    return layers.Mean(pixels, node.coding.kind)


@_twin.register
def _(layer: trained.DynamicScale, node: Node, pixels: int) -> nn.Module:
    step, _ = step_and_zero(node.coding)
    return gate.DynamicScale(layer.channel.weight, layer.pixel.weight, pixels, step)


@_twin.register
def _(layer: trained.Activation, node: Node, pixels: int) -> nn.Module:
    takes, gives = node.inputs[0].coding, node.coding
    before, after = takes.step.value.item(), gives.step.value.item()
    ones = torch.ones(node.channels, dtype=torch.float64)
    slope, offset = (ones, 0 * ones) if layer.norm is None else _affine(layer.norm)
    if gives.kind.bits == 1:
        level = 0 if gives.kind == SIGN else after / 2 * (1 + 1e-9)  # A half rounds to 0.
        return layers.Sign((level - offset) / slope / before, takes.kind)
    centre = None if layer.norm is None else layer.norm.running_mean / before
    reach = ones * 2**takes.kind.bits
    return Requantiser(slope * before / after, offset / after, reach, *gives.kind, centre)


@_twin.register
def _(layer: trained.Conv, node: Node, pixels: int) -> nn.Module:
    assert layer.quantiser is not None
    value, step, _, bits = layer.quantiser(layer.weight)
    weight = (value / step).round()
    takes = node.inputs[0].coding
    (before, zero), (after, _) = step_and_zero(takes), step_and_zero(node.coding)
    # The real sum is scale · (weight ∗ n − offset).
    scale, offset = torch.as_tensor(step).flatten().double() * before, zero * weight.sum((1, 2, 3))
    gain, bias = (1.0, layer.bias) if layer.norm is None else _affine(layer.norm)
    return layers.Conv(
        weight,
        gain * scale / after,
        (bias - gain * scale * offset) / after,
        layer.window,
        weight_bits=int(bits),
        takes=takes.kind,
        gives=node.coding.kind,
        groups=layer.groups,
        centre=None if layer.norm is None else layer.norm.running_mean / scale + offset,
        longest=_longest_sum(layer.quantiser),
    )


@torch.no_grad()
def freeze(network: DetectionModel) -> IntegerModel:
    """The integer network for a trained one on the CPU, at the picture size of its spec."""
    if network.recipe.is_float:
        raise FloatNetworkError(
            "a network with float weights or activations has no integer form, and so no hardware"
        )
    blueprint, spec = network.blueprint, network.spec
    sizes = blueprint.sizes((spec.height, spec.width))
    roi_head = Subnetwork(REGIONS)
    outputs = [node.name for node in blueprint.outputs]
    frozen = IntegerModel(spec, outputs, roi_head if blueprint.roi_output else None)
    frozen.trained_on = network.trained_on
    for node in blueprint.nodes:
        if inputs := [each.name for each in node.inputs]:
            rows, columns = sizes[inputs[0]]
            twin = _twin(network.get_submodule(node.name), node, rows * columns)
            regional = inputs[0] == REGIONS or inputs[0] in roi_head.inputs
            (roi_head if regional else frozen).add_node(node.name, twin, inputs)
    return frozen.eval().requires_grad_(False)
