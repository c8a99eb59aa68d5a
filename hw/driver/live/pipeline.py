"""Sources in, frames with their detections out."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from ..detector import Detector, Result
from ..errors import IrdcError
from ..letterbox import Picture
from ..spec import THRESHOLD
from .capture import read_ahead
from .sources import Frame, Frames, clips, expand


class Seen(NamedTuple):
    frame: Frame
    result: Result
    latency: float  # seconds from the frame's capture to its boxes

    def record(self) -> dict[str, Any]:
        """As `--json` prints it."""
        fields = {
            "image": self.frame.source,
            "frame": self.frame.number,
            "width": self.result.width,
            "height": self.result.height,
            "detections": [detection._asdict() for detection in self.result.detections],
            "done_cycle": self.result.done_cycle,
        }
        return {name: value for name, value in fields.items() if value is not None}


def _raise(error: IrdcError) -> None:
    raise error


def watch(
    detector: Detector,
    sources: Iterable[str | Path | int],
    threshold: float = THRESHOLD,
    on_error: Callable[[IrdcError], None] = _raise,
) -> Generator[Seen, None, None]:
    """Detect in pictures, videos, folders, stream URLs and cameras, in order.

    A source that cannot be read goes to `on_error`; if that returns, the rest follow.
    """
    in_flight: deque[Frame] = deque()

    def pictures(frames: Frames) -> Iterator[Picture]:
        for frame in frames:
            if isinstance(frame, IrdcError):
                on_error(frame)
            else:
                in_flight.append(frame)
                yield frame.pixels

    for clip in clips(expand(sources, on_error)):
        # Files fill the accelerator's queue. A camera's frame would only grow stale in it.
        frames = read_ahead(clip)
        results = detector.stream(pictures(frames), threshold, depth=1 if clip.live else None)
        with closing(frames), closing(results):
            for result in results:
                frame = in_flight.popleft()
                yield Seen(frame, result, time.monotonic() - frame.captured)
