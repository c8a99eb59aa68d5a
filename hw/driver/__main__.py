"""`python3 -m irdc_driver SOURCE...`: `irdc detect` on the board, for the bundle that holds it."""

import sys
from pathlib import Path

from . import load
from .errors import IrdcError, message
from .live.command import detect
from .live.options import Parser, add_options

parser = Parser(
    prog="python3 -m irdc_driver", description="Find objects with this bundle's accelerator."
)
add_options(parser)
try:
    sys.exit(detect(lambda: load(Path(__file__).parent.parent), parser.parse_args()))
except (IrdcError, OSError) as error:
    sys.exit(message(error))
except KeyboardInterrupt:
    sys.exit(130)
