"""What a design uses of a chip."""

import operator
from typing import NamedTuple


class Resources(NamedTuple):
    """LUTs include those used as memory and as shift registers."""

    lut: float = 0
    ff: float = 0
    bram36: float = 0
    dsp: float = 0
    uram: float = 0

    def __add__(self, other: "Resources") -> "Resources":  # type: ignore[override]
        return Resources(*map(operator.add, self, other))

    def rounded(self) -> dict[str, float]:
        return {
            name: amount if name == "bram36" else round(amount)
            for name, amount in self._asdict().items()
        }


NAMES = {
    "lut": "LUTs",
    "ff": "flip-flops",
    "bram36": "block RAMs",
    "dsp": "DSP slices",
    "uram": "UltraRAMs",
    "slice": "slices",  # Not a field: the LUTs and flip-flops fill them.
}
