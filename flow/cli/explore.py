"""Show what each frame rate costs on a board, even before training."""

import argparse
import json
import sys
from pathlib import Path

from irdc.flow.cli._recipes import untrained_arguments


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a shipped model, a run's folder, a QONNX file or a recipe")
    parser.add_argument("--board", required=True, help="a name from `irdc list`, or a TOML file")
    untrained_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("build/explore.png"),
        metavar="PLOT",
        help="default: %(default)s",
    )


def run(args: argparse.Namespace) -> None:
    from irdc.flow.boards import load_board
    from irdc.flow.bundle import DEFAULT_CLOCK_MHZ
    from irdc.hw.driver.errors import IrdcError

    board = load_board(args.board)
    if args.output.suffix.lower() not in (".pdf", ".png", ".svg"):
        raise IrdcError(f"{args.output} must end in .png, .svg or .pdf")

    from irdc.flow import explore
    from irdc.hw.progress import working

    with working("Folding"):
        model = explore.open_model(args.model, args.classes, args.set)
        points = explore.explore(model, board, DEFAULT_CLOCK_MHZ)
    explore.plot(points, board, args.output)
    row = "{:>10} {:>9} {:>9} {:>7} {:>6}  {}".format
    lines = [
        row("frames/s", "LUT", "FF", "BRAM36", "DSP", f"estimated at {DEFAULT_CLOCK_MHZ:g} MHz")
    ]
    for point in points:
        amounts = (f"{amount:,}" for amount in point["resources"].values())
        lines.append(row(f"{point['fps']:,}", *amounts, "fits" if point["fits"] else "too large"))
    print(json.dumps(points) if args.json else "\n".join(lines))
    print(f"Wrote {args.output}", file=sys.stderr)
