"""The `irdc` command.

Each subcommand is a module of this package with `arguments(parser)` and `run(args)`, which may
return an exit status. Its docstring is its help. It imports what is slow inside `run`.
"""

import argparse
import importlib
import logging
import pkgutil
import sys
import warnings
from collections.abc import Sequence

from irdc.hw.driver.errors import IrdcError, message
from irdc.hw.driver.live.options import Parser

TRAINING_PACKAGES = "brevitas", "timm", "torch", "torchvision"  # A light installation has none.


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="irdc", description="Train a 1-bit object detector and put it on an FPGA.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{__name__}.{found.name}")
            command = commands.add_parser(
                found.name, help=module.__doc__, description=module.__doc__
            )
            module.arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    # Brevitas and PyTorch remark, on import, on optional parts that irdc does not use.
    warnings.filterwarnings("ignore", module=r"brevitas\.|torch\._tensor")
    logging.getLogger("torch.utils.cpp_extension").disabled = True
    try:
        return args.run(args) or 0
    except (IrdcError, OSError) as error:
        print(message(error), file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        if error.name not in TRAINING_PACKAGES:
            raise
        print(f"irdc: this needs {error.name}, which `make setup` installs", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("irdc: interrupted", file=sys.stderr)
        return 130
