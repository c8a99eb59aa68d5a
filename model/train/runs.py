"""Run folders. A new run never takes an old one's, and only one command at a time uses a folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from irdc.hw.driver.errors import IrdcError
from irdc.model.atomic import write_atomically
from irdc.model.catalog import LAST
from irdc.model.outputs import mark
from irdc.model.recipe.schema import Recipe
from irdc.model.train import machine

RUNS = Path("runs")
RECIPE, SCENES, TEACHER = "recipe.toml", "data", "teacher"
_LOCK = ".irdc.lock"
_HEADING = f"# {mark('run')}\n"


def contents(folder: Path) -> set[str]:
    """The names in a folder, less the hidden ones."""
    return {path.name for path in folder.glob("[!.]*")}


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Keep other commands out of a folder. If it is made here and stays empty, it is removed."""
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise IrdcError(
            f"another irdc command is using {folder}; wait for it, or give another --out"
        ) from None
    try:
        yield
    finally:
        (folder / _LOCK).unlink(missing_ok=True)
        lock.release()
        with suppress(OSError):
            for each in made:
                each.rmdir()


def record(recipe: Recipe, folder: Path) -> None:
    """Write the resolved recipe, which makes the folder a run that can be resumed."""
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / RECIPE, (_HEADING + recipe.to_toml()).encode())


def _numbered(name: str, number: int) -> Path:
    return RUNS / (name if number == 1 else f"{name}-{number}")


@contextmanager
def _first_free(name: str) -> Iterator[Path]:
    """runs/NAME, runs/NAME-2, ... Of commands that start together, only one can make a folder."""
    made = [] if RUNS.exists() else [RUNS]
    for number in count(1):
        with suppress(FileExistsError):
            (folder := _numbered(name, number)).mkdir(parents=True)
            break
        if not RUNS.is_dir():
            raise IrdcError(f"{RUNS} is not a folder; give --out")
    try:
        with held(folder):
            yield folder
    finally:
        with suppress(OSError):
            for each in folder, *made:
                each.rmdir()


@contextmanager
def _new(out: Path) -> Iterator[Path]:
    if out.exists() and not out.is_dir():
        raise IrdcError(f"{out} is not an empty folder; give another --out")
    with held(out):
        if (out / RECIPE).exists():
            raise IrdcError(f"{out} holds a run; continue it with --resume, or give another --out")
        if contents(out):
            raise IrdcError(f"{out} is not an empty folder; give another --out")
        yield out


def _latest(name: str) -> Path:
    numbers = (path.name.rpartition("-")[2] for path in RUNS.glob("*-*"))
    mine = [int(n) for n in numbers if n.isdecimal() and _numbered(name, int(n)).exists()]
    return _numbered(name, max(mine, default=1))


@contextmanager
def _old(out: Path) -> Iterator[Path]:
    if not out.is_dir():
        raise IrdcError(f"there is no run to resume in {out}")
    with held(out):
        if not (out / RECIPE).is_file():
            raise IrdcError(f"there is no run to resume in {out}")
        if not (out / LAST).exists():
            # It would start from nothing, so it must hold nothing that could be lost.
            ours = (out / RECIPE).read_bytes().startswith(_HEADING.encode())
            if contents(out) - {RECIPE, SCENES, TEACHER} or not (ours or (out / TEACHER).exists()):
                raise IrdcError(
                    f"{out} has no {LAST} to resume from; `irdc train {out / RECIPE}` starts again"
                )
        yield out


@contextmanager
def claimed(name: str, out: Path | None, resume: bool) -> Iterator[Path]:
    """A command's run folder: `out`, or else a new one or the latest of that name, in runs/."""
    if not machine.join():
        yield machine.from_leader(Path())
        return
    claim = _old(out or _latest(name)) if resume else _new(out) if out else _first_free(name)
    with claim as folder:
        yield machine.from_leader(folder)
