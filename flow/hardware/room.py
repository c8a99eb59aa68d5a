"""How much of a chip a design may take, and how much it does."""

import math
from typing import Any

from irdc.flow.boards import Board
from irdc.flow.hardware import slices
from irdc.flow.hardware.resources import Resources
from irdc.flow.target import Target

# The rest is for routing, and for the interconnect that Vivado adds.
USABLE = Resources(lut=0.8, ff=0.8, bram36=0.95, dsp=0.95, uram=1)
USABLE_SLICES = 0.9

Amounts = dict[str, float]  # By the keys of `NAMES`.


def capacity(board: Board) -> Resources:
    return Resources(board.lut, board.ff, board.bram36, board.dsp, board.uram)


def usable(target: Target) -> Resources:
    """What the whole design may take, within the user's own budget."""
    shares = zip(Resources._fields, capacity(target.board), USABLE, strict=True)
    return Resources(
        *(min(total * share, target.budget.get(name, total)) for name, total, share in shares)
    )


def _slices(board: Board, count: float) -> Amounts:
    return {"slice": count} if board.family == slices.FAMILY else {}


def available(board: Board) -> Amounts:
    return capacity(board).rounded() | _slices(board, board.lut // slices.LUTS)


def limits(target: Target) -> Amounts:
    """What `usable` gives, and the slices."""
    most = round(USABLE_SLICES * target.board.lut / slices.LUTS)
    most = min(most, int(target.budget.get("slice", most)))
    return usable(target)._asdict() | _slices(target.board, most)


def amounts(used: Resources, board: Board) -> Amounts:
    """Resources as a report gives them, with the slices that they are estimated to need."""
    return used.rounded() | _slices(board, slices.estimated(used.lut, used.ff))


def exceeded(used: Resources, target: Target) -> Amounts:
    """What a whole design needs of each resource that it has too little of."""
    most = limits(target)
    needs = amounts(used, target.board).items()
    return {name: amount for name, amount in needs if amount > math.ceil(most[name])}


def assess(used: Resources, target: Target) -> dict[str, Any]:
    """A report's fields on the size of a whole design."""
    return {
        "resources": amounts(used, target.board),
        "source": "estimate",
        "estimated_resources": amounts(used, target.board),
        "available": available(target.board),
        "usable": limits(target),
        "fits": not exceeded(used, target),
    }
