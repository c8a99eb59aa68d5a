"""Writing to a path that the user named, without ever replacing another file.

Each such file holds a mark that says what irdc wrote it as. Only a file with the same mark is
replaced.
"""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.marks import is_marked, mark
from irdc.model.atomic import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BUNDLE_FILES = "files.json"  # Lists what a build wrote into a bundle.
FIGURES = ".png", ".svg", ".pdf"


def check(path: Path, purpose: str) -> None:
    """Refuse a path that `write` would refuse. Call it before slow work."""
    if path.is_dir():
        raise IrdcError(f"{path} is a folder: give the name of a file")
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    real = path.resolve()
    listing = real.with_name(BUNDLE_FILES)
    if listing.is_file() and f'"{real.name}"'.encode() in listing.read_bytes():
        raise IrdcError(f"{path} is part of a bundle: choose another name")
    if path.is_file():
        with path.open("rb") as file:
            if is_marked(file, purpose):
                return
    raise IrdcError(
        f"{path} exists, and is not an earlier {purpose} of irdc's: "
        "choose another name, or delete it first"
    )


def write(path: Path, content: bytes, purpose: str) -> None:
    """Write `content`, which holds `mark(purpose)`, whole or not at all."""
    assert is_marked(io.BytesIO(content), purpose)
    check(path, purpose)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path.resolve(), content)


def check_figure(path: Path, purpose: str) -> None:
    if path.suffix.lower() not in FIGURES:
        raise IrdcError(f"{path} must end in .png, .svg or .pdf")
    check(path, purpose)


def write_figure(path: Path, figure: "Figure", purpose: str) -> None:
    check_figure(path, purpose)
    content = io.BytesIO()
    kind = path.suffix.lower()[1:]
    figure.savefig(content, format=kind, dpi=130, metadata={"Creator": mark(purpose)})
    write(path, content.getvalue(), purpose)
