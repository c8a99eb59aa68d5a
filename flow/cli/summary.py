"""Count a network's parameters, size and operations, as the papers do."""

import argparse
import json

from irdc.flow.cli._options import untrained_arguments


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="a recipe, a run or a model")
    untrained_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from irdc.model.checkpoint import open_network
    from irdc.model.summary import summarise

    found = {name: summarise(open_network(name, args.classes, args.set)) for name in args.models}
    if args.json:
        print(json.dumps({name: summary._asdict() for name, summary in found.items()}))
        return
    width = max(map(len, found))
    print(f"{'':{width}}  {'parameters':>12}{'MB':>9}{'million MACs':>14}{'MFLOPs':>10}")
    for name, (parameters, size, macs, _, mflops) in found.items():
        print(f"{name:{width}}  {parameters:12,}{size:9.2f}{macs / 1e6:14,.0f}{mflops:10,.0f}")
