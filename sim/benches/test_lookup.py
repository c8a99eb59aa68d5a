import pytest

from irdc.flow.dataflow.units.lookup import Lookup
from irdc.model.integer.types import Integer


@pytest.mark.parametrize(
    ("kind", "lanes", "block"),
    [(Integer(13, True), 2, ("table",)), (Integer(12, False), 1, ()), (Integer(3, False), 1, ())],
)
def test_lookup(bench, rng, kind, lanes, block):
    table = rng.integers(-900, 900, 2**kind.bits)
    layer = Lookup(shape=(3, 5, 4), in_type=kind, lanes=lanes, block=block, table=table)
    bench(layer, lambda x: table[x % 2**kind.bits])
