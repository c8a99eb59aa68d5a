"""Sources in; frames with their detections, tracks and counts out."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from ..decode import Detection
from ..detector import Detector, Result
from ..errors import IrdcError
from ..selection import USUAL, Selection
from ..tiles import WHOLE, Tiled, Tiling
from .counting import Counts, Line, Scene, Zone
from .feeds import Feeds
from .settings import PLAIN, Settings, for_source, within
from .sources import Frame, Kind, Source, State, Status, find_sources
from .tracker import LOW_SCORE


class Seen(NamedTuple):
    frame: Frame
    result: Result
    latency: float  # seconds from the frame's capture to its boxes
    tracks: Sequence[int] | None = None  # each detection's ID
    counts: dict[str, Counts] | None = None  # so far, by line or zone
    counters: Sequence[Line | Zone] = ()

    def tracked(self) -> Iterator[tuple[Detection, int | None]]:
        return zip_longest(self.result.detections, self.tracks or ())

    def record(self) -> dict[str, Any]:
        """As `--json` prints it."""
        detections = [
            detection._asdict() | ({"track": track} if track else {})
            for detection, track in self.tracked()
        ]
        fields = {
            "image": self.frame.source.name,
            "frame": self.frame.number,
            "width": self.result.width,
            "height": self.result.height,
            "detections": detections,
            "counts": self.counts,
            "done_cycle": self.result.done_cycle,
        }
        return {name: value for name, value in fields.items() if value is not None}


class Pipeline:
    """Runs sources through one detector, which they share frame by frame."""

    def __init__(
        self,
        detector: Detector,
        threshold: float | None = None,
        selection: Selection = USUAL,
        tiling: Tiling = WHOLE,
        settings: Settings = PLAIN,
    ) -> None:
        self._detector, self._selection = detector, selection
        self._tiling, self._settings = tiling, settings
        self._threshold = detector.spec.threshold if threshold is None else threshold
        self._in_flight: deque[Frame | Status] = deque()
        self._scenes: dict[int, Scene] = {}  # by lane

    @property
    def busy(self) -> bool:
        """Whether the detector has a frame that it has not answered."""
        return bool(self._in_flight)

    def run(self, sources: Sequence[Source]) -> Generator[Seen | Status, None, None]:
        lowest = min(self._threshold, LOW_SCORE) if self._settings.tracking else self._threshold
        with closing(Feeds(sources, self._settings)) as feeds:
            while feeds.wait():
                pictures = self._submit(feeds.turns())
                results = self._detector.stream(pictures, lowest, selection=self._selection)
                with closing(results):
                    for result in results:
                        yield from self._statuses()
                        yield self._finish(result)
                        yield from self._statuses()
                yield from self._statuses()

    def _statuses(self) -> Iterator[Status]:
        """Those that no frame in flight is ahead of."""
        while self._in_flight and isinstance(status := self._in_flight[0], Status):
            self._in_flight.popleft()
            yield status

    def _submit(self, events: Iterable[Frame | Status]) -> Iterator[Tiled]:
        spec = self._detector.spec
        for event in events:
            if isinstance(event, Status):
                self._in_flight.append(event)
                continue
            source, shape = event.source, event.pixels.shape
            regions = for_source(self._settings.regions, source.position)
            tiling = within(self._tiling, regions, shape)
            try:
                windows = tiling.windows(shape, spec.height, spec.width)
            except IrdcError as error:
                if source.kind is not Kind.PICTURE:  # Every frame of it would fail.
                    raise IrdcError(f"{source.name}: {error}") from None
                self._in_flight.append(Status(source, State.FAILED, f"{source.name}: {error}"))
            else:
                self._in_flight.append(
                    event._replace(region=windows[0]) if tiling.region else event
                )
                yield Tiled(event.pixels, windows)

    def _finish(self, result: Result) -> Seen:
        frame = self._in_flight.popleft()
        assert isinstance(frame, Frame)
        if not self._settings.tracking:
            return Seen(frame, result, time.monotonic() - frame.captured)

        scene = self._scenes.get(frame.source.lane)
        if not scene or scene.name != frame.source.sequence:
            scene = self._scenes[frame.source.lane] = Scene(frame, self._threshold, self._settings)
        sightings, counts = scene.update(frame, result.detections)
        shown = [pair for pair in sightings if pair[1].score >= self._threshold]
        result = result._replace(detections=[detection for _, detection in shown])
        ids, latency = [track.id for track, _ in shown], time.monotonic() - frame.captured
        return Seen(frame, result, latency, ids, counts or None, scene.counters)


def _raise(error: IrdcError) -> None:
    raise error


def watch(
    detector: Detector,
    sources: Iterable[str | Path | int],
    threshold: float | None = None,
    on_error: Callable[[IrdcError], None] = _raise,
    *,
    selection: Selection = USUAL,
    tiling: Tiling = WHOLE,
    settings: Settings = PLAIN,
) -> Generator[Seen, None, None]:
    """Detect in pictures, videos, folders, stream URLs and cameras.

    A source that cannot be read goes to `on_error`; if that returns, the rest go on.
    """
    sources = list(sources)
    settings.check(len(sources))
    pipeline = Pipeline(detector, threshold, selection, tiling, settings)
    with closing(pipeline.run(find_sources(sources, on_error))) as events:
        for event in events:
            if isinstance(event, Seen):
                yield event
            elif event.state is State.FAILED:
                on_error(IrdcError(event.reason))
