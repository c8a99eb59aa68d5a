"""The options that `irdc build` and `irdc explore` share."""

import argparse
from typing import TYPE_CHECKING, Any

from irdc.flow.cli._options import image_size_argument, untrained_arguments

if TYPE_CHECKING:
    from irdc.flow.models import Choice


def target_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        help="a shipped model, a run's folder, a QONNX file, or a recipe with random weights",
    )
    parser.add_argument(
        "--fps", type=float, help="the smallest design this fast, not the fastest that fits"
    )
    parser.add_argument(
        "--schedule",
        type=str.lower,
        choices=("dataflow", "looped"),
        help="default: dataflow if it fits and reaches the rate, and otherwise looped",
    )
    parser.add_argument(
        "--budget",
        nargs="+",
        action="extend",
        default=[],
        metavar="CAP",
        help="the most to use: a share of everything, as in 50%%, or caps as in lut=20000 dsp=25%%",
    )
    parser.add_argument(
        "--clock",
        type=float,
        metavar="MHZ",
        help="design for this clock, and run no faster "
        "(default: design for 100, and run as fast as Vivado proves)",
    )
    parser.add_argument(
        "--video",
        action="store_true",
        help="a Vivado IP that takes AXI4-Stream video and gives streams, with no processor",
    )
    image_size_argument(parser)
    untrained_arguments(parser)


def model_of(args: argparse.Namespace) -> "Choice":
    from irdc.flow.models import Choice

    return Choice(args.model, args.image_size, args.classes, args.set)


def options_of(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `bundle.target_for`."""
    return {
        "fps": args.fps,
        "clock_mhz": args.clock,
        "schedule": args.schedule,
        "budget": args.budget,
        "video": args.video,
    }
