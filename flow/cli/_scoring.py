"""The options that the commands which score detections share."""

import argparse
from pathlib import Path


def scoring_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        action="append",
        required=True,
        metavar="DIR",
        help="a VOC, COCO, KITTI, VisDrone or YOLO folder; repeat it to combine sets",
    )
    parser.add_argument(
        "--split", metavar="NAME", help="default: test if it is labelled, else val, else all"
    )
    metric_arguments(parser)


def metric_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--metric",
        choices=("voc07", "voc12", "coco", "kitti", "visdrone"),
        help="default: the dataset's own",
    )
    parser.add_argument(
        "--iou", type=_fraction, metavar="X", help="one IoU threshold in place of the metric's own"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def _fraction(text: str) -> float:
    try:
        if 0 < float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be above 0 and at most 1, not {text}")
