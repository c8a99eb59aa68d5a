"""From a user's options to the target of a build."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from irdc.flow.boards import Board, load_board
from irdc.flow.bundle import clocks, folders
from irdc.flow.hardware import room
from irdc.flow.target import DATAFLOW, DEFAULT_CLOCK_MHZ, LOOPED, Target
from irdc.hw.driver.errors import IrdcError

_CAP = re.compile(r"(?:(?P<name>[\w-]+)=)?(?P<amount>\d+\.?\d*|\.\d+)(?P<unit>[%k]?)")
_SPELLINGS = {"bram": "bram36", "flip-flop": "ff"}


def read_budget(caps: Sequence[str], board: Board) -> dict[str, float]:
    """Counts, from caps such as `lut=20000`, `bram=40%` or `dsp=0.5`. A bare share is for all."""
    totals = room.available(board)
    named: dict[str, float] = {}
    others: dict[str, float] = {}
    for cap in re.split(r"[,\s]+", " ".join(caps).strip().lower()) if caps else ():
        match = _CAP.fullmatch(cap)
        name = (match["name"] or "").removesuffix("s") if match else ""
        name = _SPELLINGS.get(name, name)
        if not match or name not in ("", *totals):
            raise IrdcError(
                f"cannot read the budget {cap!r}: give a share such as 50%, or caps such as "
                f"lut=20000 dsp=25%, for {', '.join(totals)}"
            )
        amount = float(match["amount"]) * {"%": 0.01, "k": 1000, "": 1}[match["unit"]]
        is_share = match["unit"] == "%" or 0 < amount < 1
        if (is_share and amount > 1) or not (name or is_share):
            raise IrdcError(f"the budget {cap} must be a share up to 100%, or NAME=COUNT")
        for key in (name,) if name else totals:
            count = round(amount * totals[key], 6) if is_share else amount
            (named if name else others)[key] = (
                math.floor(2 * count) / 2 if key == "bram36" else int(count)
            )
    return others | named


def _of_hardware(bundle: Path, fps: float | None) -> Target:
    """The target that gives a looped bundle's design again."""
    if not folders.is_bundle(bundle):
        raise IrdcError(f"{bundle} is not a bundle")
    path = bundle / folders.REPORT
    report = folders.read_json(path)
    if report.get("schedule") != LOOPED:
        raise IrdcError(
            f"{bundle} is a dataflow design, which runs one network only: "
            "build the hardware with --schedule looped"
        )
    try:
        board = Board.model_validate_json(json.dumps(report["target"]["board"]))
        return Target(board, report["clock_mhz"], fps, LOOPED, hardware=dict(report["hardware"]))
    except (KeyError, TypeError, ValueError):
        raise IrdcError(f"{path} is damaged") from None


def target_for(
    board: str | Path | Board | None,
    fps: float | None = None,
    clock_mhz: float | None = None,
    schedule: str | None = None,
    budget: Sequence[str] = (),
    hardware: Path | None = None,
    video: bool = False,
) -> Target:
    """The clock becomes the fastest that the board can make without going over it."""
    if isinstance(board, str | Path):
        board = load_board(board)
    if hardware:
        fixed = _of_hardware(hardware, fps)
        if budget or video or schedule not in (None, LOOPED):
            raise IrdcError(
                "--hardware fixes the design, so leave out --budget, --schedule and --video"
            )
        if board and board != fixed.board:
            raise IrdcError(f"{hardware} was built for {fixed.board.name}: leave out --board")
        if (
            clock_mhz is not None
            and target_for(fixed.board, fps, clock_mhz).clock_mhz != fixed.clock_mhz
        ):
            raise IrdcError(f"{hardware} was built for {fixed.clock_mhz:g} MHz: leave out --clock")
        return fixed
    if not board:
        raise IrdcError("give a board with --board, or a looped bundle with --hardware")
    clock_mhz = DEFAULT_CLOCK_MHZ if clock_mhz is None else clock_mhz
    schedule = schedule or (DATAFLOW if video else None)
    asked = Target(board, clock_mhz, fps, schedule, read_budget(budget, board), video=video)
    return replace(asked, clock_mhz=clocks.at_most(board, clock_mhz)[0].mhz)
