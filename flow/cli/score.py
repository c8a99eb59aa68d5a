"""Score a file of detections against a dataset's labels."""

import argparse
from pathlib import Path

from irdc.flow.cli._scoring import check_plots, scoring_arguments, show
from irdc.hw.driver.live.options import names


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--detections",
        type=Path,
        required=True,
        metavar="FILE",
        help="COCO results JSON, or the output of `irdc detect --json`",
    )
    scoring_arguments(parser)
    parser.add_argument(
        "--classes", type=names, default=(), metavar="A,B", help="score only these classes"
    )


def run(args: argparse.Namespace) -> None:
    from irdc.model.data import open_dataset
    from irdc.model.metrics import evaluate
    from irdc.model.metrics.results import read_detections

    check_plots(args.out)
    trained = frozenset[bytes]() if args.include_trained else None
    dataset = open_dataset(
        args.data, args.split, pictures=False, classes=args.classes, trained=trained
    )
    found = read_detections(args.detections, dataset)
    if args.threshold is not None:
        found = [each.above(args.threshold) for each in found]
    show(evaluate(dataset, found, args.metric, args.iou, args.threshold), args)
