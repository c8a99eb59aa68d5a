"""The device on a real board, through PYNQ 3.0 or later."""

import time
import warnings
from typing import Any

import numpy as np

from .bundle import Bundle
from .errors import IrdcError

CELL = "irdc"  # the accelerator's name in the block design


class PynqBuffer:
    def __init__(self, buffer: Any) -> None:
        self._buffer = buffer
        self.array = np.asarray(buffer)  # Slices of PYNQ's own array class are slow to make.
        self.address = int(buffer.device_address)

    def flush(self) -> None:
        self._buffer.flush()

    def invalidate(self) -> None:
        self._buffer.invalidate()

    def free(self) -> None:
        self._buffer.freebuffer()


def _set_clock(clocks: Any, most_mhz: float) -> float:
    """Set the fastest clock that this board's PLL makes up to `most_mhz`, and return it.

    Loading a bitstream sets Vivado's divisors, whatever the PLL runs at. Asked for a rate, PYNQ
    takes the nearest, which may be faster than the design's timing allows.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Setting frequency to the closest")
        for percent in range(100, 50, -1):
            clocks.fclk0_mhz = most_mhz * percent / 100
            if clocks.fclk0_mhz <= most_mhz * 1.001:
                break
    return float(clocks.fclk0_mhz)


class PynqDevice:
    """Loads the bundle's bitstream and sets its clock."""

    def __init__(self, bundle: Bundle) -> None:
        bundle.check_has_registers()
        bitstream = bundle.folder / "irdc.bit"
        for path in bitstream, bitstream.with_suffix(".hwh"):
            if not path.is_file():
                raise IrdcError(f"{path} is missing: run the bundle's vivado/build.tcl in Vivado")
        try:
            import pynq

            overlay = pynq.Overlay(str(bitstream), download=False)
            # Reading an address that nothing answers hangs the whole board.
            if CELL not in overlay.ip_dict:
                raise IrdcError(f"{bitstream} holds no irdc accelerator")
            overlay.download()
            self.clock_mhz = _set_clock(pynq.Clocks, bundle.clock_mhz)
            cell = overlay.ip_dict[CELL]
            self._registers = pynq.MMIO(cell["phys_addr"], cell["addr_range"]).array
        except (ImportError, OSError, RuntimeError) as error:
            raise IrdcError(
                f"cannot load {bitstream}: {error}. This needs a {bundle.board} that runs PYNQ, "
                "and its Jupyter or a `sudo -i` shell"
            ) from error
        self._allocate = pynq.allocate

    def read(self, offset: int) -> int:
        return int(self._registers[offset >> 2])

    def write(self, offset: int, value: int) -> None:
        self._registers[offset >> 2] = value

    def allocate(self, size: int) -> PynqBuffer:
        try:
            return PynqBuffer(self._allocate((size,), np.uint8, cacheable=True))
        except RuntimeError as error:
            raise IrdcError(f"no room for {size:,} bytes of contiguous memory: {error}") from error

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def close(self) -> None:
        """The bitstream stays loaded, as is usual with PYNQ."""
