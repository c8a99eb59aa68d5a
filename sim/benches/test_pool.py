import numpy as np
import pytest

from irdc.flow.dataflow.units.pool import Pool
from irdc.flow.graph import BIT
from irdc.model.integer.types import Integer

RULES = {
    "max": max,
    "abs-max": lambda values: max(values, key=lambda value: (abs(value), value)),
    "sum": sum,
}


@pytest.mark.parametrize(
    ("rule", "shape", "kind", "lanes", "size", "ceil"),
    [
        ("max", (4, 6, 12), Integer(6, False), 2, (2, 2), True),
        ("max", (5, 7, 4), Integer(4, True), 4, (2, 2), True),
        ("max", (7, 5, 6), BIT, 3, (3, 2), False),
        ("max", (1, 1, 5), Integer(6, False), 1, (2, 2), True),
        ("abs-max", (5, 7, 12), Integer(3, True), 2, (2, 2), True),
        ("sum", (3, 5, 6), Integer(8, True), 1, (3, 5), False),
        ("sum", (4, 4, 2), Integer(4, False), 2, (2, 2), False),
    ],
)
def test_pool(bench, rule, shape, kind, lanes, size, ceil):
    def reference(x):
        starts = [
            range(0, n - (0 if ceil else k - 1), k) for n, k in zip(shape, size, strict=False)
        ]
        windows = [[x[r : r + size[0], c : c + size[1]] for c in starts[1]] for r in starts[0]]
        return [
            [np.apply_along_axis(RULES[rule], 0, w.reshape(-1, shape[2])) for w in row]
            for row in windows
        ]

    bench(Pool(shape=shape, in_type=kind, lanes=lanes, size=size, ceil=ceil, rule=rule), reference)
