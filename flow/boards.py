"""Boards: one TOML file each in hw/boards, named after the board."""

import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from irdc import hw
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.memory import Memory

FOLDER = Path(hw.__file__).parent / "boards"

# A board file that leaves these out gets those of the slowest shipped board of its family.
FAMILY_DEFAULTS = {
    "xc7": {
        "pll_mhz": 1000,
        "memory_ports": 2,
        "memory_port_bits": 64,
        "port_mb_s": 600,
        "memory_mb_s": 1000,
    },
    "xcup": {
        "pll_mhz": 1500,
        "memory_ports": 4,
        "memory_port_bits": 128,
        "port_mb_s": 1200,
        "memory_mb_s": 2000,
    },
}


class Board(BaseModel):
    """A Zynq board: what Vivado calls it, what its programmable logic holds, and its memory."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    name: str
    family: Literal["xc7", "xcup"]  # Zynq-7000 or Zynq UltraScale+, as Yosys names them.
    part: str
    board_part: str = ""  # Vivado's vendor:board:part, without the version.
    lut: PositiveInt
    ff: PositiveInt
    bram36: PositiveInt
    uram: NonNegativeInt = 0
    dsp: PositiveInt

    pll_mhz: PositiveInt  # The PLL that the accelerator's clock is divided from.
    memory_ports: Literal[1, 2, 3, 4]  # `Memory` explains these six.
    memory_port_bits: Literal[64, 128]
    port_mb_s: PositiveInt
    memory_mb_s: PositiveInt
    memory_latency: PositiveInt = 40
    dma_mib: PositiveInt = 128

    @model_validator(mode="before")
    @classmethod
    def _fill_in_the_family(cls, given: dict[str, Any]) -> dict[str, Any]:
        return FAMILY_DEFAULTS.get(str(given.get("family")), FAMILY_DEFAULTS["xc7"]) | given

    @model_validator(mode="after")
    def _check_the_ports(self) -> "Board":
        if self.family == "xc7" and (self.memory_ports, self.memory_port_bits) != (2, 64):
            raise ValueError("a Zynq-7000 has room for two memory ports of 64 bits")
        if not self.memory.engines:
            raise ValueError("a looped engine needs two memory ports of 64 bits, or one of 128")
        return self

    @property
    def memory(self) -> Memory:
        return Memory(
            self.memory_ports,
            self.memory_port_bits,
            self.port_mb_s,
            self.memory_mb_s,
            self.memory_latency,
            self.dma_mib,
        )


def board_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def load_board(board: str | Path) -> Board:
    """Load a shipped board by its name, or any board from its TOML file."""
    name = str(board).lower()
    path = FOLDER / f"{name}.toml" if name in board_names() else Path(board)
    if not path.is_file():
        raise IrdcError(f"no board {board}: give one of {', '.join(board_names())}, or a TOML file")
    try:
        return Board(**{"name": path.stem, **tomllib.loads(path.read_text(encoding="utf-8-sig"))})
    except ValidationError as error:
        causes = (
            f"{cause['loc'][0]}: {cause['msg'].lower()}"
            if cause["loc"]
            else str(cause["ctx"]["error"])
            for cause in error.errors()
        )
        raise IrdcError(f"{path}: {'; '.join(causes)}") from error
    except ValueError as error:
        raise IrdcError(f"{path} is not TOML in UTF-8: {error}") from error
