"""The work of `irdc detect` and of `python3 -m irdc_driver`."""

import argparse
import json
import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, redirect_stdout, suppress
from itertools import islice
from time import sleep

from ..accelerator import Accelerator
from ..detector import Detector
from ..errors import IrdcError
from ..heads import check_threshold
from .counting import Counts, describe
from .draw import captions
from .meter import Meter
from .options import selection_of, settings_of, tiling_of
from .page import Page
from .pipeline import Pipeline, Seen
from .saver import Saver
from .sources import Kind, Source, State, Status, find_sources

LISTED = 8  # detections in a line of text


def detect(open_detector: Callable[[], Detector], args: argparse.Namespace) -> int:
    """Returns the exit status: 1 if any source could not be read."""
    # Opening a back end can take minutes, so the quick checks come first.
    check_threshold(args.threshold or 0)
    selection, tiling, settings = selection_of(args), tiling_of(args), settings_of(args)
    settings.check(len(args.sources))
    run = _Run(args)
    sources = find_sources(args.sources, lambda error: run.report(str(error)))
    if not sources:
        return 1
    if settings.cameras and all(source.kind is not Kind.CAMERA for source in sources):
        raise IrdcError(
            "only a USB camera's size, format and rate can be set, and none is a source"
        )
    with redirect_stdout(sys.stderr):
        detector = open_detector()

    with _stop_on_signals(), ExitStack() as stack:
        with detector:
            pipeline = Pipeline(detector, args.threshold, selection, tiling, settings)
            if args.serve:
                page = Page(args.serve, detector.spec.classes, lambda: pipeline.busy, run.errors)
                run.page = stack.enter_context(page)
                _say(f"Watch at {page.url}")
            run.follow(detector, pipeline, sources)
        if run.page and run.total.frames:
            run.page.end()
            with suppress(KeyboardInterrupt):
                _say("The page shows the last frames until Ctrl-C")
                while True:
                    sleep(60)
    return 1 if run.errors or run.down else 0


class _Run:
    """Hands each frame, and each source's news, to the terminal, the folder and the page."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self.page: Page | None = None
        self.errors: list[str] = []
        self.down: set[Source] = set()  # cameras that are being reopened
        self.total = Meter()
        self._saver: Saver | None = None
        self._meters: defaultdict[int, Meter] = defaultdict(Meter)  # by lane
        self._counts: dict[tuple[int, str], dict[str, Counts]] = {}  # by lane and sequence

    def report(self, error: str) -> None:
        self.errors.append(error)
        _say(f"irdc: {error}")

    def follow(self, detector: Detector, pipeline: Pipeline, sources: Sequence[Source]) -> None:
        with ExitStack() as stack:
            stack.callback(self._summarise, detector)
            if self._args.out:
                self._saver = Saver(self._args.out, sources, detector.spec.classes)
                stack.callback(self._saver.close)
            for event in stack.enter_context(closing(pipeline.run(sources))):
                if isinstance(event, Status):
                    self._status(event)
                    continue
                self._frame(event)
                if self.total.frames == self._args.frames:
                    break

    def _frame(self, seen: Seen) -> None:
        source = seen.frame.source
        meter = self._meters[source.lane]
        meter.add(seen)
        self.total.add(seen)
        if seen.counts:
            self._counts[source.lane, source.sequence] = seen.counts
        _print(json.dumps(seen.record()) if self._args.json else _line(seen, meter))
        if self._saver:
            self._saver.add(seen)
        if self.page:
            self.page.show(seen, meter)

    def _status(self, status: Status) -> None:
        source, state, reason = status
        if state is State.FAILED:
            self.report(reason)
        elif reason:
            _say(f"irdc: {reason}")
        (self.down.add if state is State.RECONNECTING else self.down.discard)(source)
        if self._saver and state in (State.ENDED, State.FAILED):
            self._saver.finish(source)
        if self.page:
            self.page.tell(status)

    def _summarise(self, detector: Detector) -> None:
        saver, total = self._saver, self.total
        for (_, sequence), counters in self._counts.items():
            for name, counts in counters.items():
                _say(f"{sequence}, {name}: {'; '.join(describe(counts))}")
        if total.frames:
            _say(
                total.overall()
                + (f"; written to {self._args.out}" if saver and saver.written else "")
            )
        if saver and (renamed := saver.renamed):
            more = f" and {len(renamed) - 1:,} more" * (len(renamed) > 1)
            _say(f"{renamed[0]}{more} took a number, to spare another file of that name")
        if isinstance(detector.engine, Accelerator) and total.frames > 1:
            _say(total.in_cycles(detector.engine.bundle.clock_mhz))


@contextmanager
def _stop_on_signals() -> Iterator[None]:
    """`kill` and a closed terminal must stop the accelerator and finish the videos too."""
    with ExitStack() as stack:
        for number in signal.SIGTERM, signal.SIGHUP:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                previous = signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, previous)
        yield


def _line(seen: Seen, meter: Meter) -> str:
    detections = seen.result.detections
    words = [captions(*pair)[0] for pair in islice(seen.tracked(), LISTED)]
    if len(detections) > LISTED:
        words.append(f"and {len(detections) - LISTED} more")
    place = seen.frame.source.name
    if seen.frame.number is not None:
        place += f", frame {seen.frame.number} ({meter.current()})"
    return f"{place}: {', '.join(words) or 'nothing'}"


def _print(line: str) -> None:
    try:
        print(_printable(line), flush=True)
    except OSError as error:
        with suppress(OSError):  # Otherwise Python tries the line again as it exits.
            sys.stdout.close()
        raise IrdcError(f"cannot write the results: {error.strerror}") from None


def _say(message: str) -> None:
    print(_printable(message), file=sys.stderr, flush=True)


def _printable(text: str) -> str:
    """A file's name need not be UTF-8."""
    return text.encode(errors="replace").decode()
