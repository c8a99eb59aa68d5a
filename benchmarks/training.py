"""A training step of irdc-voc, against the same network written plainly in Brevitas.

The plain one has Brevitas's stock quantisers, float32, eager mode and AdamW. It shares irdc's
vectorised label loss and skips information retention, both to its advantage. Neither has a teacher.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import torch
from brevitas import quant
from brevitas.nn import QuantConv2d, QuantIdentity
from torch import Tensor, nn
from torch.nn import functional

from irdc.model.networks.blocks import DynamicScale
from irdc.model.networks.model import QuantisedModel
from irdc.model.quantisers import STEP
from irdc.model.recipe import load_recipe
from irdc.model.train.machine import Machine
from irdc.model.train.objective import Objective
from irdc.model.train.optimiser import Optimiser
from irdc.model.train.tasks.anchor_free import label_losses
from irdc.model.train.tasks.base import Truth
from irdc.model.train.tasks.boxes import predictions

CLASSES = [str(n) for n in range(20)]
SIX_BITS = quant.Int8WeightPerChannelFloat.let(bit_width=6)


def fixed_point(bits: int, signed: bool) -> QuantIdentity:
    full_scale = STEP * (2 ** (bits - 1) if signed else 2**bits - 1)
    settings = {"scaling_impl_type": "const", "scaling_init": full_scale}
    return QuantIdentity(quant.Int8ActPerTensorFloat, bit_width=bits, signed=signed, **settings)


class PlainBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, gated: bool) -> None:
        super().__init__()
        binary = quant.SignedBinaryWeightPerTensorConst
        self.residual = nn.Sequential(
            nn.BatchNorm2d(inputs),
            QuantIdentity(quant.SignedBinaryActPerTensorConst),
            nn.ConstantPad2d(1, -1),
            QuantConv2d(inputs, outputs, 3, stride, bias=False, weight_quant=binary),
            nn.BatchNorm2d(outputs),
            fixed_point(8, signed=True),
            DynamicScale(outputs) if gated else nn.Identity(),
        )
        self.stream = fixed_point(6, signed=False)
        self.stride, self.repeats = stride, outputs // inputs

    def forward(self, x: Tensor) -> Tensor:
        shortcut = functional.max_pool2d(x, 2) if self.stride == 2 else x
        shortcut = shortcut.repeat(1, self.repeats, 1, 1) if self.repeats > 1 else shortcut
        return self.stream(shortcut + self.residual(x))


def plain_step(pixels: Tensor, truth: Truth) -> Callable[[], None]:
    network = QuantisedModel(load_recipe("irdc-voc"), CLASSES)  # Only its wiring is kept.
    width = network.recipe.network.stem
    stem = QuantConv2d(3, width, 4, 4, bias=False, weight_quant=SIX_BITS)
    network.add_module("stem", nn.Sequential(stem, nn.BatchNorm2d(width), fixed_point(6, False)))
    network.blocks = nn.ModuleList(
        PlainBlock(b.conv.in_channels, b.conv.out_channels, b.conv.stride[0], b.gate is not None)
        for b in network.blocks
    )
    network.heads = nn.ModuleList(
        QuantConv2d(h.in_channels, h.out_channels, 1, weight_quant=SIX_BITS) for h in network.heads
    )
    optimiser = torch.optim.AdamW(network.to(pixels.device).parameters())

    def step() -> None:
        heads = network(pixels.contiguous() / 255)
        classes, boxes = label_losses(predictions(heads, network.recipe.network.heads), truth)
        optimiser.zero_grad()
        (classes + 2 * boxes).backward()
        optimiser.step()

    return step


def irdc_step(
    pixels: Tensor, truth: Truth, network: QuantisedModel, machine: Machine
) -> Callable[[], None]:
    objective = Objective(network, None, machine)
    learner = objective.learner
    optimiser = Optimiser(learner, learner.latent, network.recipe.optimiser, machine.dtype)

    def step() -> None:
        objective(pixels, truth, 0.5)["loss"].backward()
        optimiser.step(0.5)

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", action="append", default=[], help="such as precision=float32")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    recipe = load_recipe("irdc-voc", ["batch_size=16", *args.set])
    machine, batch = Machine(recipe), recipe.batch_size

    torch.manual_seed(0)
    pixels = torch.randint(256, (batch, *recipe.image_size, 3), dtype=torch.uint8)
    pixels = pixels.permute(0, 3, 1, 2).to(machine.device)
    pictures = torch.arange(batch).repeat(3)
    boxes = (min(recipe.image_size) / 2 * torch.rand(len(pictures), 2, 2)).cumsum(1).flatten(1)
    fields = pictures, boxes, pictures % len(CLASSES), pictures < 0
    truth = Truth(*(field.to(machine.device) for field in fields))
    steps = {
        "plain Brevitas": plain_step(pixels, truth),
        "irdc": irdc_step(pixels, truth, QuantisedModel(recipe, CLASSES), machine),
    }
    seconds: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(1 + args.rounds):
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            if machine.device.type == "cuda":
                torch.cuda.synchronize()
            seconds[name].append(time.perf_counter() - start)

    print(f"{machine.device.type}, {torch.get_num_threads()} threads, irdc in {machine.dtype}")
    rates = {name: batch / statistics.median(times[1:]) for name, times in seconds.items()}
    for name, rate in rates.items():
        print(f"{name:15}{rate:7.1f} images/s, after a first step of {seconds[name][0]:.0f} s")
    print(f"ratio {rates['irdc'] / rates['plain Brevitas']:.2f}")


if __name__ == "__main__":
    main()
