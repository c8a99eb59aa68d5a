"""The command's options, apart from its work so that `--help` loads neither numpy nor OpenCV."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from ..errors import IrdcError
from .settings import RECONNECT, TRACK_MEMORY, CameraMode, Settings, Shape, split_source
from .urls import redact

if TYPE_CHECKING:
    from ..selection import Selection
    from ..tiles import Tiling


class Parser(argparse.ArgumentParser):
    """Its complaints quote arguments, so it takes the secrets out of URLs."""

    def error(self, message: str) -> NoReturn:
        super().error(redact(message))


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a picture, a video, a folder of them, a stream's URL or a camera's number",
    )
    _add_outputs(parser.add_argument_group("output").add_argument)
    boxes = parser.add_argument_group("which boxes")
    boxes.add_argument(
        "--threshold",
        type=float,
        metavar="X",
        help="the lowest score to report (default: the model's own, or 0.3)",
    )
    add_selection_options(boxes)
    looking = parser.add_argument_group("where to look")
    add_tile_options(looking)
    about = (
        "Points are in pixels or percentages, as in 0,50%,100%,50%. @2 after a region, a line, "
        "a zone or a camera's setting limits it to the second SOURCE."
    )
    _add_tracking(parser.add_argument_group("tracking and counting", about).add_argument)
    _add_cameras(parser.add_argument_group("cameras").add_argument)


def add_tile_options(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add("--tile", action="store_true", help="find small objects in overlapping tiles too")
    add(
        "--tile-size",
        type=count,
        metavar="N",
        help="a tile's longer side in pixels (default: the network's)",
    )
    add(
        "--tile-overlap",
        type=float,
        metavar="X",
        help="the share of a tile that its neighbour sees too (default: 0.15)",
    )
    add(
        "--region",
        type=_shape(most=2),
        action="append",
        metavar="X1,Y1,X2,Y2",
        help="look only in this rectangle",
    )


def _add_outputs(add: Callable[..., object]) -> None:
    add("-o", "--out", type=Path, metavar="DIR", help="write pictures and videos with their boxes")
    add("--json", action="store_true", help="print a line of JSON for each frame")
    add("--frames", type=count, metavar="N", help="stop after this many frames in all")
    add(
        "--serve",
        type=_address,
        metavar="[HOST:]PORT",
        help="show the frames on a web page, to this machine alone unless HOST is given",
    )


def add_selection_options(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add(
        "--classes",
        type=names,
        action="extend",
        metavar="A,B",
        help="report only these classes",
    )
    add("--max-boxes", type=count, metavar="N", help="keep the best N in a frame (default: 300)")
    add(
        "--nms-iou",
        type=float,
        metavar="X",
        help="drop a box that overlaps a better one of its class by more (default: 0.5)",
    )
    add(
        "--cross-iou",
        type=float,
        metavar="X",
        help="the same between classes; 1 lets an object have several labels (default: 0.7)",
    )


def _add_tracking(add: Callable[..., object]) -> None:
    add("--track", action="store_true", help="give each object a lasting ID")
    add(
        "--line",
        type=_shape(most=2),
        action="append",
        metavar="[NAME=]X1,Y1,X2,Y2",
        help="count the objects that cross this line",
    )
    add(
        "--zone",
        type=_shape(most=1000),
        action="append",
        metavar="[NAME=]X1,Y1,X2,Y2,...",
        help="count the objects that enter and leave this rectangle or polygon",
    )
    add(
        "--track-memory",
        type=_seconds,
        default=TRACK_MEMORY,
        metavar="SECONDS",
        help="how long a hidden object keeps its ID (default: %(default)g)",
    )


def _add_cameras(add: Callable[..., object]) -> None:
    for option, metavar, about, parse in (
        ("size", "WIDTHxHEIGHT", "a size, such as 1280x720", _size),
        ("format", "CODE", "a format, such as MJPG or YUYV", _fourcc),
        ("rate", "FPS", "a number of frames a second", count),
    ):
        add(
            f"--camera-{option}",
            type=_camera_mode(option, parse),
            action="append",
            dest="cameras",
            metavar=metavar,
            help=f"ask USB cameras for {about}",
        )
    add(
        "--reconnect",
        type=_seconds,
        default=RECONNECT,
        metavar="SECONDS",
        help="how long to wait for a camera that drops out, once nothing else is running; "
        "0 never reopens it, and inf waits for ever (default: %(default)g)",
    )


def tiling_of(args: argparse.Namespace) -> Tiling:
    from ..tiles import Tiling

    given = _given(size=args.tile_size, overlap=args.tile_overlap)
    return Tiling(args.tile or bool(given), **given)


def selection_of(args: argparse.Namespace, base: Selection | None = None) -> Selection:
    """`base` gives whatever the options do not."""
    from ..selection import USUAL

    given = _given(iou=args.nms_iou, cross_iou=args.cross_iou, limit=args.max_boxes)
    return replace(base or USUAL, **given, **_given(classes=args.classes))


def settings_of(args: argparse.Namespace) -> Settings:
    given = _given(lines=args.line, zones=args.zone, regions=args.region, cameras=args.cameras)
    return Settings(args.track, args.track_memory, reconnect=args.reconnect, **given)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def count(text: str, most: int = 10**9) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= most:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to {most:,}, not {text}")
    return int(text)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+|inf", text):
        raise argparse.ArgumentTypeError(f"{text} is not a number of seconds")
    return float(text)


def names(text: str) -> list[str]:
    if not (listed := [name.strip() for name in text.split(",") if name.strip()]):
        raise argparse.ArgumentTypeError("name a class")
    return listed


def _address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:([\w.-]*):)?(\d+)", text)
    if not match or int(match[2]) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is neither PORT nor HOST:PORT")
    return match[1] or "127.0.0.1", int(match[2])


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[xX×](\d+)", text)):
        raise argparse.ArgumentTypeError(f"{text} is not WIDTHxHEIGHT")
    return count(match[1]), count(match[2])


def _fourcc(text: str) -> str:
    code = {"MJPEG": "MJPG"}.get(text.upper(), text.upper())
    if not re.fullmatch(r"[A-Z0-9]{3,4}", code):
        raise argparse.ArgumentTypeError(f"{text} is not a FourCC code, such as MJPG")
    return code.ljust(4)


def _camera_mode(field: str, parse: Callable[[str], Any]) -> Callable[[str], CameraMode]:
    def mode(text: str) -> CameraMode:
        value, source = split_source(text)
        return CameraMode(source=source, **{field: parse(value)})

    return mode


def _shape(most: int) -> Callable[[str], Shape]:
    def shape(text: str) -> Shape:
        try:
            parsed = Shape.parse(text)
        except IrdcError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        if len(parsed.coordinates) > 2 * most:
            raise argparse.ArgumentTypeError(f"{text} has more than {most} points")
        return parsed

    return shape
