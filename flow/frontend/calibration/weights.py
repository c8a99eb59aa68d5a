"""Rounds a layer's weights so that its outputs change least."""

import numpy as np

from irdc.flow.graph.ops.conv import WEIGHT

_DAMPING = 0.01  # Of the mean variance. It keeps rare inputs from being trusted too far.
_BLOCK = 64


def round_weights(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Round [groups, filters, n] weights that multiply inputs like these, [groups, samples, n].

    Each weight's error is made up for by the weights not yet rounded, as far as their inputs
    correlate with its own: Frantar et al., "GPTQ", 2023.
    """
    count = weights.shape[2]
    if inputs.shape[1] < count:
        return np.rint(weights).clip(-WEIGHT.high, WEIGHT.high)
    centred = inputs - inputs.mean(1, keepdims=True)
    covariance = (centred.swapaxes(1, 2) @ centred).astype(float)
    variance = np.trace(covariance, axis1=1, axis2=2)[:, None, None] / count
    covariance += (_DAMPING * variance + 1e-9) * np.eye(count)
    shares = np.linalg.cholesky(np.linalg.inv(covariance)).swapaxes(1, 2)
    shares = shares / np.diagonal(shares, axis1=1, axis2=2)[..., None]

    weights = weights.astype(float)
    for start in range(0, count, _BLOCK):
        stop = min(start + _BLOCK, count)
        errors = np.empty((*weights.shape[:2], stop - start))
        for n in range(start, stop):
            whole = np.rint(weights[..., n]).clip(-WEIGHT.high, WEIGHT.high)
            errors[..., n - start], weights[..., n] = weights[..., n] - whole, whole
            weights[..., n + 1 : stop] -= (
                errors[..., n - start, None] * shares[:, None, n, n + 1 : stop]
            )
        weights[..., stop:] -= errors @ shares[:, start:stop, stop:]
    return weights
