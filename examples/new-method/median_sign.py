"""A binarisation method in one file: split each filter at its median, with a tanh's gradient."""

from torch import Tensor

from irdc.model.quantisers import FILTER, WeightSign


class Weights(WeightSign):
    def binarise(self, weight: Tensor) -> Tensor:
        """Half of each filter's bits are +1, so that they hold as much as bits can."""
        centred = weight - weight.flatten(1).median(1).values.view(-1, 1, 1, 1)
        return centred.abs().mean(FILTER, keepdim=True) * self.sign(centred)


def estimator(x: Tensor, progress: Tensor) -> Tensor:
    """The slope of an activation's sign: that of a tanh, which steepens during the run."""
    steepness = 1 + 2 * progress
    return steepness * (1 - (steepness * x).tanh().square())
