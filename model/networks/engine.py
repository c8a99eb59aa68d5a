"""An engine for the driver's `DetectionModel` that runs a network as it is trained, in PyTorch."""

from collections.abc import Callable, Generator, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from irdc.hw.driver.decode import select
from irdc.hw.driver.detector import Inference
from irdc.hw.driver.letterbox import Picture, Placement, letterbox
from irdc.hw.driver.spec import UNIT
from irdc.hw.driver.tiles import Tiled, batches
from irdc.model.networks.model import DetectionModel

BATCH = 8


class TorchEngine:
    def __init__(self, network: DetectionModel, dtype: torch.dtype = torch.float32) -> None:
        self.network, self.spec, self.dtype = network.eval(), network.spec, dtype
        self.device = next(network.parameters()).device

    def _run(self, function: Callable[[Tensor], Any], values: np.ndarray) -> Any:
        reduced = self.dtype != torch.float32
        with torch.no_grad(), torch.autocast(self.device.type, torch.bfloat16, reduced):
            return function(torch.from_numpy(values).to(self.device))

    def roi_head(self, regions: np.ndarray) -> np.ndarray:
        return UNIT * self._run(self.network.regions, regions / UNIT).float().cpu().numpy()

    def _infer(self, pictures: list[Picture], level: int) -> Generator[Inference, None, None]:
        size = self.spec.height, self.spec.width
        pixels = np.stack([letterbox(picture, *size) for picture in pictures]).transpose(0, 3, 1, 2)
        heads = self._run(self.network, pixels)
        outputs = [UNIT * head.permute(0, 2, 3, 1).float().cpu().numpy() for head in heads]
        for n, picture in enumerate(pictures):
            candidates = [select(output[n].clip(-(2**15), 2**15 - 1), level) for output in outputs]
            yield Inference(Placement.of(picture.shape, *size), candidates)

    def stream(
        self, images: Iterable[Picture | Tiled], level: int, depth: int | None = None
    ) -> Generator[Inference, None, None]:
        for batch in batches(images, depth or BATCH):
            yield from self._infer(batch, level)

    def close(self) -> None:
        pass
