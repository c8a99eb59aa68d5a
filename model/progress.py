"""How far a long loop over pictures has got: a bar on a terminal, and a line at times in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

LINE_SECONDS = 30


class Progress:
    def __init__(self, doing: str, total: int, done: int = 0, shown: bool = True) -> None:
        self.doing, self.total, self.done, self.shown = doing, total, done, shown
        self._since: tuple[float, int] | None = None
        self._bar = tqdm(
            desc=doing,
            total=total,
            initial=done,
            unit=" images",
            smoothing=0.05,
            delay=1,
            leave=False,
            disable=None if shown else True,
        )

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.close()

    def advance(self, images: int = 1, note: str = "") -> None:
        self.done += images
        now = time.monotonic()
        if not self._bar.disable:
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(images)
        elif self._since is None:  # The first step is left out of the rate, as it may compile.
            self._since = now, self.done
        elif self.shown and now > self._since[0] + LINE_SECONDS:
            rate = (self.done - self._since[1]) / (now - self._since[0])
            left = tqdm.format_interval((self.total - self.done) / rate)
            parts = f"{self.done:,} of {self.total:,} images", note, f"{rate:.1f} a second"
            print(f"{self.doing}: {', '.join(filter(None, parts))}, {left} to go", file=sys.stderr)
            self._since = now, self.done


def counted(items: Iterable[T], doing: str, total: int) -> Iterator[T]:
    with Progress(doing, total) as progress:
        for item in items:
            yield item
            progress.advance()
