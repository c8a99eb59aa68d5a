"""The streams of a design that was built with --video: its pixels, and its heads' packets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .bundle import Bundle
from .decode import Detection
from .detector import Detector, HostEngine, Outputs
from .errors import IrdcError
from .letterbox import Picture
from .selection import USUAL, Selection
from .spec import Spec


def tdata(picture: Picture) -> NDArray[np.uint32]:
    """Each RGB pixel as AXI4-Stream video carries it: green in bits 7:0, then blue, then red."""
    return picture.astype(np.uint32) @ np.array([1 << 16, 1, 1 << 8], np.uint32)


def unpack(spec: Spec, packets: Sequence[Any]) -> Outputs:
    """Each head as [rows, columns, channels], from its packet: bytes, or an array of any type."""
    sizes = [memoryview(packet).nbytes for packet in packets]
    expected = [2 * head.cells * head.channels for head in spec.heads]
    if sizes != expected:
        raise IrdcError(f"a frame gives a packet for each head, of {expected} bytes, not {sizes}")
    return [
        np.frombuffer(bytes(packet), "<i2").reshape(head.rows, head.columns, head.channels)
        for packet, head in zip(packets, spec.heads, strict=True)
    ]


class _Computed(NamedTuple):
    """A network whose work the hardware has done."""

    spec: Spec
    outputs: Outputs

    def run(self, _: Picture) -> Outputs:
        return self.outputs


class Decoder:
    """Turns one frame's packets into detections, in the pixels of the video."""

    def __init__(self, folder: str | Path) -> None:
        bundle = Bundle.open(folder)
        self.spec, self._roi_head = bundle.spec, bundle.roi_head()
        self._blank = np.zeros((self.spec.height, self.spec.width, 3), np.uint8)

    def detect(
        self,
        packets: Sequence[Any],
        threshold: float | None = None,
        *,
        selection: Selection = USUAL,
    ) -> list[Detection]:
        engine = HostEngine(_Computed(self.spec, unpack(self.spec, packets)), self._roi_head)
        return Detector(engine).detect(self._blank, threshold, selection=selection)
