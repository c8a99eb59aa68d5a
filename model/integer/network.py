"""The whole frozen network."""

import re
from collections.abc import Sequence

from torch import Tensor

from irdc.hw.driver.spec import Spec
from irdc.model.networks.blueprint import IMAGE
from irdc.model.networks.graph import ModuleGraph


class _ExportedGraph(ModuleGraph):
    """ONNX export names a node by its module's last word, so `stage2.0.conv` is made one word."""

    def _path(self, name: str) -> str:
        return re.sub(r"\.(?!\d+$)", "/", name)


class Subnetwork(_ExportedGraph):
    """A graph with one input, whose last node gives its one output."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.source = source

    def forward(self, x: Tensor) -> Tensor:
        return self.run({self.source: x}, [next(reversed(self.inputs))])[0]


class IntegerModel(_ExportedGraph):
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
