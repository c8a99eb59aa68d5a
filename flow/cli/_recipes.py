"""The options that the commands which take recipes share."""

import argparse
import os

CLASSES = 20  # Of an untrained recipe


def set_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="change the recipe, as in epochs=10, image_size=192x320 or optimiser.rate=1e-3",
    )


def count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 10_000:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to 10000, not {text}")
    return int(text)


def untrained_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--classes", type=count, default=CLASSES, help="of a recipe (default: %(default)s)"
    )
    set_argument(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def share_cores() -> None:
    """Call it before torch loads. OpenMP threads that spin for longer make training many times
    slower when another program wants a core.
    """
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
