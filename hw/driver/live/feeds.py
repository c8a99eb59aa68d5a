"""Sources read at once, each on a thread, and taken in turn. Cameras that drop out are reopened."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby
from threading import Condition, Thread
from time import monotonic

from . import capture
from .settings import Settings
from .sources import Frame, Kind, Source, State, Status

AHEAD = 4  # frames that a file may be read ahead
MAX_VIDEOS = 4  # files that play at once; more would fill a board's memory
RETRY = 0.25, 4.0  # the first and the longest pause before reopening a camera, in seconds


class _Reader:
    """Holds the next few frames of a file, or the newest of a camera."""

    def __init__(self, events: capture.Events, changed: Condition) -> None:
        self.waiting: deque[Frame | Status | Exception | None] = deque()  # None ends them.
        self.deadline = monotonic() + 3 * capture.PATIENCE  # Opening takes several exchanges.
        self._changed, self._stopped = changed, False
        # A daemon, because an unplugged camera may never return from its read.
        self.thread = Thread(target=self._read, args=[events], daemon=True)
        self.thread.start()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _read(self, events: capture.Events) -> None:
        try:
            with closing(events):
                for event in events:
                    self._put(event)
                    if self._stopped:
                        return
            self._put(None)
        except Exception as error:
            self._put(error)

    def _put(self, item: Frame | Status | Exception | None) -> None:
        waiting = self.waiting
        with self._changed:
            if isinstance(item, Frame) and item.live and waiting and isinstance(waiting[-1], Frame):
                waiting.pop()
            self._changed.wait_for(lambda: len(waiting) < AHEAD or self._stopped)
            waiting.append(item)
            self.deadline = monotonic() + capture.PATIENCE
            self._changed.notify_all()


class _Feed:
    """The frames of one lane."""

    def __init__(self, sources: Sequence[Source], settings: Settings, changed: Condition) -> None:
        self.sources, self._settings, self._changed = sources, settings, changed
        self.reader = _Reader(capture.read(sources, settings.cameras), changed)
        self.live = not sources[0].is_file  # A URL is, until a frame says otherwise.
        self.over = False

    @property
    def ready(self) -> bool:
        return bool(self.reader.waiting)

    def take(self, wait: bool) -> Frame | Status | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self.reader.waiting, None if wait else 0):
                return None
            item = self.reader.waiting.popleft()
            self._changed.notify_all()
        if isinstance(item, Exception):
            raise item
        self.over = item is None
        return item


class _Camera(_Feed):
    """A camera or a stream. Its frames' numbers run on through an outage."""

    def __init__(self, sources: Sequence[Source], settings: Settings, changed: Condition) -> None:
        super().__init__(sources, settings, changed)
        self._last: Frame | None = None
        self._first_number = 0  # of this connection
        self._down_since: float | None = None
        self._retry_at: float | None = None
        self._pause = RETRY[0]

    @property
    def ready(self) -> bool:
        return self._retry_at is None and super().ready

    @property
    def hopeless(self) -> bool:
        """Whether it has been down for too long. One that never worked gets no time."""
        grace = self._settings.reconnect if self._last else 0
        return self._down_since is not None and monotonic() >= self._down_since + grace

    def give_up(self) -> Iterator[Status]:
        self.over = True
        if self._last:  # Otherwise its failure has been reported.
            source, seconds = self.sources[0], self._settings.reconnect
            yield Status(source, State.FAILED, f"{source.name} did not come back in {seconds:g} s")

    def take(self, wait: bool) -> Frame | Status | None:
        if self._retry_at is not None:
            if monotonic() < self._retry_at:
                return None
            self._retry_at = None
            self.reader = _Reader(capture.read(self.sources, self._settings.cameras), self._changed)
        with self._changed:
            waiting, late = self.reader.waiting, monotonic() > self.reader.deadline
            if self._down_since is not None and waiting and isinstance(waiting[0], Frame):
                return self._came_back(waiting[0])
            item = super().take(wait)
        if item is None and late and self.live and not self.over:
            item = capture.silence(self.sources[0])
        if isinstance(item, Frame):
            self.live = item.live
            self._last = item = item._replace(number=self._first_number + (item.number or 0))
        elif item and item.state is State.RECONNECTING:
            return self._dropped_out(item)
        return item

    def _came_back(self, frame: Frame) -> Status:
        self._down_since, self._pause = None, RETRY[0]
        if last := self._last:
            missed = round((frame.captured - last.captured) * last.rate) - (frame.number or 0)
            self._first_number = (last.number or 0) + max(1, missed)
        return Status(frame.source, State.RUNNING, f"{frame.source.name} is back")

    def _dropped_out(self, status: Status) -> Status | None:
        self.reader.stop()
        self.over = not self._settings.reconnect
        self._retry_at, self._pause = monotonic() + self._pause, min(2 * self._pause, RETRY[1])
        if self._down_since is not None:
            return None
        self._down_since = monotonic()
        if self.over or not self._last:
            return status._replace(state=State.FAILED)
        return status._replace(reason=f"{status.reason}; reopening it")


class Feeds:
    """Cameras run throughout. Files keep their order, but videos named together run together."""

    def __init__(self, sources: Sequence[Source], settings: Settings) -> None:
        self._settings, self._changed = settings, Condition()
        lanes = [list(lane) for _, lane in groupby(sources, lambda source: source.lane)]
        self._queued = deque(lane for lane in lanes if lane[0].is_file)
        self._running: list[_Feed] = [
            _Camera(lane, settings, self._changed) for lane in lanes if not lane[0].is_file
        ]
        self._start_files()

    def wait(self) -> bool:
        """Wait a moment for something to take. False once every source is over."""
        with self._changed:
            self._changed.wait_for(
                lambda: not self._running or any(feed.ready for feed in self._running), 0.1
            )
        return bool(self._running)

    def turns(self) -> Iterator[Frame | Status]:
        """A frame from each source in turn.

        Files go on to their end, which keeps the accelerator's queue full. With a camera there is
        one round, of those that have a frame, so that no result waits for a later frame.
        """
        while self._running:
            live = any(feed.live for feed in self._running)
            for feed in self._running:
                while not feed.over and (event := feed.take(wait=not live)):
                    yield event
                    if isinstance(event, Frame):
                        break
            self._running = [feed for feed in self._running if not feed.over]
            self._start_files()
            down = [feed for feed in self._running if isinstance(feed, _Camera) and feed.hopeless]
            if len(down) == len(self._running):
                for camera in down:
                    yield from camera.give_up()
                self.close()
            if live:
                return

    def close(self) -> None:
        readers, self._running = [feed.reader for feed in self._running], []
        for reader in readers:
            reader.stop()
        deadline = monotonic() + 2
        for reader in readers:
            reader.thread.join(max(0, deadline - monotonic()))

    def _start_files(self) -> None:
        while self._queued:
            lanes = [feed.sources for feed in self._running if feed.sources[0].is_file]
            lanes.append(self._queued[0])
            together = all(len(lane) == 1 and lane[0].kind is Kind.VIDEO for lane in lanes)
            if len(lanes) > (MAX_VIDEOS if together else 1):
                return
            self._running.append(_Feed(self._queued.popleft(), self._settings, self._changed))
