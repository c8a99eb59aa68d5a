"""Run pictures through every stage, from Brevitas to the RTL, and compare every integer."""

import argparse
import sys
from pathlib import Path

from irdc.flow.cli.detect import or_samples
from irdc.hw.driver.live.options import count

BATCH = 16  # Pictures that go through the RTL back to back.


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", type=Path)
    parser.add_argument("pictures", nargs="*", help="files or folders (default: samples)")
    parser.add_argument("--data", type=Path, metavar="DIR", help="also a dataset's test pictures")
    parser.add_argument("--limit", type=count, metavar="N", help="only the first N pictures")
    parser.add_argument(
        "--model", help="the run or shipped model that it was built from, to check Brevitas too"
    )
    parser.add_argument(
        "--waves", type=Path, metavar="FILE.vcd", help="record the first picture's streams"
    )


def run(args: argparse.Namespace) -> int:
    from irdc.hw.driver.bundle import Bundle
    from irdc.hw.driver.errors import IrdcError
    from irdc.hw.driver.letterbox import read_image
    from irdc.hw.driver.live.sources import VIDEOS, expand
    from irdc.hw.driver.spec import CLASSIFIER
    from irdc.model.data import open_dataset

    spec = Bundle.open(args.bundle).spec
    crops = spec.kind == CLASSIFIER
    unreadable: list[IrdcError] = []
    names = args.pictures or ([] if args.data else ["samples"])
    paths = expand((path for name in names for path in or_samples(name)), unreadable.append)
    # A folder's videos are passed over, and one that was named is an error.
    paths = [path for path in paths if path in names or Path(path).suffix.lower() not in VIDEOS]
    if args.data:
        paths += dict.fromkeys(
            str(sample.path) for sample in open_dataset(args.data, crops=crops, trained=set())
        )
    if not paths and not unreadable:
        raise IrdcError("there are no pictures to verify with")
    paths = paths[: args.limit]

    from irdc.flow import models, verify

    frozen = models.frozen(args.model, (spec.height, spec.width)) if args.model else None
    rounded: list[verify.RoundingError] = []
    checked = 0
    for start in range(0, len(paths), BATCH):
        pictures = {}
        for path in paths[start : start + BATCH]:
            try:
                pictures[path] = read_image(path)
            except IrdcError as error:
                unreadable.append(error)
        if pictures:
            if args.waves and not checked:
                verify.write_waves(args.bundle, next(iter(pictures.values())), args.waves)
            try:
                verify.verify(
                    args.bundle,
                    list(pictures.values()),
                    frozen,
                    one_of_many=len(paths) > BATCH,
                    on_rounding=rounded.append,
                )
            except verify.MismatchError as error:
                raise IrdcError(f"{list(pictures)[error.picture]}: {error}") from None
            checked += len(pictures)
            print(f"{checked} of {len(paths)} pictures", file=sys.stderr)

    for problem in unreadable:
        print(f"irdc: {problem}", file=sys.stderr)
    if checked:
        stages = ["Brevitas"] * bool(frozen) + ["QONNX"] * (not rounded) + ["the FINN graph"]
        listed = ", ".join(stages)
        listed = listed[0].upper() + listed[1:]
        print(f"{listed} and the RTL agree on every integer of {checked} pictures.")
    if rounded:
        share = max(each.share for each in rounded)
        print(
            f"On {len(rounded)} of them, rounding alone makes a difference: {rounded[0]}. "
            f"At most {share:.2%} of a layer's values are a step off. "
            "To remove it, make every scale and gain an integer over a power of two."
        )
    return 1 if unreadable else 0
