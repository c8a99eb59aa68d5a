"""Building a bundle: compiling once, and putting the result in place without losing anything."""

import json
import math
import shutil
import tempfile
from pathlib import Path
from typing import Any

from irdc.flow import models
from irdc.flow.boards import load_board
from irdc.flow.bundle import page, vivado
from irdc.flow.hardware import synthesis
from irdc.hw.cache import cached
from irdc.hw.driver.errors import IrdcError

DEFAULT_CLOCK_MHZ = 100.0
CLOCK_RANGE_MHZ = 1, 500
FILES = "files.json"  # Lists what the build wrote, which is all that a later build replaces.


def check_clock(clock_mhz: float) -> None:
    if not CLOCK_RANGE_MHZ[0] <= clock_mhz <= CLOCK_RANGE_MHZ[1]:
        raise IrdcError(
            "the clock must be from {} to {} MHz, not {:g}".format(*CLOCK_RANGE_MHZ, clock_mhz)
        )


def cached_bundle(
    model: str | Path,
    board: str = "pynq-z2",
    fps: float | None = None,
    clock_mhz: float = DEFAULT_CLOCK_MHZ,
) -> Path:
    """A bundle in the cache, without a bitstream. Do not write to it."""
    if fps is not None and not 1e-3 <= fps < math.inf:
        raise IrdcError(f"the frame rate must be at least 0.001, not {fps:g}")
    check_clock(clock_mhz)
    target, path = load_board(board), models.resolve(model)

    def make(folder: Path) -> None:
        from irdc.flow.bundle.steps import compile_model  # FINN takes seconds to import.

        compile_model(path, target, float(clock_mhz), fps, folder)
        written = (entry.relative_to(folder) for entry in folder.rglob("*") if entry.is_file())
        (folder / FILES).write_text(json.dumps([FILES, *sorted(map(Path.as_posix, written))]))

    parts: list[str | Path] = [
        path,
        target.model_dump_json(),
        f"{fps and float(fps)} {float(clock_mhz)}",
        *models.code(),
    ]
    return cached("bundles", parts, make, "Lowering, folding and writing the RTL")


def _amend_report(folder: Path, **changes: Any) -> None:
    page.write_report(folder, {**json.loads((folder / "report.json").read_bytes()), **changes})


def _carry_over(old: Path, new: Path) -> None:
    """Keep the user's own files and notebook, and the bitstream if the design is the same."""
    try:
        ours = set(json.loads((old / FILES).read_bytes())) - {"detect.ipynb"}
    except (TypeError, ValueError):
        raise IrdcError(f"{old / FILES} is damaged: build into a new folder") from None
    if (old / "bundle.json").read_bytes() != (new / "bundle.json").read_bytes():
        ours |= {"irdc.bit", "irdc.hwh"}

    def generated(folder: str, names: list[str]) -> list[str]:
        inside = Path(folder).relative_to(old)
        return [name for name in names if (inside / name).as_posix() in ours]

    shutil.copytree(old, new, symlinks=True, ignore=generated, dirs_exist_ok=True)


def build(
    model: str | Path,
    board: str,
    output: Path,
    *,
    fps: float | None = None,
    clock_mhz: float = DEFAULT_CLOCK_MHZ,
    synthesise: bool = False,
    bitstream: bool = False,
) -> dict[str, Any]:
    """Write a bundle to `output`, and return its report.

    `output` is new, empty or an earlier bundle, which stays whole until the new one is.
    `synthesise` measures the design with Yosys, and `bitstream` runs Vivado.
    """
    output = output.resolve()
    replacing = (output / "bundle.json").is_file() and (output / FILES).is_file()
    if not replacing and output.exists() and (output.is_file() or any(output.iterdir())):
        raise IrdcError(f"{output} exists and is not a bundle: choose a new or empty folder")
    compiled = cached_bundle(model, board, fps, clock_mhz)

    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{output.name}-", dir=output.parent) as scratch:
        fresh = shutil.copytree(compiled, Path(scratch) / "new")
        if synthesise:
            _amend_report(fresh, source="yosys", **synthesis.measure(fresh / "rtl"))
        if replacing:
            _carry_over(output, fresh)
            output.rename(Path(scratch) / "old")
        fresh.rename(output)
    if bitstream:
        _amend_report(output, source="vivado", **vivado.run(output))
    return json.loads((output / "report.json").read_bytes())
