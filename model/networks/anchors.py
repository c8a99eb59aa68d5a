"""The widths and heights of torchvision's anchors, in whole pixels.

torchvision takes a second to import, so only the networks that have anchors do.
"""

from typing import Any

import torch

from irdc.model.networks.blueprint import Anchors, Size

SSD_SCALES = 0.1, 0.2, 0.37, 0.54, 0.71, 0.88, 1.05  # SSD300's, for VOC
SSD_RATIOS = [2], [2, 3], [2, 3], [2, 3], [2], [2]
PROPOSAL_SIDES = 128, 256, 512  # For a picture whose shorter side is
PROPOSAL_PICTURE = 600


def _of_one_cell(generator: Any, size: Size) -> Anchors:
    from torchvision.models.detection.image_list import ImageList

    picture = ImageList(torch.empty(1, 0, *size), [size])
    (boxes,) = generator(picture, [torch.empty(1, 0, 1, 1)])
    sides = (boxes[:, 2:] - boxes[:, :2]).round().clamp_min(1).int()
    return tuple((width, height) for width, height in sides.tolist())


def ssd(size: Size, maps: int) -> list[Anchors]:
    from torchvision.models.detection.anchor_utils import DefaultBoxGenerator

    return [
        _of_one_cell(DefaultBoxGenerator([ratios], scales=SSD_SCALES[n : n + 2], clip=False), size)
        for n, ratios in enumerate(SSD_RATIOS)
    ][-maps:]


def proposals(size: Size) -> Anchors:
    from torchvision.models.detection.anchor_utils import AnchorGenerator

    sides = tuple(side * min(size) / PROPOSAL_PICTURE for side in PROPOSAL_SIDES)
    return _of_one_cell(AnchorGenerator((sides,), ((0.5, 1.0, 2.0),)), size)
