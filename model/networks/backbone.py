"""Any of timm's ResNets as the body of a float teacher."""

from functools import partial
from typing import Any

import timm
import torch
from torch import Tensor, nn

from irdc.hw.driver.errors import IrdcError
from irdc.model.networks.blocks import Builder
from irdc.model.networks.blueprint import SAME, Node, Window
from irdc.model.networks.bodies import Stages
from irdc.model.networks.layers import BatchNorm


def timm_resnet(key: str, name: str, stages: int, pretrained: bool) -> Any:
    if not timm.models.is_model_in_modules(name, ["resnet"]) or stages > 4:
        raise IrdcError(f"network.{key}: {name} is not a timm ResNet with {stages} stages")
    try:
        return timm.create_model(
            name, pretrained, features_only=True, out_indices=range(1, stages + 1)
        )
    except (OSError, RuntimeError) as error:
        raise IrdcError(f"cannot fetch the pretrained {name}: {error}") from None


class Normalise(nn.Module):
    """Pixels, as a timm model expects them."""

    mean: Tensor
    std: Tensor

    def __init__(self, resnet: Any) -> None:
        super().__init__()
        for key in ("mean", "std"):
            value = 255 * torch.tensor(resnet.pretrained_cfg[key]).view(3, 1, 1)
            self.register_buffer(key, value, persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.std


def stages(net: Builder) -> Stages:
    """`network.backbone`'s own modules, as the body of a float teacher."""
    resnet = timm_resnet(
        "backbone", net.network.backbone, len(net.network.widths), pretrained=False
    )
    ends = {stage["module"]: stage for stage in resnet.feature_info.get_dicts()}
    x = net.add("normalise", partial(Normalise, resnet), [net.image])
    maps: Stages = {}
    for name in resnet:
        x = net.add(f"backbone.{name}", partial(resnet.get_submodule, name), [x])
        if name in ends:
            width, stride = ends[name]["num_chs"], ends[name]["reduction"]
            shape = {
                "channels": width,
                "stride": stride,
                "resize": Window(1, stride // x.stride).output_size,
            }
            x = maps[f"stage{len(maps) + 1}"] = net.add(f"ends.{name}", nn.Identity, [x], **shape)
    return maps


def hidden(net: Builder, name: str, x: Node) -> Node:
    """The layer between such a body and each output."""
    coding, norm = x.coding._replace(kind=net.stream), partial(BatchNorm, gain=1)
    width = x.channels // 2
    return net.conv(f"{name}.hidden", x, width, SAME, coding, quantiser=lambda: None, norm=norm)
