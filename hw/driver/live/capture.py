"""Frames from files, cameras and streams. A failure is a status in a frame's place."""

import ctypes
import os
import re
import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import cv2

from ..errors import IrdcError
from ..letterbox import read_image
from .settings import CameraMode, for_source
from .sources import USUAL_RATE, Frame, Kind, Source, State, Status

PATIENCE = 10.0  # seconds that a camera or a stream may stay silent

Events = Generator[Frame | Status, None, None]


def read(sources: Sequence[Source], modes: Sequence[CameraMode]) -> Events:
    """Each source in turn. RECONNECTING says that a camera or a stream is worth another try."""
    for source in sources:
        if source.kind is not Kind.PICTURE:
            yield from _video(source, for_source(modes, source.position))
            continue
        try:
            yield Frame(source, read_image(source.address), time.monotonic())
        except IrdcError as error:
            yield Status(source, State.FAILED, str(error))
        if source is sources[-1]:
            yield Status(source, State.ENDED)


def silence(source: Source) -> Status:
    return Status(source, State.RECONNECTING, f"{source.name} stopped sending frames")


def for_ffmpeg(place: Path | str) -> str:
    """A path or a URL, as OpenCV can take it."""
    # FFmpeg would take the start of a relative name with a colon for a protocol.
    name = str(place.absolute()) if isinstance(place, Path) else place
    if name.encode(errors="replace").decode() != name:  # OpenCV would crash.
        raise OSError(0, "OpenCV takes only names in UTF-8")
    return name


def _video(source: Source, modes: Sequence[CameraMode]) -> Events:
    try:
        capture = _open(source)
    except OSError as error:
        yield Status(source, State.FAILED, f"cannot read {source.name}: {error.strerror}")
        return
    try:
        if source.kind is Kind.CAMERA and capture.isOpened():
            yield from _set_mode(source, capture, modes)
        rate, length = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        rate = rate if 0 < rate < 1000 else USUAL_RATE
        # A file that is served has a length.
        live = source.kind is Kind.CAMERA or (source.kind is Kind.STREAM and length <= 0)
        for number in count():
            success, bgr = capture.read()
            if not success:
                break
            seconds = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield Frame(source, bgr[..., ::-1], time.monotonic(), number, rate, live)  # type: ignore[arg-type]
    finally:
        capture.release()
    if number == 0:
        state = State.RECONNECTING if live else State.FAILED
        yield Status(source, state, f"cannot read a frame from {source.name}")
    elif live:
        yield silence(source)
    # Some containers only estimate their length, so the last frame's time must fall short too.
    elif number < length and seconds + 1 < (length - 1) / rate:
        reason = f"{source.name} is damaged: it ends after {number} of its {length:.0f} frames"
        yield Status(source, State.FAILED, reason)
    else:
        yield Status(source, State.ENDED)


def _open(source: Source) -> cv2.VideoCapture:
    address = source.address
    if source.kind is Kind.CAMERA:
        return cv2.VideoCapture(int(address)) if address.isdecimal() else cv2.VideoCapture(address)
    if source.kind is Kind.VIDEO:
        return cv2.VideoCapture(for_ffmpeg(Path(address)), cv2.CAP_FFMPEG)
    _stop_logging()
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(1000 * PATIENCE)]
    limits += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(1000 * PATIENCE)]
    return cv2.VideoCapture(for_ffmpeg(address), cv2.CAP_FFMPEG, limits)


def _stop_logging() -> None:
    """Silence what the package's environment variables cannot, as it would quote a URL.

    That is an OpenCV which was loaded first, and the FFmpeg of OpenCV 4.5, as on a PYNQ board.
    """
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    with suppress(OSError):  # Only Linux lists its libraries so.
        for path in set(re.findall(rb"/.*/libavutil[^/\n]*", Path("/proc/self/maps").read_bytes())):
            ctypes.CDLL(os.fsdecode(path)).av_log_set_callback(None)


def _set_mode(source: Source, capture: cv2.VideoCapture, modes: Sequence[CameraMode]) -> Events:
    """A camera takes the nearest mode that it has, so say if that is not the one asked for."""
    asked: dict[int, float] = {}
    # The sizes on offer depend on the format, and the rates on the size.
    for code in (mode.format for mode in modes if mode.format):
        asked[cv2.CAP_PROP_FOURCC] = int.from_bytes(code.encode(), "little")
    for size in (mode.size for mode in modes if mode.size):
        asked[cv2.CAP_PROP_FRAME_WIDTH], asked[cv2.CAP_PROP_FRAME_HEIGHT] = size
    for rate in (mode.rate for mode in modes if mode.rate):
        asked[cv2.CAP_PROP_FPS] = rate
    for name, value in asked.items():
        capture.set(name, value)
    get = capture.get
    if any(abs(get(name) - value) > 0.5 for name, value in asked.items()):
        code = (int(get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little").decode("latin-1")
        given = f"{get(cv2.CAP_PROP_FRAME_WIDTH):.0f}x{get(cv2.CAP_PROP_FRAME_HEIGHT):.0f} {code}"
        reason = f"{source.name} has no such mode, and gives {given} at {get(cv2.CAP_PROP_FPS):g}"
        yield Status(source, State.RUNNING, f"{reason} frames/s")
