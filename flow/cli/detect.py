"""Find objects in pictures, videos or a camera's frames."""

import argparse
from importlib.resources import files
from pathlib import Path

from irdc.flow.cli._options import image_size_argument
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.live.options import add_options
from irdc.hw.driver.live.urls import is_url

# In scikit-image's wheel. NASA's astronaut is in the public domain; the others are CC0, by
# Lav Varshney, Stefan van der Walt and Rachel Michetti.
SAMPLES = "astronaut.png", "camera.png", "chelsea.png", "coffee.png"


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a shipped model, a training run, a QONNX file or a bundle"
    )
    parser.add_argument(
        "--backend",
        choices=["cpu", "sim", "pynq"],
        default="cpu",
        help="the integer network, its simulated RTL, or the board (default: %(default)s)",
    )
    image_size_argument(parser)
    add_options(parser)
    parser.epilog = "The source `samples` is a few public-domain photographs."


def run(args: argparse.Namespace) -> int:
    from irdc.flow.backends import open_detector
    from irdc.hw.driver.live.command import detect

    if is_url(args.model):  # An error about the model would quote its password.
        raise IrdcError("name a model before the sources")
    args.sources = [path for source in args.sources for path in or_samples(source)]
    return detect(lambda: open_detector(args.model, args.backend, args.image_size), args)


def or_samples(source: str) -> list[str]:
    if source != "samples" or Path(source).exists():
        return [source]
    return [str(files("skimage") / "data" / name) for name in SAMPLES]
