"""The DMA memory that the driver holds, reused from frame to frame."""

from .device import Device
from .errors import IrdcError

ALIGNMENT = 256  # of every block's address and size, as the shell needs
MAX_SPARE = 24  # blocks kept for reuse; a full queue holds 16

_abandoned: list[object] = []  # Buffers that hardware may yet write to must never be collected.


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


class Block:
    """The aligned part of a device's buffer."""

    def __init__(self, device: Device, size: int) -> None:
        self.size = size
        self.users = 0
        self.buffer = device.allocate(size + ALIGNMENT)
        self.address = aligned(self.buffer.address)
        if self.address + size > 1 << 32:
            self.buffer.free()
            raise IrdcError("the board gave a buffer above 4 GiB, out of the accelerator's reach")
        self.array = self.buffer.array[self.address - self.buffer.address :][:size]
        self.buffer.flush()  # A dirty cache line would later overwrite the accelerator's writes.


class Pool:
    """Blocks for the frames in flight, which should take half of what the network leaves."""

    def __init__(self, device: Device, capacity: int) -> None:
        self._device = device
        self._budget = capacity // 2
        self._in_use = 0  # bytes
        self._kept: list[Block] = []
        self._taken: list[Block] = []
        self._spare: list[Block] = []

    def keep(self, size: int) -> Block:
        """A block that lasts until `free`."""
        self._kept.append(Block(self._device, aligned(size)))
        self._budget -= size // 2
        return self._kept[-1]

    def has_room(self, size: int) -> bool:
        return self._in_use + size <= self._budget

    def take(self, size: int) -> Block:
        """A block with one user. It goes over the budget if it must."""
        size = aligned(size)
        # A larger block takes longer to flush, so it must not be much larger.
        for block in reversed(self._spare):
            if size <= block.size < 2 * size:
                self._spare.remove(block)
                break
        else:
            while self._spare and (
                len(self._spare) > MAX_SPARE
                or not self.has_room(size + sum(block.size for block in self._spare))
            ):
                self._spare.pop(0).buffer.free()
            block = Block(self._device, size)
        block.users = 1
        self._in_use += block.size
        self._taken.append(block)
        return block

    def release(self, block: Block) -> None:
        """One of its users has finished with it."""
        block.users -= 1
        if not block.users:
            self._in_use -= block.size
            self._taken.remove(block)
            self._spare.append(block)

    def release_all(self) -> None:
        """Call this, and `free`, only once the accelerator has stopped."""
        self._spare += self._taken
        self._taken, self._in_use = [], 0

    def free(self) -> None:
        for blocks in self._kept, self._taken, self._spare:
            while blocks:
                blocks.pop().buffer.free()

    def abandon(self) -> None:
        _abandoned.append(self)
