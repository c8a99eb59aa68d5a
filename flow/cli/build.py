"""Compile a model into a bundle for a board: RTL, driver, report and, with Vivado, bitstream."""

import argparse
import json
import sys
from pathlib import Path

from irdc.flow.cli._recipes import CLASSES


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a shipped model's name, a run's folder or a QONNX file")
    parser.add_argument(
        "--board",
        required=True,
        help="a name from `irdc list`, or a TOML file. "
        "`all` only says how each board would do, and takes a recipe too",
    )
    parser.add_argument(
        "--fps", type=float, help="build the smallest design this fast, not the fastest that fits"
    )
    parser.add_argument("--clock", type=float, default=100, metavar="MHZ", help="default: 100")
    parser.add_argument(
        "--synth", action="store_true", help="measure with Yosys, which takes minutes"
    )
    parser.add_argument("--no-vivado", action="store_true", help="stop before the bitstream")
    parser.add_argument("--json", action="store_true", help="print the whole report")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="BUNDLE", help="default: build/MODEL-BOARD"
    )


def _survey(args: argparse.Namespace) -> None:
    from irdc.flow import bundle, explore
    from irdc.hw.driver.errors import IrdcError
    from irdc.hw.progress import working

    if args.fps or args.synth or args.output:
        raise IrdcError("--board all builds nothing, so leave out --fps, --synth and -o")
    bundle.check_clock(args.clock)
    with working(f"Estimating {args.model} on every board"):
        found = explore.survey(explore.open_model(args.model, CLASSES), args.clock)
    print(
        json.dumps([each._asdict() for each in found]) if args.json else "\n".join(map(str, found))
    )


def run(args: argparse.Namespace) -> None:
    if args.board.lower() == "all":
        return _survey(args)

    from irdc.flow import bundle
    from irdc.flow.bundle import vivado
    from irdc.flow.bundle.summary import summarise

    output = args.output or Path(
        "build", f"{Path(args.model).resolve().stem}-{Path(args.board).stem}"
    )
    bitstream = vivado.available() and not args.no_vivado
    print(f"Compiling {args.model} for {args.board}", file=sys.stderr)
    report = bundle.build(
        args.model,
        args.board,
        output,
        fps=args.fps,
        clock_mhz=args.clock,
        synthesise=args.synth,
        bitstream=bitstream,
    )
    print(json.dumps(report) if args.json else summarise(report))
    print(f"Wrote {output}", file=sys.stderr)
    if not bitstream:
        print(
            f"For the bitstream, run where Vivado is:\n  {vivado.command(output)}", file=sys.stderr
        )
