"""The host's side of the simulated board."""

import os
import re
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from irdc import hw
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.errors import IrdcError
from irdc.sim import verilator

from .messages import REPLY, REQUEST

HANDSHAKE = Path(hw.__file__).parent / "rtl" / "common" / "irdc_handshake.sv"
PUBLIC = "s_axi_*", "*_i", "rst_ni"  # the signals that cocotb drives or reads
BENCH = tuple(Path(__file__).with_name(f"irdc_board{part}.sv") for part in ("_pkg", "_port", ""))
PAGE = 4096
JUNK = np.random.default_rng(0).integers(0, 256, 4093, np.uint8)  # what a new buffer holds
FIRST_ADDRESS, LAST_ADDRESS = 0x0100_0000, 0x7FFF_FFFF


def design_sources(rtl: Path) -> list[Path]:
    """The files of an rtl/ folder in compile order, with the handshake's check if it has none."""
    names = (rtl / "sources.f").read_text().split()
    return [*[HANDSHAKE] * (HANDSHAKE.name not in names), *(rtl / name for name in names)]


def _send(pipe: int, serial: int, action: str, first: int = 0, second: int = 0) -> None:
    with suppress(BrokenPipeError):  # Whoever waits for a reply finds out why.
        os.write(pipe, REQUEST.pack(serial, action.encode(), first, second))


class SimulatedBuffer:
    """Its array is the host's cache, which meets memory only on `flush` and `invalidate`."""

    def __init__(self, memory: BinaryIO, allocated: BinaryIO, address: int, size: int) -> None:
        self.address = address
        self.array = np.resize(JUNK, size)
        self._memory, self._allocated = memory, allocated
        self.live = True
        self._mark(b"\1")

    def _mark(self, flag: bytes) -> None:
        first, last = self.address // 8, (self.address + self.array.size - 1) // 8
        os.pwrite(self._allocated.fileno(), flag * (last - first + 1), first)

    def flush(self) -> None:
        os.pwrite(self._memory.fileno(), self.array.data, self.address)

    def invalidate(self) -> None:
        os.preadv(self._memory.fileno(), [self.array.data], self.address)

    def free(self) -> None:
        self.live = False
        self._mark(b"\0")


def _page_after(buffer: SimulatedBuffer) -> int:
    """With a whole page between, which no burst may touch."""
    return ((buffer.address + buffer.array.size) // PAGE + 2) * PAGE


class SimulatedBoard:
    """A `Device` that runs a bundle's RTL under cocotb and Verilator, in a child process.

    Its memory has the limits that the bundle was built for. The simulation fails if the accelerator
    breaks an AXI rule, or touches memory that is in no buffer. `sources` and `arguments` go to
    Verilator, and `plusargs` to the simulator. Buffers start `offset` bytes into a page, and `seed`
    sets the pattern of the memory's stalls.
    """

    def __init__(
        self,
        folder: str | Path,
        *,
        sources: Sequence[Path] = (),
        arguments: Sequence[str] = (),
        plusargs: Sequence[str] = (),
        optimise: bool = True,
        offset: int = 0,
        seed: int = 1,
    ) -> None:
        bundle = Bundle.open(folder)
        bundle.check_has_registers()
        rtl = bundle.folder / "rtl"
        ports = {
            "MEMORY_PORTS": bundle.engines * bundle.memory.engine_ports,
            "MEMORY_BITS": bundle.memory.port_bits,
        }
        try:
            executable = verilator.build(
                [*design_sources(rtl), *BENCH, *sources],
                "irdc_board",
                ports,
                public=PUBLIC,
                arguments=arguments,
                optimise=optimise,
            )
        except FileNotFoundError as error:
            raise IrdcError(f"cannot simulate {folder}: {error.filename} is missing") from None

        self.clock_mhz, self.memory = bundle.clock_mhz, bundle.memory
        self._buffers: list[SimulatedBuffer] = []
        self.cycle = self._serial = 0
        self._offset, self._next_page = offset, FIRST_ADDRESS

        stack = ExitStack()
        self._finalise = weakref.finalize(self, stack.close)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="irdc-board-")))
        self._log = scratch / "log"
        self._memory = stack.enter_context((scratch / "memory").open("w+b"))
        self._allocated = stack.enter_context((scratch / "allocated").open("w+b"))
        (their_in, self._requests), (self._replies, their_out) = os.pipe(), os.pipe()
        with self._log.open("wb") as log:
            process = subprocess.Popen(
                [
                    executable,
                    *(f"+memory={self._memory.name}", f"+allocated={self._allocated.name}"),
                    f"+port_cycles_per_byte={self.clock_mhz / self.memory.port_mb_s}",
                    f"+total_cycles_per_byte={self.clock_mhz / self.memory.total_mb_s}",
                    *(f"+seed={seed}", *plusargs),
                ],
                cwd=rtl,
                env={
                    **verilator.environment(executable, f"{__package__}.server", scratch / "xml"),
                    "IRDC_BOARD_PIPES": f"{their_in} {their_out}",
                },
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(their_in, their_out),
                start_new_session=True,  # Ctrl-C is for the driver, which then stops the hardware.
            )
        os.close(their_in)
        os.close(their_out)
        stack.callback(os.close, self._replies)
        stack.callback(process.wait)
        stack.callback(os.close, self._requests)
        stack.callback(_send, self._requests, 0, "quit")

        self.set_memory()
        self.reset()

    def set_memory(
        self, *, latency: int | None = None, stall: int = 0, read_resp: int = 0, write_resp: int = 0
    ) -> None:
        """Set the cycles before an answer, the percentage of stalled cycles, and the responses."""
        usual = self.memory.latency_cycles(self.clock_mhz)
        self._ask("latency_i", usual if latency is None else latency)
        self._ask("stall_i", stall)
        self._ask("read_resp_i", read_resp)
        self._ask("write_resp_i", write_resp)

    def reset(self) -> None:
        """Pulse the reset of the accelerator and its port to memory."""
        self._ask("rst_ni", 0)
        self._ask("wait", 16)
        self._ask("rst_ni", 1)

    def read(self, offset: int) -> int:
        return self._ask("read", offset)

    def write(self, offset: int, value: int) -> None:
        self._ask("write", offset, value)

    def allocate(self, size: int) -> SimulatedBuffer:
        """Addresses are used again as late as can be, so that a use after `free` is caught."""
        self._buffers = sorted((b for b in self._buffers if b.live), key=lambda b: b.address)
        capacity = self.memory.dma_mib << 20
        end = min(FIRST_ADDRESS + 4 * capacity, LAST_ADDRESS)
        address = (
            self._next_page if self._next_page + size < end else FIRST_ADDRESS
        ) + self._offset
        for other in self._buffers:
            if other.address - PAGE < address + size and address < _page_after(other):
                address = _page_after(other) + self._offset
        in_use = sum(buffer.array.size for buffer in self._buffers)
        if in_use + size > capacity or address + size > LAST_ADDRESS:
            raise IrdcError(f"the simulated board has no room for another {size:,} bytes")
        self._buffers.append(SimulatedBuffer(self._memory, self._allocated, address, size))
        self._next_page = _page_after(self._buffers[-1])
        return self._buffers[-1]

    def now(self) -> float:
        return self.cycle / (self.clock_mhz * 1e6)

    def sleep(self, seconds: float) -> None:
        self._ask("wait", max(1, round(seconds * self.clock_mhz * 1e6)))

    def close(self) -> None:
        self._finalise()

    def _ask(self, action: str, first: int = 0, second: int = 0) -> int:
        if not self._finalise.alive:
            raise IrdcError("the simulated board has been closed")
        self._serial += 1
        _send(self._requests, self._serial, action, first, second)
        while reply := os.read(self._replies, REPLY.size):
            serial, value, self.cycle = REPLY.unpack(reply)
            if serial == self._serial:  # Others answer requests that Ctrl-C cut short.
                return int(value)
        log = self._log.read_text(errors="replace")
        if error := re.search(r"%Error: (.*\$readmem.*)", log):
            raise IrdcError(f"a memory file of the bundle is damaged: {error[1]}")
        raise verilator.SimulationError(f"the simulation stopped:\n{log[-2000:]}")
