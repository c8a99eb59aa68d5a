"""Show what each frame rate costs on a board, in both schedules, even before training."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from irdc.flow.cli._targets import model_of, options_of, target_arguments

HEADINGS = {"lut": "LUT", "ff": "FF", "bram36": "BRAM36", "uram": "URAM", "dsp": "DSP"}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--board", required=True, help="a name from `irdc list`, or a TOML file")
    target_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("build/explore.png"),
        metavar="PLOT",
        help="default: %(default)s",
    )


def _table(points: list[dict[str, Any]], clock_mhz: float) -> Iterator[str]:
    keys = [key for key in HEADINGS if any(point["resources"].get(key) for point in points)]
    row = ("{:<9}{:>9}" + " {:>9}" * len(keys) + "  {}").format
    yield row("schedule", "frames/s", *map(HEADINGS.get, keys), f"estimated at {clock_mhz:g} MHz")
    for point in points:
        amounts = (f"{point['resources'][key]:,}" for key in keys)
        outcome = "fits" if point["fits"] else f"too large: {point['why']}"
        outcome += ", and is what `irdc build` makes" * point["chosen"]
        yield row(point["schedule"], f"{point['fps']:,}", *amounts, outcome)


def run(args: argparse.Namespace) -> None:
    from irdc.flow import explore
    from irdc.flow.bundle.options import target_for
    from irdc.hw.progress import working
    from irdc.model import outputs

    options = options_of(args)
    target = target_for(args.board, **options)
    outputs.check_figure(args.output, explore.PLOT)

    with working("Trying designs"):
        model = explore.open_model(model_of(args))
        chosen = explore.fit_on_board(model, target)
        points = explore.with_choice(explore.explore(model, target.board, **options), chosen)
        advice = [str(chosen)]
        if not chosen.fits:
            others = (each for each in explore.survey(model, **options) if each.fits)
            advice += [str(each).splitlines()[0] for each in others]
    explore.plot(points, target.board, args.output, args.fps)
    print(json.dumps(points) if args.json else "\n".join(_table(points, target.clock_mhz)))
    goal = f"At {args.fps:g} frames/s or more, " if args.fps else "At its fastest, "
    print("\n" + goal + "\n".join(advice), file=sys.stderr if args.json else sys.stdout)
    print(f"Wrote {args.output}", file=sys.stderr)
