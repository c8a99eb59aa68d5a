"""Random networks whose activations vary, so that checks of their hardware mean something."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from irdc.hw.driver.regions import POOLED
from irdc.model.networks.blueprint import Size
from irdc.model.networks.model import DetectionModel
from irdc.model.recipe.schema import Recipe

LONGEST_SIDE = 320  # A batch norm's statistics hardly depend on the picture's size.
PIXELS = 2**17  # About this many are enough to measure them.


def _pictures(size: Size) -> Tensor:
    """Noise with detail at several scales, as photographs have."""
    height, width = (min(side, LONGEST_SIDE) for side in size)
    count = min(max(PIXELS // (height * width), 2), 8)
    grids = (torch.randn(count, 3, -(-height // n), -(-width // n)) for n in (1, 1, 4, 16))
    noise = torch.stack([functional.interpolate(grid, (height, width)) for grid in grids]).sum(0)
    pixels = (128 + 36 * noise).round().clamp(0, 255)
    return pixels.contiguous(memory_format=torch.channels_last)


@torch.no_grad()
def random_model(recipe: Recipe, classes: Sequence[str]) -> DetectionModel:
    """The same for the same `recipe.seed`. Its batch norms have seen pictures."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        network = DetectionModel(recipe, classes)
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.train().momentum = 1.0
        for name, parameter in network.named_parameters():
            if name.endswith("norm.bias"):
                parameter.add_(0.3 * torch.randn_like(parameter))
            elif name.endswith("output.weight"):
                parameter.mul_(10)
        features, *_ = network(_pictures(recipe.image_size))
        if network.spec.proposals:
            crops = functional.adaptive_max_pool2d(features, POOLED)
            network.regions(torch.cat([crops, functional.interpolate(features, POOLED)]))
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d) and module.running_var is not None:
            # On a map of a cell or two, some channels happen not to vary in so few pictures.
            module.running_var.clamp_(min=module.running_var.mean() / 4)
    return network.eval().requires_grad_(False)
