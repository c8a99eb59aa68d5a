"""Compile a model into a bundle for a board: RTL, driver, report and, with Vivado, bitstream."""

import argparse
import json
import sys
from contextlib import nullcontext
from pathlib import Path

from irdc.flow.cli._targets import model_of, options_of, target_arguments
from irdc.hw.driver.errors import IrdcError


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--board",
        help="a name from `irdc list`, or a TOML file. `all` only says how each board would do",
    )
    parser.add_argument(
        "--hardware",
        type=Path,
        metavar="BUNDLE",
        help="compile for this looped bundle's design, and keep its bitstream",
    )
    target_arguments(parser)
    parser.add_argument(
        "--synth", action="store_true", help="measure with Yosys, which takes minutes"
    )
    parser.add_argument("--no-vivado", action="store_true", help="stop before the bitstream")
    parser.add_argument(
        "--ip", action="store_true", help="package a Vivado IP, in place of the bitstream"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="BUNDLE", help="default: build/MODEL-BOARD"
    )


def _survey(args: argparse.Namespace) -> None:
    if args.synth or args.output or args.hardware or args.ip:
        raise IrdcError("--board all builds nothing, so leave out --synth, --hardware, --ip and -o")

    from irdc.flow import explore
    from irdc.hw.progress import working

    with working(f"Estimating {args.model} on every board"):
        found = explore.survey(explore.open_model(model_of(args)), **options_of(args))
    print(
        json.dumps([each._asdict() for each in found]) if args.json else "\n".join(map(str, found))
    )


def run(args: argparse.Namespace) -> None:
    if (args.board or "").lower() == "all":
        return _survey(args)

    from irdc.flow import bundle
    from irdc.flow.bundle import folders, vivado
    from irdc.flow.bundle.summary import summarise

    model, options = model_of(args), options_of(args)
    target = bundle.target_for(args.board, hardware=args.hardware, **options)
    if args.clock and abs(target.clock_mhz - args.clock) > 0.01:
        print(
            f"{target.board.name} divides {target.board.pll_mhz:g} MHz by a whole number, "
            f"so the clock is {target.clock_mhz:g} MHz",
            file=sys.stderr,
        )
    with_vivado, as_ip = vivado.available() and not args.no_vivado, args.ip or args.video
    name, origin = f"{model.label}-{target.board.name}", bundle.origin_of(model, target)
    name += "-video" * args.video
    with nullcontext(args.output) if args.output else folders.default(name, origin) as output:
        report = bundle.build(
            model,
            args.board,
            output,
            **options,
            hardware=args.hardware,
            synthesise=args.synth,
            bitstream=with_vivado and not as_ip,
        )
    if with_vivado and as_ip:
        vivado.run(output, vivado.PACKAGE)
    print(json.dumps(report) if args.json else summarise(report))
    print(f"Wrote {output}", file=sys.stderr)
    if not with_vivado and (as_ip or not (output / folders.BITSTREAM).exists()):
        product, script = ("IP", vivado.PACKAGE) if as_ip else ("bitstream", vivado.BUILD)
        command = vivado.command(output, script)
        print(f"For the {product}, run where Vivado is:\n  {command}", file=sys.stderr)
