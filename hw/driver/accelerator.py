"""Runs pictures through the accelerator, on any device and for either schedule."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from . import registers
from .buffers import Block, Pool
from .bundle import Bundle
from .decode import KEEP_ALL
from .detector import Inference
from .device import Device
from .errors import IrdcError
from .feeds import uploads
from .jobs import JobQueue
from .letterbox import Picture, Placement
from .regions import Regions, crop_regions
from .schedules import Dataflow, Job, Looped
from .tiles import Tiled, Window, as_tiled

_place = lru_cache(maxsize=64)(Placement.of)  # A camera's frames, and its tiles, are all alike.


def _until_failure(images: Iterable[Picture | Tiled], failures: list[Exception]) -> Iterator[Tiled]:
    """A source's failure is put by, to be raised after the results of its earlier pictures."""
    try:
        yield from map(as_tiled, images)
    except Exception as failure:
        failures.append(failure)


@dataclass
class _Task:
    """One window on its way through the network, and then through any RoI head."""

    placement: Placement
    picture: int  # counts the pictures of a stream; the test frame is -1
    inference: Inference | None = None
    boxes: Any = None  # that the RoI head is looking at
    done: bool = False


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
        if timeout is None:
            scaling = self.spec.height * registers.MAX_SIDE  # cycles, for the widest picture
            slowest = max(1, bundle.engines) * bundle.cycles_per_frame + scaling
            timeout = 0.01 + 20 * slowest / (bundle.clock_mhz * 1e6)

        self._queue = JobQueue(bundle, device, timeout)
        self._pool = Pool(device, bundle.memory.dma_mib << 20)
        self._jobs: deque[tuple[Job, _Task]] = deque()  # in the order of the queue
        self._tasks: deque[_Task] = deque()  # in the order of the results
        self._healthy = self._streaming = self._closed = False
        try:
            executable = bundle.executable()
            self._test_frame = bundle.test_frame() if self_test else None
            self._queue.check_device()
            self._schedule = (
                Looped(bundle, executable, self._pool)
                if executable
                else Dataflow(self.spec, self._pool)
            )
            self.roi_head = None if self._schedule.runs_roi_head else bundle.roi_head()
        except BaseException:
            self._pool.free()
            device.close()
            raise

    def self_test(self) -> None:
        """Run the test frame now, rather than ahead of the first picture."""
        list(self.stream([], KEEP_ALL))

    def stream(
        self, images: Iterable[Picture | Tiled], level: int, depth: int | None = None
    ) -> Generator[Inference, None, None]:
        if self._streaming:
            raise IrdcError("the accelerator is busy with another stream: finish or close that one")
        self._check_open()
        self._streaming = True
        try:
            if not self._healthy or not self._queue.is_running():
                self._start()
            self._healthy = False
            failures: list[Exception] = []
            for number, image in enumerate(_until_failure(images, failures)):
                yield from self._submit(image, number, level)
                yield from self._collect(until=number - (depth or registers.SLOTS) + 1)
            while self._tasks:
                yield from self._finish_oldest()
            self._healthy = True
            if failures:
                raise failures.pop()
        except GeneratorExit:
            self._healthy = not self._tasks
            raise
        finally:
            self._streaming = False
            if self._healthy:
                self._pool.release_all()
            elif not self._closed:
                with suppress(IrdcError):  # Keep the first cause. The next call tries again.
                    self._queue.stop()

    def close(self) -> None:
        """Stop the accelerator, and only then free its buffers."""
        if self._closed:
            return
        self._closed = True
        try:
            self._queue.stop()
        except BaseException:
            self._pool.abandon()
            raise
        else:
            self._pool.free()
        finally:
            self.device.close()

    def _check_open(self) -> None:
        if self._closed:
            raise IrdcError("the accelerator has been closed")

    def _start(self) -> None:
        self._healthy = False
        self._queue.restart()
        self._jobs.clear()
        self._tasks.clear()
        self._pool.release_all()
        self._schedule.restart()
        if self._test_frame is not None:
            picture = self._test_frame[0]
            for_each_engine = [Window.whole(picture.shape)] * self._schedule.engines
            list(self._submit(Tiled(picture, for_each_engine), -1, KEEP_ALL))

    def _submit(self, image: Tiled, number: int, level: int) -> Iterator[Inference]:
        """Queue a picture's windows, and give any results that had to make way for them."""
        self._check_open()
        size = self.spec.height, self.spec.width
        placements = (_place((w.height, w.width), *size) for w in image.windows)
        for picture, windows in uploads(image, *size, self.bundle.feed):
            yield from self._make_room(picture.size + self._schedule.job_bytes)
            bgr = picture.strides[2] < 0  # Copy it as it lies; the shell orders the colours.
            block = self._upload(picture[..., ::-1] if bgr else picture)
            stride = 3 * picture.shape[1]
            for x, y, width, height in windows:
                yield from self._make_room(self._schedule.job_bytes)
                place = _place((height, width), *size)
                words = registers.picture(place, bgr, block.address + y * stride + 3 * x, stride)
                job = self._schedule.job(words, level)
                job.blocks.append(block)
                block.users += 1
                self._tasks.append(_Task(next(placements), number))
                self._enqueue(job, self._tasks[-1])
            self._pool.release(block)

    def _make_room(self, size: int) -> Iterator[Inference]:
        while self._jobs and (
            len(self._jobs) >= self._schedule.depth or not self._pool.has_room(size)
        ):
            yield from self._finish_oldest()

    def _upload(self, picture: Picture) -> Block:
        block = self._pool.take(picture.size)
        block.array[: picture.size].reshape(picture.shape)[...] = picture
        block.buffer.flush()
        return block

    def _enqueue(self, job: Job, task: _Task) -> None:
        self._jobs.append((job, task))
        self._queue.submit(job.words)

    def _collect(self, until: int) -> Iterator[Inference]:
        """The results that are ready, and all those of the pictures up to number `until`."""
        while self._tasks and (self._tasks[0].picture <= until or self._queue.oldest_is_done()):
            yield from self._finish_oldest()

    def _finish_oldest(self) -> Iterator[Inference]:
        """Wait for a job, and give the results that it completes."""
        started, done = self._queue.collect()
        job, task = self._jobs.popleft()
        results = job.read()
        for block in job.blocks:
            self._pool.release(block)

        if task.inference is None:
            task.inference = Inference(task.placement, results, done, done - started)
            task.done = not self._start_roi_head(task, task.inference)
        else:
            first = task.inference
            assert first.done_cycle is not None and first.latency_cycles is not None
            latency = first.latency_cycles + done - first.done_cycle
            regions = Regions(task.boxes, results)
            task.inference = Inference(task.placement, first.candidates, done, latency, regions)
            task.done = True

        while self._tasks and self._tasks[0].done:
            task = self._tasks.popleft()
            assert task.inference is not None
            if task.picture < 0:
                self._check_test_frame(task.inference.dense(self.spec))
            else:
                yield task.inference
                self._check_open()

    def _start_roi_head(self, task: _Task, inference: Inference) -> bool:
        """Queue the second stage, if there is one and it has regions to look at."""
        schedule = self._schedule
        if not (isinstance(schedule, Looped) and schedule.runs_roi_head) or task.picture < 0:
            return False
        task.boxes, crops = crop_regions(self.spec, inference.dense(self.spec))
        if len(crops):
            self._enqueue(schedule.roi_job(crops), task)
        else:
            task.inference = inference._replace(regions=Regions(task.boxes, crops))
        return len(crops) > 0

    def _check_test_frame(self, outputs: Sequence[np.ndarray]) -> None:
        assert self._test_frame is not None
        for head, (found, expected) in enumerate(zip(outputs, self._test_frame[1], strict=True)):
            if not np.array_equal(found.ravel(), expected.ravel()):
                raise IrdcError(
                    f"the accelerator failed its self-test at output {head}: "
                    f"it does not compute the network of {self.bundle.folder}"
                )
