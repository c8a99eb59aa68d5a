"""Results that are slow to make, kept under a digest of everything they depend on."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from irdc.hw.progress import working


def digest(parts: Iterable[str | Path]) -> str:
    """Hash strings by their text and files by their contents."""
    total = hashlib.sha256()
    for part in parts:
        data = part.read_bytes() if isinstance(part, Path) else part.encode()
        total.update(hashlib.sha256(data).digest())
    return total.hexdigest()


def cached(
    kind: str, parts: Iterable[str | Path], make: Callable[[Path], object], doing: str
) -> Path:
    """Return the folder that `make` fills, calling it only if `parts` are new.

    The folder appears whole or not at all, and processes that want the same one take turns.
    `doing` is what a terminal shows meanwhile.
    """
    root = Path(os.environ.get("IRDC_CACHE") or user_cache_path("irdc")).resolve() / kind
    root.mkdir(parents=True, exist_ok=True)
    folder = root / digest(parts)[:24]
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=root) as scratch, working(doing):
                fresh = Path(scratch) / "new"
                fresh.mkdir()
                make(fresh)
                fresh.rename(folder)
    return folder
