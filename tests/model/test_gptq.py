import numpy as np

from irdc.model.integer.gptq import round_weights


def by_the_paper(weights, covariance):
    """Optimal brain quantisation: after each weight, invert what is left of the covariance."""
    weights = weights.copy()
    for n in range(weights.shape[1]):
        inverse = np.linalg.inv(covariance[n:, n:])
        weights[:, n:] -= np.outer(
            weights[:, n] - weights[:, n].round(), inverse[0] / inverse[0, 0]
        )
    return weights.round()


def test_each_group_gets_the_papers_weights():
    rng, count = np.random.default_rng(0), 140
    weights, inputs = rng.normal(0, 9, (2, 3, count)), rng.normal(size=(2, count, 30))
    covariance = inputs @ inputs.swapaxes(1, 2) * [[[1]], [[50]]]
    found = round_weights(weights, covariance, np.rint, 0.02)
    for rounded, given, own in zip(found, weights, covariance, strict=True):
        damped = own + 0.02 * own.diagonal().mean() * np.eye(count)
        np.testing.assert_array_equal(rounded, by_the_paper(given, damped))
