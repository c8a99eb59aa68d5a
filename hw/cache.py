"""Results that are slow to make, kept under a digest of everything they depend on.

Each new result prunes the cache, least recently used first. A process holds a shared lock on every
result that it has been given, until it exits, and pruning passes over those.
"""

import fcntl
import hashlib
import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock
from platformdirs import user_cache_path

from irdc.hw.driver.errors import IrdcError
from irdc.hw.progress import working

DEFAULT_LIMIT_GB = 2.0
MAX_IDLE_SECONDS = 30 * 24 * 3600
_KEY_DIGITS = 24
_IN_USE = "in-use.locks"  # In each kind's folder. Every result has one byte of it to lock.

# A process's own locks never stop it, so it keeps a list, and its threads take turns.
_held: set[Path] = set()
_turn = threading.Lock()


def digest(parts: Iterable[str | Path]) -> str:
    """Hash strings by their text and files by their contents."""
    total = hashlib.sha256()
    for part in parts:
        data = part.read_bytes() if isinstance(part, Path) else part.encode()
        total.update(hashlib.sha256(data).digest())
    return total.hexdigest()


def _root() -> Path:
    return Path(os.environ.get("IRDC_CACHE") or user_cache_path("irdc")).resolve()


def _limit_bytes() -> float:
    text = os.environ.get("IRDC_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return 1e9 * float(text)
    except ValueError:
        raise IrdcError(f"IRDC_CACHE_GB must be a number, not {text}") from None


@cache
def _descriptor(locks: Path, inode: int) -> int:
    """It stays open, since closing any descriptor of a file drops the process's locks on it."""
    return os.open(locks, os.O_RDWR)


def _lock(folder: Path, how: int) -> None:
    locks = folder.with_name(_IN_USE)
    if not locks.exists():
        locks.touch()
    fcntl.lockf(_descriptor(locks, locks.stat().st_ino), how, 1, int(folder.name[:12], 16))


def _remove_if_idle(folder: Path) -> bool:
    folder = folder.with_suffix("")
    with _turn:
        if folder in _held:
            return False
        try:
            _lock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
        try:
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            with suppress(FileNotFoundError):
                shutil.rmtree(folder.rename(partial))  # Half a result must never look whole.
            folder.with_suffix(".lock").unlink(missing_ok=True)
        finally:
            _lock(folder, fcntl.LOCK_UN)
    return True


def _is_result(path: Path) -> bool:
    return bool(re.fullmatch(rf"[0-9a-f]{{{_KEY_DIGITS}}}(\.partial)?", path.name))


def _size(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))


def prune(limit_bytes: float) -> None:
    """Remove results that have long been idle, and then the oldest until the rest fit."""
    results = []
    for locks in _root().glob(f"*/{_IN_USE}"):
        for folder in filter(_is_result, locks.parent.iterdir()):
            with suppress(FileNotFoundError):  # Another process may be pruning too.
                results.append((folder.stat().st_mtime, _size(folder), folder))
    total = sum(size for _, size, _ in results)
    for used, size, folder in sorted(results):
        stale = total > limit_bytes or used < time.time() - MAX_IDLE_SECONDS
        if stale and _remove_if_idle(folder):
            total -= size


def lock(name: str) -> BaseFileLock:
    """A lock that all of this user's irdc commands share. Its holder may take it again."""
    return FileLock(_root() / f"{name}.lock", is_singleton=True)


def cached(
    kind: str, parts: Iterable[str | Path], make: Callable[[Path], object], doing: str
) -> Path:
    """Return the folder that `make` fills, calling it only if `parts` are new.

    The folder appears whole or not at all, and lasts at least until this process exits. Processes
    that want the same one take turns. `doing` is what the user is told meanwhile.
    """
    limit_bytes = _limit_bytes()
    folder = _root() / kind / digest(parts)[:_KEY_DIGITS]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _turn:
        _lock(folder, fcntl.LOCK_SH)
        _held.add(folder)
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists():
            os.utime(folder)
            return folder
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)  # A killed process leaves one.
        partial.mkdir()
        try:
            with working(doing):
                make(partial)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    prune(limit_bytes)
    return folder
