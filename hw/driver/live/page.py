"""A web page that shows each source's newest frame, and whether it is still live.

The browser asks for frames and draws the boxes, so a slow viewer never holds up the detector.
"""

import base64
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from pathlib import Path
from threading import Condition, Thread
from time import monotonic, sleep
from typing import Any

from ..errors import IrdcError
from .counting import describe
from .draw import captions, colour, to_jpeg
from .meter import Meter
from .pipeline import Seen
from .sources import Kind, State, Status

STALL = 3.0  # seconds without a frame, or three of a slow source's intervals
MAX_VIEWS = 16  # Beyond these, the oldest that has ended makes way.
MAX_ERRORS = 20
_POLL = 1.0  # seconds that a request waits for news


@dataclass
class _View:
    """The panel of one lane."""

    name: str
    state: State = State.RUNNING
    reason: str = ""
    seen: Seen | None = None
    speed: str = ""
    serial: int = 0  # the page's, when `seen` came
    shown_at: float = 0.0
    interval: float = 0.0


class Page(ThreadingHTTPServer):
    """Serves until the end of its `with` block. Port 0 takes any free port.

    `busy` says whether the detector has a frame that it has not answered. `errors` may grow.
    """

    def __init__(
        self,
        address: tuple[str, int],
        classes: Sequence[str],
        busy: Callable[[], bool],
        errors: Sequence[str],
    ) -> None:
        try:
            super().__init__(address, _Handler)
        except OSError as error:
            host, port = address
            raise IrdcError(f"cannot serve on {host}:{port}: {error.strerror}") from None
        self.host = self.socket.getsockname()[0]
        self.url = f"http://{self.host}:{self.server_port}/"
        self._classes, self._busy, self._errors = classes, busy, errors
        self._changed = Condition()
        self._serial = 1
        self._views: dict[int, _View] = {}
        self._over: tuple[str, str] | None = None  # the last state, and its reason
        self._started, self._asked_at = monotonic(), -float("inf")
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def show(self, seen: Seen, meter: Meter) -> None:
        source, interval = seen.frame.source, 1 / meter.rate if meter.rate else seen.latency
        view = _View(source.name, seen=seen, speed=meter.current(), interval=interval)
        with self._changed:
            self._views[source.lane] = replace(view, serial=self._announce(), shown_at=monotonic())

    def tell(self, status: Status) -> None:
        source, state, reason = status
        with self._changed:
            if not source.is_file:
                self._views.setdefault(source.lane, _View(source.name, shown_at=monotonic()))
            view = self._views.get(source.lane)
            if view and (source.kind is not Kind.PICTURE or state is State.ENDED):  # More may come.
                view.state, view.reason = state, "" if state is State.RUNNING else reason
            ended = [lane for lane, view in self._views.items() if view.state is State.ENDED]
            if ended and len(self._views) > MAX_VIEWS:
                del self._views[ended[0]]
            self._announce()

    def end(self, state: str = "ended", reason: str = "there are no more frames") -> None:
        with self._changed:
            self._over = state, reason
            self._announce()

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        known = isinstance(error, IrdcError | OSError)  # Others' messages are not vetted.
        usual = "irdc has failed" if isinstance(error, Exception) else "irdc was told to stop"
        self.end("stopped", str(error) if known else usual)
        if monotonic() < self._asked_at + 2 * _POLL:
            sleep(_POLL)  # A viewer hears why before the port closes.
        self.shutdown()
        self.server_close()

    def news(self, after: int) -> bytes:
        """The state as JSON, with the frames that are newer than serial number `after`."""
        with self._changed:
            self._asked_at = monotonic()
            self._changed.wait_for(lambda: self._serial != after, _POLL)
            serial, over = self._serial, self._over
            views = [(lane, replace(view)) for lane, view in sorted(self._views.items())]
        panels, reasons = [], {}
        for lane, view in views:
            state, reason = self._state(view, over)
            reasons[state] = reason
            panel = {"id": lane, "name": view.name, "state": state, "reason": reason}
            if view.seen and not view.serial <= after <= serial:  # A viewer may outlive a run.
                panel.update(speed=view.speed, frame=self._frame(view.seen))
            panels.append(panel)
        state, reason = over or self._overall(reasons)
        fields = {"serial": serial, "state": state, "reason": reason, "views": panels}
        return json.dumps({**fields, "errors": self._errors[-MAX_ERRORS:]}).encode()

    def _announce(self) -> int:
        self._serial += 1
        self._changed.notify_all()
        return self._serial

    def _state(self, view: _View, over: tuple[str, str] | None) -> tuple[str, str]:
        if view.state is not State.RUNNING and not (over and view.state is State.RECONNECTING):
            return view.state.value, view.reason
        if over:
            return over[0], ""
        silent = monotonic() - view.shown_at
        if silent < max(STALL, 3 * view.interval):
            return "live", ""
        cause = "the detector has not answered" if self._busy() else "no frame has come"
        return "stalled", f"{cause} for {silent:.0f} s"

    def _overall(self, reasons: dict[str, str]) -> tuple[str, str]:
        """The liveliest of the views' states."""
        for state in "live", "stalled", "reconnecting", *reasons:
            if state in reasons:
                return state, reasons[state]
        state, reason = self._state(_View("", shown_at=self._started), None)
        return "starting" if state == "live" else state, reason

    def _frame(self, seen: Seen) -> dict[str, Any]:
        record = seen.record()
        for fields, detection in zip(record["detections"], seen.result.detections, strict=True):
            fields["colour"] = colour(detection.label, self._classes)
            fields["captions"] = captions(detection, fields.get("track"))
        return {
            **record,
            "jpeg": base64.b64encode(to_jpeg(seen.frame.pixels)).decode(),
            "region": seen.frame.region,
            "counters": [
                {"name": counter.name, "points": counter.points, "counts": describe(counts)}
                for counter, counts in zip(seen.counters, (seen.counts or {}).values(), strict=True)
            ],
        }


class _Handler(BaseHTTPRequestHandler):
    server: Page

    def handle(self) -> None:
        with suppress(ConnectionError):  # The viewer has left.
            super().handle()

    def do_GET(self) -> None:
        path, _, serial = self.path.partition("?after=")
        host = self.headers.get("Host", "").partition(":")[0]
        # Otherwise another site could point its own name at loopback and watch the camera.
        if ip_address(self.server.host).is_loopback and host not in ("localhost", self.server.host):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif path == "/":
            self._send("text/html", Path(__file__).with_suffix(".html").read_bytes())
        elif path == "/news" and serial.isdecimal():
            self._send("application/json", self.server.news(int(serial)))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, kind: str, body: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass
