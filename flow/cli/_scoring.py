"""What the commands that score detections share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from irdc.model.metrics import Report
    from irdc.model.metrics.top1 import Confusion

PLOT = "evaluation plot"


def scoring_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        action="append",
        required=True,
        metavar="DIR",
        help="a VOC, COCO, KITTI, VisDrone or YOLO folder, a COCO file or a YOLO YAML file; "
        "repeat it to combine sets",
    )
    parser.add_argument(
        "--split", metavar="NAME", help="default: test if it is labelled, else val, else all"
    )
    parser.add_argument(
        "--include-trained", action="store_true", help="also score pictures that were trained on"
    )
    parser.add_argument(
        "--threshold",
        type=_score,
        metavar="X",
        help="keep and count only the detections that score this or more "
        "(default: count at the threshold with the best F1)",
    )
    parser.add_argument(
        "-o",
        "--out",
        "--plots",
        type=Path,
        metavar="DIR",
        help="write plots of precision, recall, F1 and the confusions into this folder",
    )
    metric_arguments(parser)


def metric_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--metric",
        choices=("voc07", "voc12", "coco", "kitti", "visdrone"),
        help="default: the dataset's own",
    )
    parser.add_argument(
        "--iou", type=_overlap, metavar="X", help="one IoU threshold in place of the metric's own"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def _score(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number from 0 to 1, not {text}")


def _overlap(text: str) -> float:
    if not _score(text):
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def check_plots(folder: Path | None) -> None:
    """Refuse, before the slow work, a folder in which the plots would replace other files."""
    if folder:
        from irdc.hw.driver.errors import IrdcError
        from irdc.model import outputs
        from irdc.model.metrics import plots

        if folder.exists() and not folder.is_dir():
            raise IrdcError(f"{folder} is a file: give a folder for the plots")
        for name in plots.FILES:
            outputs.check_figure(folder / name, PLOT)


def show(report: "Report | Confusion", args: argparse.Namespace) -> None:
    print(report.to_json() if args.json else report, flush=True)
    if args.out:
        from irdc.model import outputs
        from irdc.model.metrics import plots

        for name, figure in plots.of_report(report).items():
            outputs.write_figure(args.out / name, figure, PLOT)
