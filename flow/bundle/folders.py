"""Where a bundle goes, and how it takes an earlier one's place without losing anything."""

import filecmp
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from types import UnionType
from typing import Any

from filelock import BaseFileLock, Timeout

from irdc.flow.bundle.routed import REPORTS
from irdc.hw import cache
from irdc.hw.driver.errors import IrdcError
from irdc.hw.progress import tell, working
from irdc.model.outputs import BUNDLE_FILES

MANIFEST, REPORT = "bundle.json", "report.json"
BITSTREAM = "irdc.bit"
NOTEBOOK = "detect.ipynb"  # It is the user's to edit, so it is never replaced.
_AMENDED = MANIFEST, REPORT, "report.html", NOTEBOOK, BUNDLE_FILES

# What goes with a bitstream, and then everything that Vivado makes of one design.
_ROUTED = BITSTREAM, "irdc.hwh", *(f"vivado/{name}" for name in REPORTS)
_FROM_VIVADO = (
    *_ROUTED,
    *(f"vivado/{name}" for name in ("*.rpt", "*.log", "*.jou", "project", "ip", "ip_project")),
)


def read_json(path: Path, kind: type | UnionType = dict) -> Any:
    try:
        if isinstance(content := json.loads(path.read_bytes()), kind):
            return content
    except ValueError:
        pass
    raise IrdcError(f"{path} is damaged: build into a new folder")


def is_bundle(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (MANIFEST, REPORT, BUNDLE_FILES))


def _is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def check(folder: Path) -> None:
    if not (_is_free(folder) or is_bundle(folder)):
        raise IrdcError(f"{folder} exists and is not a bundle: choose a new or empty folder")


def _lock(folder: Path) -> BaseFileLock:
    return cache.lock(f"building/{cache.digest([str(folder.resolve())])[:24]}")


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Builds into one folder take turns."""
    with working(f"Waiting for another build into {folder}"):
        held = _lock(folder).acquire()
    with held:
        yield


@contextmanager
def default(name: str, origin: str) -> Iterator[Path]:
    """Hold build/NAME, or a longer name if that is another model's. `origin` tells them apart."""
    plain, longer = Path("build", name), Path("build", f"{name}-{origin[:6]}")
    lock = _lock(plain)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        yield longer
        return
    try:
        ours = is_bundle(plain) and read_json(plain / REPORT).get("origin", origin) == origin
        if ours or (_is_free(plain) and not longer.exists()):
            yield plain
            return
    finally:
        lock.release()
    yield longer


def list_files(folder: Path) -> None:
    """Record all that is now in `folder` as generated, with digests of what will not change."""
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    listing = {
        name: None if name in _AMENDED else cache.digest([folder / name])[:16]
        for name in sorted({BUNDLE_FILES, *names})
    }
    (folder / BUNDLE_FILES).write_text(json.dumps(listing, indent=1))


def _listing(folder: Path) -> dict[str, str | None]:
    listing = read_json(folder / BUNDLE_FILES, dict | list)  # The first release had no digests.
    return listing if isinstance(listing, dict) else dict.fromkeys(map(str, listing))


def _edited(folder: Path) -> list[str]:
    return [
        name
        for name, written in _listing(folder).items()
        if written and (folder / name).is_file() and cache.digest([folder / name])[:16] != written
    ]


def same_design(first: Path, second: Path) -> bool:
    """Whether one bitstream serves both bundles."""

    def design(folder: Path) -> tuple[Any, Any]:
        board = read_json(folder / REPORT).get("target", {}).get("board", {})
        return read_json(folder / MANIFEST).get("id"), board.get("part")

    return design(first) == design(second)


def copy_bitstream(source: Path, destination: Path) -> None:
    for name in _ROUTED:
        if (source / name).is_file():
            shutil.copyfile(source / name, destination / name)


def _from_vivado(folder: Path) -> set[str]:
    paths = (path for pattern in _FROM_VIVADO for path in folder.glob(pattern))
    return {path.relative_to(folder).as_posix() for path in paths}


def _carry_over(old: Path, new: Path, superseded: set[str]) -> None:
    """Copy all but what irdc generated, and what is `superseded`."""
    generated = _listing(old).keys() - {NOTEBOOK}

    def left_behind(folder: str, names: list[str]) -> Iterator[str]:
        for name in names:
            path = Path(folder, name).relative_to(old).as_posix()
            if path in generated or path in superseded or name == "__pycache__":
                yield name
            elif (new / path).is_file() and path != NOTEBOOK:
                raise IrdcError(f"the bundle needs the name of your file {old / path}: move it")

    shutil.copytree(
        old, new, symlinks=True, ignore=lambda *at: list(left_behind(*at)), dirs_exist_ok=True
    )


def _passes_on(old: Path, new: Path) -> bool:
    """Whether all that Vivado made of the old bundle holds for the new one too."""
    ours, theirs = old / BITSTREAM, new / BITSTREAM
    same_bitstream = not ours.exists() or (theirs.exists() and filecmp.cmp(ours, theirs, False))
    return same_design(old, new) and same_bitstream


def install(fresh: Path, folder: Path) -> None:
    """Move the finished bundle `fresh` to `folder`. It must be in a scratch folder beside that.

    The user's files in an earlier bundle come along. If that bundle holds work that would still be
    lost, Vivado's or the user's, it is kept whole under another name.
    """
    check(folder)
    if not is_bundle(folder):
        fresh.rename(folder)
        return
    superseded, work = (
        _from_vivado(folder),
        [f"your changes to {name}" for name in _edited(folder)[:3]],
    )
    if _passes_on(folder, fresh):
        superseded &= _from_vivado(fresh)
    elif superseded:
        work.insert(0, "its bitstream" if BITSTREAM in superseded else "Vivado's files")
    _carry_over(folder, fresh, superseded)

    names = (folder.with_name(f"{folder.name}.old-{number}") for number in count(1))
    old = next(name for name in names if not name.exists()) if work else fresh.with_name("old")
    try:
        folder.rename(old)
        fresh.rename(folder)
    finally:
        if not folder.exists():
            old.rename(folder)
    if work:
        tell(f"The earlier bundle is now {old}, with {' and '.join(work)}")
