"""The shell's queue of jobs, through its registers."""

from collections.abc import Callable
from typing import NamedTuple

from . import registers
from .bundle import Bundle
from .device import Device
from .errors import IrdcError

CLOCK_RANGE = 0.75, 1.01  # of the clock that the bundle was built for
POLL_CYCLES = 1000, 20_000  # the least and the most between two looks at STATUS, for a long frame

FAULTS = {
    registers.READ_ERROR: "memory answered with an error as the accelerator tried to read from it",
    registers.WRITE_ERROR: "memory answered with an error as the accelerator tried to write to it",
    registers.OUT_OF_BOUNDS: "the program tried to reach outside its buffers, and was stopped",
    registers.BAD_PROGRAM: "the engine met an instruction that it cannot run",
}


class Timing(NamedTuple):
    """A job's first and last cycles, counted without wrapping."""

    started: int
    done: int


class JobQueue:
    """Jobs finish in the order in which they were submitted, and at most SLOTS are in flight."""

    def __init__(self, bundle: Bundle, device: Device, timeout: float) -> None:
        self.bundle, self.device, self.timeout = bundle, device, timeout
        poll = min(max(POLL_CYCLES[0], bundle.cycles_per_frame // 8), POLL_CYCLES[1])
        self._poll = min(poll, bundle.cycles_per_frame) / (bundle.clock_mhz * 1e6)
        self._held: dict[int, int] = {}  # what each register of the slots was last given
        self._submitted = self._completed = self._collected = self._cycle = 0
        self._may_be_running = False

    def check_device(self) -> None:
        bundle, found = self.bundle, self.device.read(registers.IDENTITY)
        if found != bundle.id:
            raise IrdcError(
                f"the bitstream does not belong to {bundle.folder}: "
                f"its ID is {found:#010x}, and the bundle's is {bundle.id:#010x}"
            )
        if not CLOCK_RANGE[0] <= self.device.clock_mhz / bundle.clock_mhz <= CLOCK_RANGE[1]:
            raise IrdcError(
                f"the accelerator's clock is {self.device.clock_mhz:g} MHz, "
                f"but {bundle.folder} was built for {bundle.clock_mhz:g} MHz"
            )

    def is_running(self) -> bool:
        return bool(self.device.read(registers.STATUS) & registers.RUNNING)

    def restart(self) -> None:
        """Reset the accelerator, and start it with an empty queue."""
        self.check_device()
        self._may_be_running = True  # An earlier program may have left it so.
        self.stop()
        self._held.clear()
        self._submitted = self._completed = self._collected = 0
        self._may_be_running = True
        self.device.write(registers.CONTROL, 1)

    def stop(self) -> None:
        """Return once the accelerator is in reset, with no burst under way."""
        device = self.device
        if self._may_be_running and device.read(registers.IDENTITY) == self.bundle.id:
            device.write(registers.CONTROL, 0)
            self._wait(
                lambda: bool(device.read(registers.STATUS) & registers.STOPPED),
                "the accelerator cannot stop, because memory has not answered it",
            )
        self._may_be_running = False

    def submit(self, words: registers.Words) -> None:
        slot = registers.slot_offset(self._submitted)
        for field, word in words.items():
            if self._held.get(slot + field) != word:
                self.device.write(slot + field, word)
                self._held[slot + field] = word
        self._submitted += 1
        self.device.write(registers.SUBMITTED, self._submitted & registers.FRAME_MASK)

    def oldest_is_done(self) -> bool:
        if self._completed > self._collected:
            return True
        status = self.device.read(registers.STATUS)
        finished = ((status >> registers.COMPLETED_SHIFT) - self._collected) & registers.FRAME_MASK
        if faults := [message for bit, message in FAULTS.items() if status & bit]:
            if not finished:  # Jobs that completed before the fault are sound.
                raise IrdcError(faults[0])
        elif not status & registers.RUNNING or self._collected + finished > self._submitted:
            raise IrdcError("the accelerator was reset or reprogrammed while it was running")
        self._completed += finished
        return finished > 0

    def collect(self) -> Timing:
        """Wait for the oldest job, and free its slot."""
        self._wait(self.oldest_is_done, "the accelerator has hung: it has finished no frame")
        slot = registers.slot_offset(self._collected)
        started = self.device.read(slot + registers.STARTED)
        done = self.device.read(slot + registers.DONE)
        self._collected += 1
        self._cycle += (done - self._cycle) % 2**32
        return Timing(self._cycle - (done - started) % 2**32, self._cycle)

    def _wait(self, condition: Callable[[], bool], failure: str) -> None:
        deadline = self.device.now() + self.timeout
        while True:
            late = self.device.now() > deadline  # First, in case the host itself is held up.
            if condition():
                return
            if late:
                raise IrdcError(f"{failure} for {self.timeout * 1e3:.3g} ms")
            self.device.sleep(self._poll)
