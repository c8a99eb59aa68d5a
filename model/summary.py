"""A network's parameters, size and operations, counted as BiDet and IR-DC Net count them."""

from typing import NamedTuple

import torch
from torch import nn

from irdc.hw.driver.regions import POOLED
from irdc.model.networks.blocks import Block
from irdc.model.networks.model import DetectionModel
from irdc.model.recipe.schema import Method

REAL_BITS = 32
WORD_BITS = 64  # A processor does this many XNORs in one operation.


class Summary(NamedTuple):
    parameters: int
    megabytes: float  # Of 2²⁰ bytes, with 32 bits for each parameter outside the blocks' filters
    macs: int  # Multiply-accumulates in a frame
    block_macs: int  # Those of the blocks
    mflops: float  # The others, and the blocks' at a discount, in millions


def _costs(method: Method) -> tuple[int, float]:
    """The bits of a block's weight, and the share of an operation that its multiply counts as."""
    if method.weights == "float":
        return REAL_BITS, 1
    bits = 2 if method.weights == "ternary" else method.weight_bits
    if method.activation_bits == REAL_BITS:
        return bits, 1 / 4
    both = bits + method.activation_bits
    return bits, (1 if both == 2 else both) / WORD_BITS


@torch.no_grad()
def summarise(network: DetectionModel) -> Summary:
    macs: dict[nn.Module, int] = {}

    def count(conv: nn.Conv2d, _: object, output: torch.Tensor) -> None:
        macs[conv] = output.numel() * conv.weight[0].numel()

    convs = [module for module in network.modules() if isinstance(module, nn.Conv2d)]
    hooks = [conv.register_forward_hook(count) for conv in convs]
    spec = network.eval().spec
    network(torch.zeros(1, 3, spec.height, spec.width))
    if spec.proposals:
        whole = set(macs)
        network.regions(torch.zeros(1, spec.heads[0].channels, POOLED, POOLED))
        macs |= {conv: macs[conv] * spec.proposals for conv in macs.keys() - whole}
    for hook in hooks:
        hook.remove()

    blocks = [module.conv for module in network.modules() if isinstance(module, Block)]
    parameters = sum(parameter.numel() for parameter in network.parameters())
    weights, block_macs = sum(c.weight.numel() for c in blocks), sum(macs[c] for c in blocks)
    bits, share = _costs(network.recipe.method)
    total = sum(macs.values())
    size = (REAL_BITS * (parameters - weights) + bits * weights) / 8 / 2**20
    return Summary(parameters, size, total, block_macs, (total - (1 - share) * block_macs) / 1e6)
