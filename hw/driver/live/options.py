"""The command's options, apart from its work so that `--help` loads neither numpy nor OpenCV."""

import argparse
import re
from pathlib import Path

from ..spec import THRESHOLD


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a picture, a video, a folder of them, a stream's URL or a camera's number",
    )
    parser.add_argument(
        "--threshold",
        type=float,
        default=THRESHOLD,
        metavar="X",
        help="the lowest score to report (default: %(default)s)",
    )
    parser.add_argument(
        "-o", "--out", type=Path, metavar="DIR", help="write pictures and videos with their boxes"
    )
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each frame")
    parser.add_argument("--frames", type=_count, metavar="N", help="stop after this many frames")
    parser.add_argument(
        "--serve",
        type=_address,
        metavar="[HOST:]PORT",
        help="show the frames on a web page, to this machine alone unless HOST is given",
    )


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text} is not a positive whole number")
    return int(text)


def _address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:([\w.-]*):)?(\d+)", text)
    if not match or int(match[2]) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is neither PORT nor HOST:PORT")
    return match[1] or "127.0.0.1", int(match[2])
