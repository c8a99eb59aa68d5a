"""The work of `irdc detect` and of `python3 -m irdc_driver`."""

import argparse
import json
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, redirect_stdout, suppress
from itertools import islice
from time import sleep

from ..accelerator import Accelerator
from ..detector import Detector
from ..errors import IrdcError
from ..heads import check_threshold
from .meter import Meter
from .page import Page
from .pipeline import Seen, watch
from .saver import Saver
from .sources import expand

LISTED = 8  # detections in a line of text


def detect(open_detector: Callable[[], Detector], args: argparse.Namespace) -> int:
    """Returns the exit status: 1 if any source could not be read."""
    errors = []

    def report(error: IrdcError) -> None:
        errors.append(error)
        _say(f"irdc: {error}")

    # Opening a back end can take minutes, so the quick checks come first.
    check_threshold(args.threshold)
    sources = expand(args.sources, report)
    if not sources:
        return 1
    with redirect_stdout(sys.stderr):
        detector = open_detector()

    with detector, ExitStack() as outputs:
        # `kill` too must stop the accelerator and finish the video.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        outputs.callback(signal.signal, signal.SIGTERM, previous)
        classes, meter, page, saver = detector.spec.classes, Meter(), None, None
        if args.serve:
            page = outputs.enter_context(closing(Page(args.serve, classes)))
            _say(f"Watch at {page.url}")
        if args.out:
            saver = Saver(args.out, sources, classes)
        frames = watch(detector, sources, args.threshold, report)
        try:
            for seen in islice(frames, args.frames):
                meter.add(seen)
                print(json.dumps(seen.record()) if args.json else _line(seen, meter), flush=True)
                if saver:
                    saver.add(seen)
                if page:
                    page.show(seen, meter.current())
        finally:
            frames.close()
            if saver:
                saver.close()
            if meter.frames:
                _say(meter.overall() + (f"; written to {args.out}" if saver else ""))
            if isinstance(detector.engine, Accelerator) and meter.frames > 1:
                _say(meter.in_cycles(detector.engine.bundle.clock_mhz))
        if page and not errors:
            _say("The page shows the last frame until Ctrl-C")
            with suppress(KeyboardInterrupt):
                while True:
                    sleep(60)
    return 1 if errors else 0


def _line(seen: Seen, meter: Meter) -> str:
    detections = seen.result.detections
    words = [f"{label} {score:.0%}" for label, score, _ in detections[:LISTED]]
    if len(detections) > LISTED:
        words.append(f"and {len(detections) - LISTED} more")
    place = seen.frame.source.encode(errors="replace").decode()
    if seen.frame.number is not None:
        place += f", frame {seen.frame.number} ({meter.current()})"
    return f"{place}: {', '.join(words) or 'nothing'}"


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
