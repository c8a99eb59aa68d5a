import pytest

from irdc.flow.dataflow.units.matrix_xnor import XnorMatrix
from irdc.flow.graph import BIT
from irdc.model.integer.types import Integer

IN_BLOCK = "weights", "vectors"


@pytest.mark.parametrize(
    ("size", "fold"),
    [
        ((144, 16), {"simd": 72, "pe": 4, "lanes": 24, "result_lanes": 2, "reuse": 2, "parts": 2}),
        ((100, 10), {"simd": 40, "pe": 4, "lanes": 20, "result_lanes": 2, "reuse": 6, "parts": 3}),
        ((576, 6), {"simd": 576, "pe": 2, "lanes": 192, "result_lanes": 2, "block": ("weights",)}),
        ((27, 7), {"simd": 10, "pe": 3, "lanes": 1, "reuse": 3}),
        ((5, 3), {"simd": 1, "pe": 1}),
        ((8, 12), {"simd": 4, "pe": 12, "lanes": 4, "reuse": 4, "parts": 4, "block": ("results",)}),
        ((75, 4), {"simd": 40, "pe": 2, "lanes": 5, "reuse": 6, "parts": 4, "block": IN_BLOCK}),
    ],
)
def test_matrix_xnor(bench, rng, size, fold):
    weights = rng.integers(0, 2, size)
    weights[:, 0], weights[:, 1] = 0, 1  # With a constant frame, these give the extreme counts.
    layer = XnorMatrix(
        shape=(3, 4, size[0]),
        in_type=BIT,
        weights=weights,
        sum_type=Integer.holding(0, size[0]),
        **fold,
    )
    bench(layer.with_rings(layer.cycles), lambda x: (x[..., None] == weights).sum(-2))
