"""Measure a model's accuracy on a dataset, and find the best score threshold."""

import argparse
import sys

from irdc.flow.cli._options import image_size_argument
from irdc.flow.cli._scoring import check_plots, scoring_arguments, show
from irdc.hw.driver.live import options


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a shipped model, a run's folder, a QONNX file or a bundle"
    )
    scoring_arguments(parser)
    image_size_argument(parser)
    options.add_tile_options(parser.add_argument_group("where to look"))
    about = (
        "As in `irdc detect`, but eval starts from the benchmarks' --max-boxes 500 --cross-iou 1."
    )
    options.add_selection_options(parser.add_argument_group("which boxes", about))


def run(args: argparse.Namespace) -> None:
    from irdc.flow.backends import open_detector
    from irdc.flow.provenance import trained_on
    from irdc.hw.driver.spec import CLASSIFIER
    from irdc.model.data import open_dataset
    from irdc.model.metrics import Report, assess
    from irdc.model.metrics.inference import BENCHMARK, LOWEST_SCORE, detect_all

    check_plots(args.out)
    selection, tiling = options.selection_of(args, BENCHMARK), options.tiling_of(args)
    region = args.region[-1].bounds if args.region else None
    with open_detector(args.model, image_size=args.image_size) as detector:
        spec = detector.spec
        dataset = open_dataset(
            args.data,
            args.split,
            crops=spec.kind == CLASSIFIER,
            classes=args.classes or (),
            trained=set() if args.include_trained else trained_on(args.model, spec, args.data),
        )
        dataset = dataset.within(region) if region else dataset
        lowest = LOWEST_SCORE if args.threshold is None else args.threshold
        detections = detect_all(detector, dataset, lowest, selection, tiling, region)
    report = assess(dataset, detections, args.metric, args.iou, args.threshold)
    show(report, args)
    if isinstance(report, Report) and args.threshold is None:
        own = report.outcomes.total(spec.threshold)
        print(
            f"At the model's own threshold, {spec.threshold:g}, which `irdc detect` uses: "
            f"precision {own.precision:.3f}, recall {own.recall:.3f}, F1 {own.f1:.3f}",
            file=sys.stderr,
        )
