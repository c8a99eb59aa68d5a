"""Freeze a model and write it as standard QONNX."""

import argparse
from pathlib import Path

from irdc.flow.cli._options import image_size_argument


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a shipped model's name or a run's folder")
    image_size_argument(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.onnx")


def run(args: argparse.Namespace) -> None:
    from irdc.flow import models

    models.save(args.model, args.output, args.image_size)
