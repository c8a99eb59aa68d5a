"""A bundle's RTL as an engine for `Detector`, whichever way it takes its pictures."""

from typing import Any

from irdc.hw.driver import feeds
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.detector import Engine
from irdc.sim.board import SimulatedBoard
from irdc.sim.video import SimulatedVideo


def simulated(bundle: Bundle, *, self_test: bool = True, **options: Any) -> Engine:
    """`self_test` is the driver's, which video does not pass through. `options` are the bench's."""
    if bundle.feed == feeds.VIDEO:
        return SimulatedVideo(bundle, **options)
    return Accelerator(bundle, SimulatedBoard(bundle.folder, **options), self_test=self_test)
