"""Describe an ONNX network from elsewhere, so that it gives boxes. A float one is quantised."""

import argparse
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from irdc.flow.cli._options import image_size_argument
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.live.options import count
from irdc.hw.driver.spec import CLASSIFIER, THRESHOLD, YOLOS

if TYPE_CHECKING:
    from irdc.flow.frontend.importing import Imported

PICTURES, MOST_PICTURES = 40, 256


def _numbers(text: str) -> list[float]:
    """As people paste them from a cfg or a YAML file: with commas, brackets or an x between."""
    try:
        return [float(word) for word in re.split(r"[\s,;x×()\[\]]+", text) if word]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers") from None


def arguments(parser: argparse.ArgumentParser) -> None:
    numbers: dict = {"type": _numbers, "nargs": "+", "default": []}
    parser.add_argument("file", type=Path, metavar="FILE.onnx")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.onnx")
    parser.add_argument(
        "--head", type=str.lower, choices=(*YOLOS, CLASSIFIER), help="how its outputs become boxes"
    )
    parser.add_argument(
        "--classes",
        metavar="coco|voc|FILE",
        help="a file has a name on each line, or is a data.yaml",
    )
    parser.add_argument(
        "--anchors", metavar="W,H", help="in input pixels, for yolov3 and yolov5", **numbers
    )
    parser.add_argument(
        "--mean",
        metavar="X",
        help="in pixel units, one value or three: its input is (pixel - mean) / std",
        **numbers,
    )
    parser.add_argument(
        "--std", metavar="X", help="default: 255 and a mean of 0, if the graph agrees", **numbers
    )
    parser.add_argument(
        "--bgr",
        action=argparse.BooleanOptionalAction,
        help="it takes blue first, as from OpenCV",
    )
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="X",
        help=f"the model's lowest score to report (default: {THRESHOLD})",
    )
    image_size_argument(parser)
    parser.add_argument(
        "--calibrate",
        type=Path,
        nargs="+",
        default=[],
        metavar="PICTURES",
        help="quantise a float network to 8 bits, from these files or folders",
    )
    parser.add_argument(
        "--pictures",
        type=partial(count, most=MOST_PICTURES),
        default=PICTURES,
        metavar="N",
        help="how many to use, of which some are kept for the report (default: %(default)s)",
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def _summary(output: Path, imported: "Imported") -> str:
    description, spec, macs, report, assumed = imported
    lines = [
        f"Wrote {output}: {macs / 1e6:,.1f} million multiply-accumulates a frame",
        f"  input   {spec.height}×{spec.width}, {description.normalisation}",
    ]
    if assumed:
        lines[-1] += ". That is assumed: if it was trained otherwise, give --mean and --std"
    if description.head:
        lines.append(f"  head    {description.head}, {len(spec.classes)} classes")
    for head in spec.tail_heads or spec.heads:
        lines.append(f"  output  {head.rows}×{head.columns}×{head.channels}")
        if head.anchors:
            lines[-1] += ", anchors " + " ".join(f"{w:g},{h:g}" for w, h in head.anchors)
    if spec.tail:
        lines.append(
            f"  host    {', '.join(dict.fromkeys(step.operator for step in spec.tail.steps))}"
        )
    return "\n".join(lines + [str(report)] * bool(report))


def run(args: argparse.Namespace) -> None:
    mean, std, sizes = (
        tuple(x for word in each for x in word) for each in (args.mean, args.std, args.anchors)
    )
    if mean and not std:
        raise IrdcError("give --std with --mean: the graph's input is (pixel - mean) / std")
    if len(sizes) % 2 or not all(0 < size < 1e6 for size in sizes):
        raise IrdcError("--anchors must be pairs of a width and a height, both above 0")

    import msgspec

    from irdc.flow.frontend.classes import class_names
    from irdc.flow.frontend.importing import choose_pictures, import_model
    from irdc.flow.frontend.normalisation import Normalisation
    from irdc.hw.driver.heads import check_threshold

    check_threshold(args.threshold or 0)
    fields = {
        "normalisation": Normalisation(mean or (0,), std) if std else None,
        "head": args.head,
        "classes": class_names(args.classes) if args.classes else None,
        "anchors": tuple(zip(sizes[::2], sizes[1::2], strict=True)) or None,
        "threshold": args.threshold,
    }
    imported = import_model(
        args.file,
        args.output,
        {key: value for key, value in fields.items() if value is not None},
        bgr=args.bgr,
        image_size=args.image_size,
        pictures=choose_pictures(args.calibrate, args.pictures) if args.calibrate else [],
    )
    facts = {"output": str(args.output), "macs": imported.macs, "calibration": imported.report}
    facts |= msgspec.structs.asdict(imported.description)
    print(msgspec.json.encode(facts).decode() if args.json else _summary(args.output, imported))
