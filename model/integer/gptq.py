"""Rounds a layer's weights so that their errors cancel (GPTQ; Frantar et al. 2023).

A layer's inputs are correlated. So each weight can make up for the errors of those that were
rounded before it, and the output changes far less than with the nearest levels.
"""

from collections.abc import Callable

import numpy as np

_BLOCK = 128  # Inputs whose weights take up all earlier errors in one matrix product.


def round_weights(
    weights: np.ndarray,
    covariance: np.ndarray,
    nearest: Callable[[np.ndarray], np.ndarray],
    damping: float,
) -> np.ndarray:
    """Round [groups, filters, n] weights in order, given their inputs' covariance [groups, n, n].

    `nearest` rounds to the levels. `damping` is a share of the mean variance, which keeps rare
    directions from being trusted too far.

    With covariance = U·Uᵀ and U upper triangular, errors e cost Σₖ (Σⱼ eⱼ·U[j, k])², and each
    weight is chosen to make its own term least. That gives GPTQ's result with no inverse.
    """
    count = weights.shape[2]
    damped = covariance[:, ::-1, ::-1].copy()
    variances = np.einsum("gnn->gn", damped)
    variances += damping * variances.mean(1, keepdims=True) + 1e-12
    lower = np.linalg.cholesky(damped)
    lower /= np.einsum("gnn->gn", lower)[:, None].copy()
    shares = np.ascontiguousarray(lower[:, ::-1, ::-1], weights.dtype).swapaxes(1, 2)

    given = np.ascontiguousarray(weights.swapaxes(1, 2))
    rounded, errors = np.empty_like(given), np.empty_like(given)
    for start in range(0, count, _BLOCK):
        block = slice(start, start + _BLOCK)
        wanted = given[:, block] + shares[:, block, :start] @ errors[:, :start]
        for n in range(count)[block]:
            more = shares[:, n : n + 1, start:n] @ errors[:, start:n]
            rounded[:, n] = nearest(wanted[:, n - start] + more[:, 0])
            errors[:, n] = given[:, n] - rounded[:, n]
    return rounded.swapaxes(1, 2)
