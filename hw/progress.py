"""Says what a slow step is doing, when it cannot say how far it has got."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

# Redirected output gets a line once a step has proved slow, and then one now and again.
FIRST_LINE_SECONDS, NEXT_LINE_SECONDS = 2.0, 60.0


def tell(line: str) -> None:
    """Write a line to standard error, above any running clock."""
    tqdm.write(line, file=sys.stderr)


def _run_clock(doing: str, done: threading.Event) -> None:
    with tqdm(desc=doing, bar_format="{desc}: {elapsed}", leave=False) as line:
        while not done.wait(1):
            line.refresh()


def _write_lines(doing: str, done: threading.Event) -> None:
    start, wait, line = time.monotonic(), FIRST_LINE_SECONDS, doing
    while not done.wait(wait):
        tell(line)
        wait = NEXT_LINE_SECONDS
        line = f"{doing}: {tqdm.format_interval(time.monotonic() + wait - start)}"


@contextmanager
def working(doing: str) -> Iterator[None]:
    """Show `doing` on standard error: with a running clock on a terminal, and else as lines."""
    done = threading.Event()
    show = _run_clock if sys.stderr.isatty() else _write_lines
    thread = threading.Thread(target=show, args=(doing, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
