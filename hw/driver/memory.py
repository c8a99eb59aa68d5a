"""How fast, and how large, a board's memory is for the accelerator."""

import math
from dataclasses import asdict, dataclass

BURST_BEATS = 16  # the most that a Zynq-7000's AXI3 ports take


@dataclass(frozen=True)
class Memory:
    """The limits that the compiler plans for and the simulated board enforces.

    The defaults are a PYNQ-Z2's.
    """

    ports: int = 2  # AXI ports for looped engines; pictures are read through one more
    port_bits: int = 64
    port_mb_s: int = 600  # through each port, in each direction
    total_mb_s: int = 1000  # through all ports, reads and writes together
    latency: int = 40  # cycles at 100 MHz before a burst is answered
    dma_mib: int = 128  # contiguous memory that the driver can allocate

    def __post_init__(self) -> None:
        if min(asdict(self).values()) <= 0:
            raise ValueError("the memory's limits must be positive")

    @property
    def engine_ports(self) -> int:
        """A looped engine's word has 128 bits, and is one beat from each of this many ports."""
        return 128 // self.port_bits

    @property
    def engines(self) -> int:
        """How many looped engines there are ports for."""
        return self.ports // self.engine_ports

    def latency_cycles(self, clock_mhz: float) -> int:
        """A faster clock waits as long, and so for more cycles."""
        return max(self.latency, math.ceil(self.latency * clock_mhz / 100))

    def port_cycles(self, size: float, clock_mhz: float, bits: int) -> float:
        """The least time for `size` bytes to go one way through a port that is `bits` wide."""
        return size * max(8 / bits, clock_mhz / self.port_mb_s)

    def total_cycles(self, size: float, clock_mhz: float) -> float:
        """The least time for the memory itself to move `size` bytes."""
        return size * clock_mhz / self.total_mb_s

    def transfer_cycles(
        self, read: float, written: float, clock_mhz: float, engines: int = 1
    ) -> float:
        """The least time for each of `engines` to read and write these many bytes, all at once."""
        each_port = max(read, written) / self.engine_ports
        one_way = self.port_cycles(each_port, clock_mhz, self.port_bits)
        return max(one_way, self.total_cycles(engines * (read + written), clock_mhz))

    def to_json(self) -> dict[str, int]:
        return asdict(self)
