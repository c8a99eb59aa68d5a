"""Measure a model's accuracy on a dataset, in the integer arithmetic of the accelerator."""

import argparse

from irdc.flow.cli._scoring import scoring_arguments


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a shipped model, a run's folder, a QONNX file or a bundle"
    )
    scoring_arguments(parser)
    parser.add_argument(
        "--threshold",
        type=float,
        default=0.01,
        metavar="X",
        help="the lowest score that counts as a detection (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    from irdc.flow.backends import open_detector
    from irdc.hw.driver.spec import CLASSIFIER
    from irdc.model.data import open_dataset
    from irdc.model.metrics import assess
    from irdc.model.metrics.inference import detect_all

    with open_detector(args.model) as detector:
        dataset = open_dataset(args.data, args.split, crops=detector.spec.kind == CLASSIFIER)
        detections = detect_all(detector, dataset, args.threshold)
    report = assess(dataset, detections, args.metric, args.iou)
    print(report.to_json() if args.json else report)
