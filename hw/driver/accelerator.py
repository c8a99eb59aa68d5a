"""Runs pictures through the accelerator's queue, on any device."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from . import registers
from .bundle import Bundle
from .decode import KEEP_ALL
from .detector import Inference
from .device import Buffer, Device
from .errors import IrdcError
from .letterbox import Picture, Placement, check_picture, letterbox
from .spec import Spec

# A larger picture costs more to copy than to scale, and eight would fill a board's DMA memory.
MAX_PICTURE_BYTES = 8 << 20
CLOCK_RANGE = 0.9, 1.01  # of the clock that the bundle was built for

_abandoned: list[object] = []  # Buffers that hardware may yet write to must never be collected.


def _allocate(device: Device, size: int) -> Buffer:
    buffer = device.allocate(size)
    if buffer.address + size > 1 << 32:
        buffer.free()
        raise IrdcError("the board gave a buffer above 4 GiB, which the accelerator cannot reach")
    return buffer


def _until_failure(images: Iterable[Picture], failures: list[Exception]) -> Iterator[Picture]:
    """A source's failure is put by, to be raised after the results of its earlier pictures."""
    try:
        for image in images:
            check_picture(image)
            yield image
    except Exception as failure:
        failures.append(failure)


class _Workspace:
    """The buffers of one frame in flight."""

    def __init__(self, device: Device, spec: Spec) -> None:
        self.device = device
        self.picture: Buffer | None = None
        size = sum(map(registers.list_bytes, spec.heads))
        self.results = _allocate(device, size + registers.LINE)
        self.results.flush()  # A dirty cache line would later overwrite results.
        skip = -self.results.address % registers.LINE
        self.address = self.results.address + skip
        self.lists = registers.ResultLists(spec, self.results.array[skip:])

    def load(self, image: Picture) -> int:
        """Copy a picture to where the accelerator can read it, and return the address."""
        if self.picture is not None and self.picture.array.size < image.size:
            outgrown, self.picture = self.picture, None
            outgrown.free()
        if self.picture is None:
            self.picture = _allocate(self.device, image.size)
        self.picture.array[: image.size].reshape(image.shape)[...] = image
        self.picture.flush()
        return self.picture.address

    def free(self) -> None:
        self.results.free()
        if self.picture is not None:
            self.picture.free()


class _Frame(NamedTuple):
    workspace: _Workspace
    placement: Placement
    level: int
    is_test: bool


class Accelerator:
    """An engine for `Detector`. It owns `device`, and closes it.

    No result is returned until the bundle's test frame has come out right, at first and after
    every fault. A fault raises IrdcError, and the next call starts the accelerator afresh.
    `timeout` is how long a frame may take, in seconds on the device's clock.
    """

    def __init__(
        self,
        bundle: Bundle,
        device: Device,
        *,
        timeout: float | None = None,
        self_test: bool = True,
    ) -> None:
        self.bundle, self.spec, self.device = bundle, bundle.spec, device
        hertz = bundle.clock_mhz * 1e6
        slowest = max(bundle.cycles_per_frame, self.spec.height * registers.MAX_SIDE // 8)
        self.timeout = 0.01 + 100 * slowest / hertz if timeout is None else timeout
        self._poll = max(1000, bundle.cycles_per_frame // 8) / hertz

        self._workspaces: list[_Workspace] = []
        self._spare: list[_Workspace] = []
        self._queue: deque[_Frame] = deque()
        self._slots: dict[int, tuple[int, ...]] = {}  # what each was last given
        self._collected = self._completed = self._done_cycle = 0
        self._may_be_running = self._healthy = self._streaming = self._closed = False
        try:
            self.roi_head = bundle.roi_head()
            self._test_frame = bundle.test_frame() if self_test else None
            self._check_device()
        except BaseException:
            device.close()
            raise

    def self_test(self) -> None:
        """Run the test frame now, rather than ahead of the first picture."""
        list(self.stream([], KEEP_ALL))

    def stream(
        self, images: Iterable[Picture], level: int, depth: int | None = None
    ) -> Generator[Inference, None, None]:
        if self._streaming:
            raise IrdcError("the accelerator is busy with another stream: finish or close that one")
        depth = min(depth or registers.SLOTS, registers.SLOTS)
        self._check_open()
        self._streaming = True
        try:
            if not self._healthy or not self.device.read(registers.STATUS) & registers.RUNNING:
                self._start()
            self._healthy = False
            failures: list[Exception] = []
            for image in _until_failure(images, failures):
                self._submit(image, level)
                yield from self._collect(leaving=depth - 1)
            yield from self._collect(leaving=0)
            self._healthy = True
            if failures:
                raise failures.pop()
        except GeneratorExit:
            self._healthy = not self._queue
            raise
        finally:
            self._streaming = False
            if not self._healthy and not self._closed:
                with suppress(IrdcError):  # Keep the first cause. The next call tries again.
                    self._stop()

    def close(self) -> None:
        """Stop the accelerator, and only then free its buffers."""
        if self._closed:
            return
        self._closed = True
        try:
            self._stop()
        except BaseException:
            _abandoned.append(self._workspaces)
            raise
        else:
            for workspace in self._workspaces:
                workspace.free()
        finally:
            self.device.close()

    def _check_open(self) -> None:
        if self._closed:
            raise IrdcError("the accelerator has been closed")

    def _check_device(self) -> None:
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

    def _start(self) -> None:
        self._healthy = False
        self._check_device()
        self._may_be_running = True  # An earlier program may have left it so.
        self._stop()
        self._queue.clear()
        self._slots.clear()
        self._spare = self._workspaces.copy()
        self._collected = self._completed = 0
        self._may_be_running = True
        self.device.write(registers.CONTROL, 1)
        if self._test_frame is not None:
            self._submit(self._test_frame[0], KEEP_ALL, is_test=True)

    def _stop(self) -> None:
        """Return once the accelerator is in reset, with no burst under way."""
        device = self.device
        if self._may_be_running and device.read(registers.IDENTITY) == self.bundle.id:
            device.write(registers.CONTROL, 0)
            self._wait(
                lambda: bool(device.read(registers.STATUS) & registers.STOPPED),
                "the accelerator cannot stop, because memory has not answered it",
            )
        self._may_be_running = False

    def _wait(self, condition: Callable[[], bool], failure: str) -> None:
        deadline = self.device.now() + self.timeout
        while True:
            late = self.device.now() > deadline  # First, in case the host itself is held up.
            if condition():
                return
            if late:
                raise IrdcError(f"{failure} for {self.timeout * 1e3:.3g} ms")
            self.device.sleep(self._poll)

    def _submit(self, image: Picture, level: int, is_test: bool = False) -> None:
        self._check_open()
        size = self.spec.height, self.spec.width
        placement = sent = Placement.of(image.shape, *size)
        if image.size > MAX_PICTURE_BYTES or max(image.shape) > registers.MAX_SIDE:
            image = letterbox(image, *size)
            sent = Placement.of(image.shape, *size)
        bgr = image.strides[2] < 0  # Copy it as it lies in memory; the shell orders the colours.

        if not self._spare:
            self._workspaces.append(_Workspace(self.device, self.spec))
            self._spare.append(self._workspaces[-1])
        workspace = self._spare.pop()
        source = workspace.load(image[..., ::-1] if bgr else image)

        number = self._collected + len(self._queue)
        slot = registers.slot_offset(number)
        words = registers.describe(sent, bgr, source, workspace.address, level)
        held = self._slots.get(slot)
        for index, word in enumerate(words):
            if held is None or held[index] != word:
                self.device.write(slot + 4 * index, word)
        self._slots[slot] = words
        self._queue.append(_Frame(workspace, placement, level, is_test))
        self.device.write(registers.SUBMITTED, (number + 1) & registers.FRAME_MASK)

    def _oldest_is_done(self) -> bool:
        if self._completed > self._collected:
            return True
        status = self.device.read(registers.STATUS)
        finished = ((status >> registers.COMPLETED_SHIFT) - self._collected) & registers.FRAME_MASK
        if status & (registers.READ_ERROR | registers.WRITE_ERROR):
            if not finished:  # Frames that completed before the error are sound.
                task = "read a picture" if status & registers.READ_ERROR else "write its results"
                raise IrdcError(f"memory answered with an error as the accelerator tried to {task}")
        elif not status & registers.RUNNING or finished > len(self._queue):
            raise IrdcError("the accelerator was reset or reprogrammed while it was running")
        self._completed += finished
        return finished > 0

    def _collect(self, leaving: int) -> Iterator[Inference]:
        """The frames that are done, and more until at most `leaving` are in flight."""
        while self._queue and (len(self._queue) > leaving or self._oldest_is_done()):
            self._wait(self._oldest_is_done, "the accelerator has hung: it has finished no frame")
            workspace, placement, level, is_test = self._queue.popleft()
            slot = registers.slot_offset(self._collected)
            started = self.device.read(slot + registers.STARTED)
            done = self.device.read(slot + registers.DONE)
            self._collected += 1
            self._done_cycle += (done - self._done_cycle) % (1 << 32)

            workspace.results.invalidate()
            candidates = workspace.lists.read(level)
            self._spare.append(workspace)
            inference = Inference(placement, candidates, self._done_cycle, (done - started) % 2**32)
            if is_test:
                self._check_test_frame(inference)
            else:
                yield inference
                self._check_open()

    def _check_test_frame(self, inference: Inference) -> None:
        assert self._test_frame is not None
        pairs = zip(inference.candidates, self._test_frame[1], strict=True)
        for head, (found, expected) in enumerate(pairs):
            if not np.array_equal(found.values.ravel(), expected.ravel()):
                raise IrdcError(
                    f"the accelerator failed its self-test at output {head}: "
                    f"it does not compute the network of {self.bundle.folder}"
                )
