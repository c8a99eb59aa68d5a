"""Where a bundle goes, and how it takes an earlier one's place without losing anything."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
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

# What goes with a bitstream, and then everything that Vivado makes of one design.
_ROUTED = BITSTREAM, "irdc.hwh", *(f"vivado/{name}" for name in REPORTS)
_FROM_VIVADO = (
    *_ROUTED,
    *(f"vivado/{name}" for name in ("*.rpt", "*.log", "*.jou", "project", "ip", "ip_project")),
)


def read_json(path: Path, kind: type = dict) -> Any:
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
    """Record that everything now in `folder` is generated, so that a later build may replace it."""
    written = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    (folder / BUNDLE_FILES).write_text(json.dumps(sorted({BUNDLE_FILES, *written})))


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
    generated = {str(name) for name in read_json(old / BUNDLE_FILES, list)} - {NOTEBOOK}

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


def install(fresh: Path, folder: Path) -> None:
    """Move the finished bundle `fresh` to `folder`. It must be in a scratch folder beside that.

    An earlier bundle's own files come along. If Vivado has worked on it, and its work does not
    pass to the new one, it is kept whole under another name.
    """
    check(folder)
    if not is_bundle(folder):
        fresh.rename(folder)
        return
    old, superseded = fresh.with_name("old"), _from_vivado(folder)
    bitstream = folder / BITSTREAM, fresh / BITSTREAM
    if same_design(folder, fresh) and (not bitstream[0].exists() or _same_bytes(*bitstream)):
        superseded &= _from_vivado(fresh)
    elif superseded:
        names = (folder.with_name(f"{folder.name}.old-{number}") for number in count(1))
        old = next(name for name in names if not name.exists())
    _carry_over(folder, fresh, superseded)
    try:
        folder.rename(old)
        fresh.rename(folder)
    finally:
        if not folder.exists():
            old.rename(folder)
    if old.parent == folder.parent:
        tell(f"The earlier bundle, with what Vivado made of it, is now {old}")


def _same_bytes(first: Path, second: Path) -> bool:
    return second.exists() and first.read_bytes() == second.read_bytes()
