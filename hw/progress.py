"""A running clock on the terminal, for slow steps that cannot say how far they have got."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def working(doing: str) -> Iterator[None]:
    done = threading.Event()
    with tqdm(desc=doing, bar_format="{desc}: {elapsed}", leave=False, disable=None) as line:

        def tick() -> None:
            while not done.wait(1):
                line.refresh()

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield
        finally:
            done.set()
            ticker.join()
