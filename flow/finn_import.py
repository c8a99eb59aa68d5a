"""Imports FINN's operators without PyTorch. Import this module before anything of FINN's.

Their package imports PyTorch only to execute LayerNorm, an operator that irdc never makes. That
takes seconds, and would add 4.5 GB to an installation that only compiles. So the package is given
placeholders, which import the real thing if LayerNorm ever does run.
"""

import sys
from importlib import import_module
from types import ModuleType


def _import_operators() -> None:
    placeholders = {name: ModuleType(name) for name in ("torch", "torch.nn", "torch.nn.functional")}
    sys.modules.update(placeholders)
    try:
        import_module("finn.custom_op.fpgadataflow")
    finally:
        for name in placeholders:
            del sys.modules[name]
    for name, placeholder in placeholders.items():
        vars(placeholder)["__getattr__"] = lambda key, name=name: getattr(import_module(name), key)


if "torch" not in sys.modules:
    _import_operators()
