"""Train recipes over several seeds or folds, and write a table and a plot of their accuracy."""

import argparse
import json
import sys
from pathlib import Path

from irdc.flow.cli._options import set_argument, share_cores, small_count
from irdc.flow.cli._scoring import metric_arguments


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipes", nargs="+", metavar="RECIPE", help="a row of the table each")
    parser.add_argument("--base", default="", metavar="RECIPE", help="what each is added to")
    parser.add_argument(
        "--data", metavar="DIR", type=Path, action="append", help="a dataset; may be repeated"
    )
    parser.add_argument(
        "--sweep",
        metavar="KEY=A,B",
        action="append",
        default=[],
        help="a row for each value, as in loss.beta=1,10,100; several make a grid",
    )
    set_argument(parser)
    repeats = parser.add_mutually_exclusive_group()
    repeats.add_argument("--seeds", type=small_count, default=3, metavar="N", help="default: 3")
    repeats.add_argument("--folds", type=small_count, default=0, metavar="N", help="cross-validate")
    metric_arguments(parser)
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        default=Path("runs/comparison"),
        metavar="DIR",
        help="its finished runs are used again (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    from irdc.flow.compare.trials import plan_trials

    trials = plan_trials(
        args.recipes,
        args.data or (),
        base=args.base,
        overrides=args.set,
        sweeps=args.sweep,
        seeds=args.seeds,
        folds=args.folds,
    )
    share_cores()
    from irdc.flow.compare import running, table

    results = running.compare(trials, args.out, args.metric, args.iou)
    print(json.dumps(table.rows(results)) if args.json else table.markdown(results).rstrip())
    print(f"Wrote {args.out}", file=sys.stderr)
