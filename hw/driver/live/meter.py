"""Frame rate, latency and dropped frames."""

from collections import deque

from .pipeline import Seen
from .sources import Source

WINDOW = 30  # frames in the current figures


class Meter:
    def __init__(self) -> None:
        self.frames = 0
        self.dropped = 0
        self._start = self._latencies = 0.0
        self._first_cycle = self._last_cycle = 0
        self._next: dict[Source, int] = {}  # the number of each video's next frame
        self._recent: deque[tuple[float, float]] = deque(maxlen=WINDOW)  # (captured, latency)

    def add(self, seen: Seen) -> None:
        source, _, captured, number, *_ = seen.frame
        if number is not None:
            self.dropped += number - self._next.get(source, 0)
            self._next[source] = number + 1
        self._last_cycle = seen.result.done_cycle or 0
        if not self.frames:
            self._start, self._first_cycle = captured, self._last_cycle
        self.frames += 1
        self._latencies += seen.latency
        self._recent.append((captured, seen.latency))

    @property
    def rate(self) -> float:
        """Frames a second lately; 0 until there are two."""
        first, last = sum(self._recent[0]), sum(self._recent[-1])
        return (len(self._recent) - 1) / (last - first) if last > first else 0

    def current(self) -> str:
        """The figures of the last few frames."""
        latencies = [latency for _, latency in self._recent]
        return self._text(self.rate, sum(latencies) / len(latencies))

    def overall(self) -> str:
        rate = self.frames / (sum(self._recent[-1]) - self._start)
        frames = f"{self.frames:,} frame{'s' * (self.frames > 1)}"
        return f"{frames}, {self._text(rate, self._latencies / self.frames)}"

    def in_cycles(self, clock_mhz: float) -> str:
        """The pace on the accelerator's own clock, which in a simulation is not the host's."""
        cycles = (self._last_cycle - self._first_cycle) / (self.frames - 1)
        rate = f"{1e6 * clock_mhz / cycles:,.1f} frames/s at {clock_mhz:g} MHz"
        return f"On the accelerator's clock: {cycles:,.0f} cycles a frame, {rate}"

    def _text(self, rate: float, latency: float) -> str:
        dropped = f", {self.dropped:,} dropped" if self.dropped else ""
        return f"{rate:,.1f} frames/s, {1000 * latency:,.1f} ms latency{dropped}"
