"""The clocks that a board can give its programmable logic: its PLL, over two divisors."""

from typing import NamedTuple

from irdc.flow.boards import Board

DIVISORS = range(1, 64)
AIM_MHZ = {"xc7": 200.0, "xcup": 300.0}  # What Vivado tries for, unless the user names a clock.
_ROUNDING = 1.002  # 83.3 means 83.333.


class Clock(NamedTuple):
    mhz: float
    divisor0: int
    divisor1: int


def at_most(board: Board, mhz: float) -> list[Clock]:
    """Every clock up to `mhz`, the fastest first."""
    pairs = {first * second: (first, second) for second in DIVISORS[::-1] for first in DIVISORS}
    clocks = (Clock(round(board.pll_mhz / total, 3), *pairs[total]) for total in sorted(pairs))
    return [clock for clock in clocks if clock.mhz <= mhz * _ROUNDING]
