"""What the driver reads from a bundle."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from .errors import IrdcError
from .feeds import FEEDS, SCALER, VIDEO
from .letterbox import Picture
from .looped import Executable
from .memory import Memory
from .program import Program
from .spec import FASTER_RCNN, Spec

FORMAT = 2  # Format 1 has no looped schedule, and states no memory limits.
ROI_HEAD = "roi_head.npz"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    id: int  # the ID register of its bitstream
    board: str
    clock_mhz: float
    cycles_per_frame: int
    spec: Spec
    memory: Memory = field(default_factory=Memory)
    engines: int = 0  # looped engines in its bitstream; a dataflow design has none
    program_checksum: int = 0
    format: int = FORMAT
    feed: str = SCALER  # how it takes its pictures

    @classmethod
    def open(cls, folder: str | Path) -> "Bundle":
        path = Path(folder) / "bundle.json"
        if not path.is_file():
            raise IrdcError(f"{folder} is not a bundle: it has no bundle.json")
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] not in range(1, FORMAT + 1):
                raise IrdcError(
                    f"{path} has format {fields['format']!r}, newer than this driver's {FORMAT}: "
                    "use the driver in the bundle, or build it again"
                )
            if not fields["clock_mhz"] > 0:
                raise ValueError("clock_mhz must be positive")
            if (feed := fields.get("feed", SCALER)) not in FEEDS:
                raise ValueError(f"feed must be one of {', '.join(FEEDS)}")
            return cls(
                path.parent.resolve(),
                int(fields["id"]),
                fields["board"],
                float(fields["clock_mhz"]),
                int(fields["cycles_per_frame"]),
                Spec.from_json(json.dumps(fields["spec"])),
                Memory(**fields.get("memory", {})),
                int(fields.get("engines", 0)),
                int(fields.get("program_checksum", 0)),
                fields["format"],
                feed,
            )
        except KeyError as key:
            raise IrdcError(f"{path} is damaged: it has no {key}") from None
        except (AttributeError, OSError, TypeError, ValueError) as error:
            raise IrdcError(f"cannot read {path}: {error}") from None

    def check_has_registers(self) -> None:
        if self.feed == VIDEO:
            raise IrdcError(
                f"{self.folder} was built with --video, so it has no registers for the driver: "
                "read its streams, and give them to irdc_driver.video.Decoder"
            )

    def executable(self) -> Executable | None:
        """A looped design's program and weights, if they are whole and belong to this bundle."""
        if not self.engines:
            return None
        executable = Executable.load(self.folder, self.id, self.program_checksum)
        spec, network = self.spec, executable.network
        sizes = [sum(math.prod(part.shape) for part in parts) for parts in network.outputs]
        expected = [head.cells * head.channels for head in spec.heads]
        if network.input.shape[:2] != (spec.height, spec.width) or sizes != expected:
            raise IrdcError(f"{self.folder / 'bundle.json'} does not describe the bundle's program")
        return executable

    def roi_head(self) -> Program | None:
        """The part of a two-stage detector that runs on the host."""
        if self.spec.kind != FASTER_RCNN:
            return None
        path = self.folder / ROI_HEAD
        try:
            return Program.from_bytes(path.read_bytes())
        except (OSError, ValueError) as error:
            raise IrdcError(f"cannot read the RoI head {path}: {error}") from None

    def test_frame(self) -> tuple[Picture, list[NDArray[np.int16]]]:
        """A stored picture, and the dense outputs that it must give."""
        path = self.folder / "selftest.npz"
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                return arrays["image"], [arrays[f"output{k}"] for k in range(len(self.spec.heads))]
        except (BadZipFile, EOFError, KeyError, OSError, ValueError) as error:
            cause = getattr(error, "strerror", "it is damaged")
            raise IrdcError(f"cannot read the test frame {path}: {cause}") from None
