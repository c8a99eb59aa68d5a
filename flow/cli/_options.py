"""Options that several commands share."""

import argparse
import os
import re
from functools import partial

from irdc.hw.driver.live.options import count
from irdc.model.catalog import CLASSES

small_count = partial(count, most=10_000)  # Of things that are each slow to make


def set_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="change the recipe, as in epochs=10, image_size=192x320 or optimiser.rate=1e-3",
    )


def _height_and_width(text: str) -> tuple[int, int]:
    if not (size := re.fullmatch(r"([1-9]\d*)(?:[x×]([1-9]\d*))?", text.strip().lower())):
        raise argparse.ArgumentTypeError(f"must be one side, or HEIGHTxWIDTH, not {text}")
    return int(size[1]), int(size[2] or size[1])


def image_size_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--image-size",
        type=_height_and_width,
        metavar="HEIGHTxWIDTH",
        help="run the network at this size, such as 384 or 288x512, with no retraining",
    )


def untrained_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--classes", type=small_count, default=CLASSES, help="of a recipe (default: %(default)s)"
    )
    set_argument(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def share_cores() -> None:
    """Call it before torch loads. OpenMP threads that spin for longer make training many times
    slower when another program wants a core.
    """
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
