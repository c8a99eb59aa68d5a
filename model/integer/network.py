"""The whole frozen network."""

from collections.abc import Sequence

from torch import Tensor

from irdc.hw.driver.spec import Spec
from irdc.model.networks.blueprint import IMAGE
from irdc.model.networks.graph import ModuleGraph


class Subnetwork(ModuleGraph):
    """A graph with one input, whose last node gives its one output."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.source = source

    def forward(self, x: Tensor) -> Tensor:
        return self.run({self.source: x}, [next(reversed(self.inputs))])[0]


class IntegerModel(ModuleGraph):
    """Pixels from 0 to 255 in NCHW to one tensor a head, in the units that the driver decodes.

    `roi_head` runs apart, on the regions that the driver pools.
    """

    trained_on: str | None = None

    def __init__(
        self, spec: Spec, outputs: Sequence[str], roi_head: Subnetwork | None = None
    ) -> None:
        super().__init__()
        self.spec, self.outputs, self.roi_head = spec, outputs, roi_head

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.run({IMAGE: image}, self.outputs))
