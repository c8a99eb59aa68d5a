"""What the user's sources are, and what comes from them."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ..errors import IrdcError
from ..letterbox import SUFFIXES, Picture
from ..tiles import Window
from .urls import is_url, may_be_url, public_name

PICTURES = {*SUFFIXES, ".gif", ".heic"}
VIDEOS = {
    *(".3gp", ".avi", ".flv", ".h264", ".m4v", ".mjpeg", ".mjpg", ".mkv"),
    *(".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"),
}
USUAL_RATE = 30.0  # frames a second, for a source that does not say


class Kind(Enum):
    PICTURE = auto()
    VIDEO = auto()
    CAMERA = auto()
    STREAM = auto()


@dataclass(frozen=True, eq=False)
class Source:
    name: str  # fit for any output
    kind: Kind
    address: str = field(default="", repr=False)  # what is opened, with any password
    position: int = 1  # of the argument that gave it, from 1
    lane: int = 0  # The sources of one lane run one after another.

    @property
    def is_file(self) -> bool:
        return self.kind in (Kind.PICTURE, Kind.VIDEO)

    @property
    def sequence(self) -> str:
        """The name of what its objects are tracked through: a video, or a picture's folder."""
        return str(Path(self.name).parent) if self.kind is Kind.PICTURE else self.name


class Frame(NamedTuple):
    source: Source
    pixels: Picture  # RGB; for a video, a reversed view of OpenCV's BGR, which the shell reorders
    captured: float  # by time.monotonic
    number: int | None = None  # in a video, from 0, counting dropped frames too
    rate: float = USUAL_RATE  # that video's frames a second
    live: bool = False  # whether it is dropped when a newer one comes
    region: Window | None = None  # the part that is looked at, if not all


class State(Enum):
    RUNNING = "running"
    RECONNECTING = "reconnecting"
    ENDED = "ended"
    FAILED = "failed"


class Status(NamedTuple):
    """News of a source, in order with its frames."""

    source: Source
    state: State
    reason: str = ""


def expand(sources: Iterable[str | Path | int], on_error: Callable[[IrdcError], None]) -> list[str]:
    """Replace each folder with its pictures and videos, by name, and report what is not there."""
    found = []
    for source in map(str, sources):
        path = Path(source)
        try:
            if is_url(source) or _is_camera(source) or path.is_file():
                found.append(source)
            elif not source or not path.is_dir():
                raise FileNotFoundError(0, "no such file or folder")
            elif files := sorted(filter(_is_media, path.iterdir())):
                found += map(str, files)
            else:
                on_error(IrdcError(f"{source} holds no pictures or videos"))
        except OSError as error:
            if may_be_url(source):  # It may hold a password, so it is not quoted.
                on_error(IrdcError("a source is neither a file nor a URL such as rtsp://host/path"))
            else:
                on_error(IrdcError(f"{source}: {error.strerror}"))
    return found


def find_sources(
    arguments: Iterable[str | Path | int], on_error: Callable[[IrdcError], None]
) -> list[Source]:
    """A camera or a named video has its own lane. Neighbouring pictures and folders share one."""
    sources: list[Source] = []
    names: Counter[str] = Counter()
    lane, was_alone = 0, True
    for position, argument in enumerate(map(str, arguments), 1):
        for address in expand([argument], on_error):
            name, kind = _identify(address)
            names[name] += 1
            if kind is Kind.STREAM and names[name] > 1:  # They differ only in what is hidden.
                name += f" #{names[name]}"
            alone = kind is not Kind.PICTURE and address == argument
            lane += alone or was_alone
            was_alone = alone
            sources.append(Source(name, kind, address, position, lane))
    return sources


def _identify(address: str) -> tuple[str, Kind]:
    if is_url(address):
        return public_name(address), Kind.STREAM
    if _is_camera(address):
        return f"camera {address}", Kind.CAMERA
    return address, Kind.VIDEO if Path(address).suffix.lower() in VIDEOS else Kind.PICTURE


def _is_camera(source: str) -> bool:
    path = Path(source)
    return path.is_char_device() or (source.isdecimal() and len(source) < 4 and not path.exists())


def _is_media(path: Path) -> bool:
    return path.suffix.lower() in PICTURES | VIDEOS and not path.name.startswith(".")
