"""ImageNet weights from timm, for a network's body."""

import torch
from torch import nn

from irdc.hw.driver.errors import IrdcError
from irdc.model.networks.backbone import Normalise, timm_resnet
from irdc.model.networks.layers import PIXEL_CENTRE, PIXEL_SCALE, Conv
from irdc.model.networks.model import DetectionModel


@torch.no_grad()
def _load_body(convs: list[Conv], name: str, stages: int) -> None:
    """Copy a timm ResNet's convolutions and batch norms into those of a body, in order."""
    resnet = timm_resnet("pretrained", name, stages, pretrained=True)
    filters = [m.weight for m in resnet.modules() if isinstance(m, nn.Conv2d)]
    norms = [m for m in resnet.modules() if isinstance(m, nn.BatchNorm2d)]
    if [conv.weight.shape for conv in convs] != [weight.shape for weight in filters]:
        raise IrdcError(
            f"network.pretrained: {name} has other layers than the body. A standard ResNet has "
            'method.order = "post-activation", shortcuts = false and downsample = "conv"'
        )
    # The stem reads (pixel − 128) / 64, so it takes up the difference from timm's normalising.
    normalise = Normalise(resnet)
    filters[0] /= normalise.std
    shift = (filters[0] * (PIXEL_CENTRE - normalise.mean)).sum((1, 2, 3))
    norms[0].get_buffer("running_mean").sub_(shift)
    filters[0] *= PIXEL_SCALE
    for conv, weight, norm in zip(convs, filters, norms, strict=True):
        conv.weight.copy_(weight)
        conv.get_submodule("norm").load_state_dict(norm.state_dict())


def load_pretrained(network: DetectionModel) -> None:
    settings = network.recipe.network
    stages = len(settings.resolved_body().stages)
    if settings.backbone:
        resnet = timm_resnet("backbone", settings.backbone, stages, pretrained=True)
        network.get_submodule("backbone").load_state_dict(resnet.state_dict())
    else:
        _load_body(list(network.convs(network.body_parts).values()), settings.pretrained, stages)
