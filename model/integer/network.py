"""The whole frozen network."""

from collections.abc import Sequence

from torch import Tensor, nn

from irdc.hw.driver.spec import Spec
from irdc.model.integer.arithmetic import quantiser
from irdc.model.integer.types import PIXEL
from irdc.model.networks.wiring import through


class Chain(nn.Module):
    """Blocks and pools in turn, and then a head."""

    def __init__(self, blocks: Sequence[nn.Module], head: nn.Module) -> None:
        super().__init__()
        self.blocks, self.head = nn.ModuleList(blocks), head

    def forward(self, x: Tensor) -> Tensor:
        *_, last = through(self.blocks, x)
        return self.head(last)


class IntegerModel(nn.Module):
    """Pixels from 0 to 255 in NCHW to one tensor a head, in the units that the driver decodes.

    `heads` maps the number of blocks before a head to the head. `roi_head` is for the host to run.
    """

    def __init__(
        self,
        stem: nn.Module,
        blocks: Sequence[nn.Module],
        heads: dict[int, nn.Module],
        spec: Spec,
        roi_head: Chain | None = None,
    ) -> None:
        super().__init__()
        self.spec, self.taps = spec, sorted(heads)
        self.pixels = quantiser(*PIXEL)
        self.stem = stem
        self.blocks = nn.ModuleList(blocks[: self.taps[-1]])
        self.heads = nn.ModuleList(heads[tap] for tap in self.taps)
        self.roi_head = roi_head
        self.eval().requires_grad_(False)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        features = list(through(self.blocks, self.stem(self.pixels(image))))
        return tuple(head(features[tap]) for tap, head in zip(self.taps, self.heads, strict=True))
