"""What a build aims at: the board, the clock, the rate, and the room that it may take."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from irdc.flow.boards import Board
from irdc.hw.driver.errors import IrdcError

DATAFLOW, LOOPED = SCHEDULES = "dataflow", "looped"
DEFAULT_CLOCK_MHZ = 100.0
CLOCK_RANGE_MHZ = 1, 500


class DoesNotFit(IrdcError):
    """A schedule has no design for a target. It says why, and what would help on that board."""


@dataclass(frozen=True)
class Target:
    board: Board
    clock_mhz: float = DEFAULT_CLOCK_MHZ  # What the design is made and predicted for.
    fps: float | None = None  # None asks for the fastest design that fits.
    schedule: str | None = None  # None lets the compiler choose.
    budget: Mapping[str, float] = field(default_factory=dict)  # The user's caps, shell included.
    hardware: Mapping[str, Any] | None = None  # The parameters of an existing looped design.
    video: bool = False  # The design takes AXI4-Stream video, and has no registers or memory ports.

    def __post_init__(self) -> None:
        if self.fps is not None and not 1e-3 <= self.fps < math.inf:
            raise IrdcError(f"the frame rate must be at least 0.001, not {self.fps:g}")
        slowest, fastest = CLOCK_RANGE_MHZ
        if not slowest <= self.clock_mhz <= fastest:
            raise IrdcError(
                f"the clock must be from {slowest} to {fastest} MHz, not {self.clock_mhz:g}"
            )
        if self.schedule not in (None, *SCHEDULES):
            raise IrdcError(f"the schedule must be dataflow or looped, not {self.schedule}")
        if self.video and self.schedule != DATAFLOW:
            raise IrdcError("only a dataflow design can take video: a looped one works from memory")
