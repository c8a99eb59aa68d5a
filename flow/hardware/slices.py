"""The slices that a 7-series design needs, which can run out before its LUTs or flip-flops do.

A slice has four LUTs, eight flip-flops of one control set, and a carry cell. Vivado cannot fill
them all. docs/hardware.md sets this rule beside public reports, and tests/flow/test_slices.py
has their figures.
"""

FAMILY = "xc7"  # The rule has not been compared with reports for UltraScale+.
LUTS = 4
CELLS = 8  # LUTs and flip-flops together.
LOST_TO_A_CARRY, LOST_TO_A_CONTROL_SET = 0.2, 0.5

# About what Yosys finds in irdc's own designs, for estimates.
CARRIES_PER_LUT, CONTROL_SETS_PER_LUT = 0.11, 0.025


def needed(lut: float, ff: float, carries: float, control_sets: float) -> int:
    """If the placer packs as tightly as it can. On an emptier chip it spreads out over more."""
    packed = max(lut / LUTS, (lut + ff) / CELLS)
    return round(packed + LOST_TO_A_CARRY * carries + LOST_TO_A_CONTROL_SET * control_sets)


def estimated(lut: float, ff: float) -> int:
    return needed(lut, ff, CARRIES_PER_LUT * lut, CONTROL_SETS_PER_LUT * lut)
