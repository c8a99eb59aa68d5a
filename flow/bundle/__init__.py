"""Building a bundle: compiling once, and then adding what Yosys and Vivado make of the design."""

import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from irdc.flow import models
from irdc.flow.bundle import clocks, folders, page, routed, summary, vivado
from irdc.flow.bundle.folders import BITSTREAM, MANIFEST, REPORT, read_json
from irdc.flow.bundle.options import target_for
from irdc.flow.hardware import synthesis
from irdc.flow.target import Target
from irdc.hw.cache import cached, digest
from irdc.hw.driver.errors import IrdcError
from irdc.hw.progress import tell


def _describe(target: Target) -> dict[str, Any]:
    fps = target.fps and float(target.fps)
    return asdict(target) | {"board": target.board.model_dump(mode="json"), "fps": fps}


def _compiled(path: Path, target: Target) -> Path:
    def make(folder: Path) -> None:
        from irdc.flow.bundle.steps import compile_model  # FINN takes seconds to import.

        compile_model(path, target, folder)

    parts: list[str | Path] = [path, json.dumps(_describe(target), sort_keys=True), *models.code()]
    return cached("bundles", parts, make, f"Compiling for {target.board.name}")


def cached_bundle(
    model: str | Path,
    board: str = "pynq-z2",
    fps: float | None = None,
    clock_mhz: float | None = None,
    *,
    schedule: str | None = None,
    budget: Sequence[str] = (),
    image_size: models.Size | None = None,
) -> Path:
    """A bundle in the cache, for simulation: it has nothing of Vivado's. Do not write to it."""
    target = target_for(board, fps, clock_mhz, schedule, budget)
    return _compiled(models.resolve(model, image_size), target)


def _amend_report(folder: Path, changes: Mapping[str, Any]) -> dict[str, Any]:
    report = read_json(folder / REPORT) | changes
    report["fits"] = summary.verdict(report).level == summary.FITS
    page.write_report(folder, report)
    return report


def _routed_figures(folder: Path) -> dict[str, Any]:
    """A report that cannot be read must not fail a build that has its bitstream."""
    if (folder / BITSTREAM).exists() and (folder / "vivado" / routed.TIMING).exists():
        try:
            return routed.figures(folder / "vivado", read_json(folder / MANIFEST)["clock_mhz"])
        except (IrdcError, OSError) as error:
            tell(f"The report leaves out Vivado's figures: {error}")
    return {}


def _serves(earlier: Path, fresh: Path, aim_mhz: float) -> bool:
    """Whether a bundle has a bitstream of the same design, routed for at least this clock."""
    return (
        folders.is_bundle(earlier)
        and (earlier / BITSTREAM).is_file()
        and folders.same_design(earlier, fresh)
        and read_json(earlier / REPORT).get("aim_mhz", 0) >= aim_mhz
    )


def _inherit_bitstream(source: Path, fresh: Path, ceiling_mhz: float) -> None:
    folders.copy_bitstream(source, fresh)
    clock_mhz = min(read_json(source / MANIFEST)["clock_mhz"], ceiling_mhz)
    manifest = read_json(fresh / MANIFEST) | {"clock_mhz": clock_mhz}
    (fresh / MANIFEST).write_text(json.dumps(manifest, indent=1))
    tell(f"Kept the bitstream of {source}, which runs at {clock_mhz:g} MHz")


def origin_of(model: models.Choice, target: Target) -> str:
    """A digest that tells apart the bundles of different models, or for different chips."""
    return digest([model.identity, target.board.part])[:16]


def build(
    model: str | Path | models.Choice,
    board: str | None,
    output: Path,
    *,
    fps: float | None = None,
    clock_mhz: float | None = None,
    schedule: str | None = None,
    budget: Sequence[str] = (),
    hardware: Path | None = None,
    video: bool = False,
    synthesise: bool = False,
    bitstream: bool = False,
) -> dict[str, Any]:
    """Write a bundle to `output`, and return its report.

    `output` is new, empty or an earlier bundle, which stays whole until the new one is.
    `clock_mhz` is the most that the design will run at. Without it, Vivado finds the fastest.
    `hardware` is a looped bundle, whose design and bitstream the new one shares.
    `video` makes an IP that takes AXI4-Stream video, for the user's own block design.
    `synthesise` measures the design with Yosys, and `bitstream` runs Vivado if there is none yet.
    """
    model = model if isinstance(model, models.Choice) else models.Choice(str(model))
    target = target_for(board, fps, clock_mhz, schedule, budget, hardware, video)
    if video and bitstream:
        raise IrdcError("a design that takes video needs your own block design for its bitstream")
    aim_mhz = clocks.AIM_MHZ[target.board.family] if clock_mhz is None else target.clock_mhz
    if hardware:
        aim_mhz = read_json(hardware / REPORT).get("aim_mhz", aim_mhz)
    output = output.resolve()
    folders.check(output)
    compiled = _compiled(model.file(), target)
    notes = {
        "model": model.label,
        "origin": origin_of(model, target),
        "untrained": model.is_recipe,
        "target": _describe(target),
        "aim_mhz": aim_mhz,
    }
    if synthesise:
        notes |= synthesis.measure(compiled / "rtl", target.board.family)

    output.parent.mkdir(parents=True, exist_ok=True)
    with folders.holding(output):
        with tempfile.TemporaryDirectory(prefix=f".{output.name}-", dir=output.parent) as scratch:
            fresh = shutil.copytree(compiled, Path(scratch) / "new")
            engines = _amend_report(fresh, notes).get("hardware", {}).get("engines", 0)
            vivado.write_project(fresh, target, engines, read_json(fresh / MANIFEST)["id"], aim_mhz)
            folders.list_files(fresh)
            if hardware and not folders.same_design(hardware, fresh):
                raise IrdcError(
                    f"another version of irdc made {hardware}, and this one's programs need other "
                    "hardware: use that version, or leave out --hardware and run Vivado again"
                )
            earlier = (
                each for each in (hardware, output) if each and _serves(each, fresh, aim_mhz)
            )
            if source := next(earlier, None):
                _inherit_bitstream(source, fresh, aim_mhz)
            folders.install(fresh, output)
        if bitstream and not (output / BITSTREAM).exists():
            vivado.run(output)
        return _amend_report(output, _routed_figures(output))
