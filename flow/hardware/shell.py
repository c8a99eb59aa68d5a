"""What every design's top level has: its ports, its files and its ID."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from irdc.flow.boards import Board
from irdc.flow.hardware import rtl
from irdc.hw.cache import digest
from irdc.hw.driver.spec import Spec

TOP = "irdc_top"


class Port(NamedTuple):
    name: str
    direction: Literal["input", "output"]
    width: int

    @property
    def bus(self) -> str | None:
        """The AXI interface that it belongs to."""
        return self.name.rpartition("_")[0] if self.name.startswith(("s_axi", "m_axi")) else None

    @property
    def declaration(self) -> str:
        bits = f"[{self.width - 1}:0] " if self.width > 1 else ""
        return f"{self.direction:6} wire {bits}{self.name}"


def _interface(prefix: str, master: bool, **channels: dict[str, int]) -> list[Port]:
    ports = []
    for channel, payload in channels.items():
        sends = master == (channel in ("aw", "w", "ar", "t"))
        for signal, width in {**payload, "valid": 1, "ready": 1}.items():
            drives = sends != (signal == "ready")
            ports.append(
                Port(f"{prefix}_{channel}{signal}", "output" if drives else "input", width)
            )
    return ports


def masters(board: Board, engines: int) -> dict[str, int]:
    """The width of each AXI master of irdc_top: the pictures', then any looped engines'."""
    count = engines * board.memory.engine_ports
    return {"m_axi": 64, **{f"m_axi_mem{k}": board.memory_port_bits for k in range(count)}}


def ports(board: Board, engines: int) -> tuple[Port, ...]:
    """The ports of irdc_top, besides its clock and reset."""
    burst = {"addr": 32, "len": 8, "size": 3, "burst": 2, "cache": 4, "prot": 3}
    found = _interface(
        "s_axi",
        master=False,
        aw={"addr": 12},
        w={"data": 32, "strb": 4},
        b={"resp": 2},
        ar={"addr": 12},
        r={"data": 32, "resp": 2},
    )
    for name, bits in masters(board, engines).items():
        found += _interface(
            name,
            master=True,
            aw=burst,
            w={"data": bits, "strb": bits // 8, "last": 1},
            b={"resp": 2},
            ar=burst,
            r={"data": bits, "resp": 2, "last": 1},
        )
    return tuple(found)


def video_ports(heads: int) -> tuple[Port, ...]:
    """The same, for a design that takes video."""
    found = _interface("s_axis_video", master=False, t={"data": 24, "user": 1, "last": 1})
    for k in range(heads):
        found += _interface(f"m_axis_head{k}", master=True, t={"data": 16, "keep": 2, "last": 1})
    return (*found, Port("faults_o", "output", 4))


def write_top(render: Callable[[int], str], modules: Iterable[str], folder: Path) -> int:
    """Finish an rtl/ folder with `modules` and the top level that `render` gives for an ID.

    Return that ID, which is a digest of everything else in the folder.
    """
    folder.mkdir(parents=True, exist_ok=True)
    sources = [source.name for source in rtl.write_sources(modules, folder)]
    identity = int(digest([render(0), *sorted(folder.iterdir())])[:8], 16)
    (folder / f"{TOP}.sv").write_text(render(identity))
    (folder / "sources.f").write_text("".join(f"{name}\n" for name in [*sources, f"{TOP}.sv"]))
    return identity


def picture_bytes(spec: Spec) -> int:
    """What the scaler reads of a picture of the network's size: each row, in 64-bit words."""
    row = 3 * spec.width
    return spec.height * (row + 8 - math.gcd(row, 8))
