"""How much of a chip a design may take."""

from irdc.flow.boards import Board
from irdc.flow.hardware.resources import Resources
from irdc.flow.target import Target

# The rest is for routing, and for the interconnect that Vivado adds.
USABLE = Resources(lut=0.8, ff=0.8, bram36=0.95, dsp=0.95, uram=1)


def capacity(board: Board) -> Resources:
    return Resources(board.lut, board.ff, board.bram36, board.dsp, board.uram)


def usable(target: Target) -> Resources:
    """What the whole design may take, within the user's own budget."""
    shares = zip(Resources._fields, capacity(target.board), USABLE, strict=True)
    return Resources(
        *(min(total * share, target.budget.get(name, total)) for name, total, share in shares)
    )
