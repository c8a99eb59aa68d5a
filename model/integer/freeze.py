"""From the trained network to its integer twin. Values here are counts of the stream's step."""

import torch
from brevitas.nn import QuantConv2d
from torch import Tensor, nn

from irdc.hw.driver.spec import UNIT
from irdc.model.catalog import FloatNetworkError
from irdc.model.integer import layers
from irdc.model.integer.arithmetic import Requantiser, quantiser
from irdc.model.integer.gate import DynamicScale
from irdc.model.integer.network import Chain, IntegerModel
from irdc.model.integer.types import OUTPUT, PIXEL, Integer
from irdc.model.networks import blocks
from irdc.model.networks.blocks import PIXEL_CENTRE, PIXEL_SCALE, BatchNorm
from irdc.model.networks.model import DetectionModel, QuantisedModel
from irdc.model.networks.plan import Output
from irdc.model.quantisers import STEP


def _affine(norm: BatchNorm) -> tuple[Tensor, Tensor]:
    """The gain and bias that a batch norm applies in eval mode."""
    gain = norm.weight.double() * torch.rsqrt(norm.running_var.double() + norm.eps)
    return gain, norm.bias - gain * norm.running_mean


def _integers(conv: QuantConv2d) -> tuple[Tensor, Tensor, int]:
    """A convolution's integer weights, each filter's step, and the bits that they take."""
    weight, step, _, bits = conv.weight_quant.tensor_quant(conv.weight)
    return (weight / step).round(), torch.as_tensor(step).flatten().double(), int(bits)


def _stem(stem: blocks.Stem, stream: Integer) -> layers.MultiBitConv:
    weight, step, bits = _integers(stem.conv)
    gain, bias = _affine(stem.norm)
    scale = step / PIXEL_SCALE
    offset = PIXEL_CENTRE * weight.sum((1, 2, 3))
    return layers.MultiBitConv(
        weight,
        gain * scale / STEP,
        (bias - gain * scale * offset) / STEP,
        weight_bits=bits,
        takes=PIXEL,
        gives=stream,
        stride=stem.conv.stride[0],
        padding=stem.padding,
        centre=stem.norm.running_mean / scale + offset,
    )


def _block(block: nn.Module, stream: Integer, activation_bits: int) -> nn.Module:
    if not isinstance(block, blocks.Block):
        return block  # A pool is the same on integers.
    slope, offset = _affine(block.threshold)
    top = 2**activation_bits - 1  # The integer that an activation of 1 becomes.
    activation: layers.Sign | Requantiser
    if block.signs:
        activation = layers.Sign(-offset / slope / STEP, stream)
    else:
        reach, centre = torch.full_like(slope, 2**stream.bits), block.threshold.running_mean / STEP
        activation = Requantiser(
            slope * STEP * top, offset * top, reach, activation_bits, False, centre
        )
    weight, step, bits = _integers(block.conv)
    gain, bias = _affine(block.norm)
    dsf = None
    if gate := block.gate:
        dsf = DynamicScale(gate.channel.weight, gate.pixel.weight, block.plan.pixels, STEP)
    return layers.Block(
        block.plan,
        activation,
        weight,
        gain * step / top / STEP,
        bias / STEP,
        kind=stream,
        weight_bits=bits,
        dsf=dsf,
        centre=block.norm.running_mean / step * top,
    )


def _head(head: nn.Module, plan: Output, stream: Integer) -> nn.Module:
    if not isinstance(head, blocks.Head):
        return quantiser(*stream)  # The feature map itself
    weight, step, bits = _integers(head)
    conv = layers.MultiBitConv(
        weight,
        step * STEP * UNIT,
        head.bias * UNIT,
        weight_bits=bits,
        takes=stream,
        gives=OUTPUT,
        padding=plan.kernel // 2,
    )
    rows, columns = plan.tap.size
    return nn.Sequential(layers.Mean(rows * columns, stream), conv) if plan.averaged else conv


@torch.no_grad()
def freeze(trained: DetectionModel) -> IntegerModel:
    """The integer network for a trained one on the CPU, at its recipe's image size."""
    recipe = trained.recipe
    if recipe.method.is_float or not isinstance(trained, QuantisedModel):
        raise FloatNetworkError(
            "a network with float weights or activations has no integer form, and so no hardware"
        )
    plan, stream = trained.plan, Integer(recipe.network.stream_bits, recipe.network.signed)
    frozen = [_block(block, stream, recipe.method.activation_bits) for block in trained.blocks]
    heads = {
        plan.trunk.index(output.tap.depth - 1) + 1: _head(head, output, stream)
        for head, output in zip(trained.heads, plan.outputs, strict=True)
    }
    roi_head = None
    if trained.last and plan.last:
        roi_head = Chain([frozen[n] for n in plan.regional], _head(trained.last, plan.last, stream))
    stem = _stem(trained.stem, stream)
    return IntegerModel(stem, [frozen[n] for n in plan.trunk], heads, plan.spec, roi_head)
