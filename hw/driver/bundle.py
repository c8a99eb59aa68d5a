"""What the driver reads from a bundle."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from .errors import IrdcError
from .letterbox import Picture
from .memory import Memory
from .program import Program
from .spec import FASTER_RCNN, Spec

FORMAT = 1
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

    @classmethod
    def open(cls, folder: str | Path) -> "Bundle":
        path = Path(folder) / "bundle.json"
        if not path.is_file():
            raise IrdcError(f"{folder} is not a bundle: it has no bundle.json")
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] != FORMAT:
                raise IrdcError(
                    f"{path} has format {fields['format']!r}, and this driver reads {FORMAT}: "
                    "use the driver in the bundle, or build it again"
                )
            if not fields["clock_mhz"] > 0:
                raise ValueError("clock_mhz must be positive")
            return cls(
                path.parent.resolve(),
                int(fields["id"]),
                fields["board"],
                float(fields["clock_mhz"]),
                int(fields["cycles_per_frame"]),
                Spec.from_json(json.dumps(fields["spec"])),
                Memory(**fields.get("memory", {})),
            )
        except KeyError as key:
            raise IrdcError(f"{path} is damaged: it has no {key}") from None
        except (AttributeError, OSError, TypeError, ValueError) as error:
            raise IrdcError(f"cannot read {path}: {error}") from None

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
