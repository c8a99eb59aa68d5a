"""Run folders. A new run never takes an old one's."""

from itertools import count
from pathlib import Path

from irdc.hw.driver.errors import IrdcError

RUNS = Path("runs")
RECIPE = "recipe.toml"


def _numbered(name: str, number: int) -> Path:
    return RUNS / (name if number == 1 else f"{name}-{number}")


def new_run(name: str, out: Path | None) -> Path:
    """`out` if it is empty, or else the first free one of runs/NAME, runs/NAME-2, ..."""
    if out is None:
        return next(path for n in count(1) if not (path := _numbered(name, n)).exists())
    if (out / RECIPE).exists():
        raise IrdcError(f"{out} holds a run; continue it with --resume, or give another --out")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise IrdcError(f"{out} is not an empty folder; give another --out")
    return out


def old_run(name: str, out: Path | None) -> Path:
    """`out`, or else the latest run of that name."""
    if out is None:
        numbers = (path.name.rpartition("-")[2] for path in RUNS.glob("*-*"))
        mine = [int(n) for n in numbers if n.isdecimal() and _numbered(name, int(n)).exists()]
        out = _numbered(name, max(mine, default=1))
    if not (out / RECIPE).is_file():
        raise IrdcError(f"there is no run to resume in {out}")
    return out
