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

from irdc.model.networks import layers
from irdc.model.networks.model import DetectionModel
from irdc.model.quantisers.activations import STEP, FixedPoint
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


def stock(layer: nn.Module) -> nn.Module:
    """The same layer, made of Brevitas's own quantisers."""
    if isinstance(layer, FixedPoint):
        return fixed_point(*layer.kind)
    if isinstance(layer, layers.Activation) and layer.norm:
        sign = QuantIdentity(quant.SignedBinaryActPerTensorConst)
        return nn.Sequential(nn.BatchNorm2d(layer.norm.num_features), sign)
    if not isinstance(layer, layers.Conv):
        return layer
    shape = layer.in_channels, layer.out_channels, layer.kernel_size, layer.stride
    if layer.norm is None:
        return QuantConv2d(*shape, weight_quant=SIX_BITS)
    weights = quant.SignedBinaryWeightPerTensorConst if layer.fill == -1 else SIX_BITS
    return nn.Sequential(
        nn.ConstantPad2d(layer.window.padding, layer.fill),
        QuantConv2d(*shape, bias=False, weight_quant=weights),
        nn.BatchNorm2d(layer.out_channels),
        stock(layer.rounding),
    )


def plain_step(pixels: Tensor, truth: Truth) -> Callable[[], None]:
    network = DetectionModel(load_recipe("irdc-voc"), CLASSES)
    for name in network.inputs:
        network.set_submodule(name, stock(network.get_submodule(name)))
    optimiser = torch.optim.AdamW(network.to(pixels.device).parameters())

    def step() -> None:
        heads = network(pixels.contiguous())
        classes, boxes = label_losses(predictions(heads, network.recipe.network.heads), truth)
        optimiser.zero_grad()
        (classes + 2 * boxes).backward()
        optimiser.step()

    return step


def irdc_step(
    pixels: Tensor, truth: Truth, network: DetectionModel, machine: Machine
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
        "irdc": irdc_step(pixels, truth, DetectionModel(recipe, CLASSES), machine),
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
