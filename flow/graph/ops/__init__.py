"""The operators. Each file here gives one its shape, its integer meaning and its QONNX form.

A new file needs no entry anywhere: its operator appears as `ops.Name`.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from irdc.flow.graph.operator import Operator
from irdc.flow.graph.window import Window as Window

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def __getattr__(name: str) -> Any:
    if name not in Operator.kinds:
        raise AttributeError(f"the integer graph has no operator {name}")
    return Operator.kinds[name]
