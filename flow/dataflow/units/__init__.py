"""The hardware units. Each is one RTL module, one class here and one bench.

A unit's file also says which operator it runs, with `map_operator.register`. A new file needs no
entry anywhere.
"""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
