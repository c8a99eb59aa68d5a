"""Choosing the steps of a network that takes its weights from one with more bits."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack

import torch
from torch import Tensor, nn

from irdc.hw.driver.regions import POOLED
from irdc.model.integer.types import Integer
from irdc.model.networks.layers import BatchNorm
from irdc.model.networks.model import DetectionModel
from irdc.model.quantisers.activations import FixedPoint, Step
from irdc.model.quantisers.weights import Uniform
from irdc.model.train.rounding import PatchCovariance, compensated

SAMPLES = 2**16  # Of each feature map


def _run(network: DetectionModel, pixels: Tensor, hooks: Iterable[Callable[[], None]]) -> None:
    """Show the pictures to every layer, then remove the hooks."""
    with ExitStack() as stack:
        for remove in hooks:
            stack.callback(remove)
        features, *_ = network(pixels)
        if network.spec.proposals:
            network.regions(nn.functional.adaptive_max_pool2d(features, POOLED))


def _norms(network: nn.Module) -> dict[str, BatchNorm]:
    return {name: m for name, m in network.named_modules() if type(m) is BatchNorm}


@torch.no_grad()
def calibrate_weights(network: DetectionModel) -> None:
    for conv in network.convs().values():
        if isinstance(conv.quantiser, Uniform):
            conv.quantiser.calibrate(conv.weight)


@torch.no_grad()
def round_weights(
    network: DetectionModel, source: DetectionModel, batches: Iterable[Tensor]
) -> None:
    """Choose the levels of uniform weights by what their convolutions read in the source."""
    theirs = source.eval().convs()
    covariances = {
        name: PatchCovariance()
        for name, conv in network.convs().items()
        if isinstance(conv.quantiser, Uniform) and conv.groups == 1
        if name in theirs and theirs[name].weight.shape == conv.weight.shape
    }
    for pixels in batches if covariances else ():
        hooks = [
            theirs[name].register_forward_pre_hook(c).remove for name, c in covariances.items()
        ]
        _run(source, pixels, hooks)
    for name, conv in network.convs(list(covariances)).items():
        assert isinstance(conv.quantiser, Uniform)
        conv.weight.copy_(compensated(conv.weight, covariances.pop(name).result(), conv.quantiser))


@torch.no_grad()
def calibrate_steps(network: DetectionModel, pixels: Tensor) -> None:
    """Give each calibrated step the least squared error on the unrounded maps."""
    samples: defaultdict[Step, list[tuple[Integer, Tensor]]] = defaultdict(list)

    def sample(quantiser: FixedPoint, inputs: tuple[Tensor], _: Tensor) -> Tensor:
        x = inputs[0] if quantiser.kind.signed else inputs[0].relu()
        chosen = torch.randint(x.numel(), (SAMPLES,))
        samples[quantiser.step].append((quantiser.kind, x.take(chosen)))
        return x

    quantisers = [m for m in network.modules() if isinstance(m, FixedPoint) and m.step.calibrated]
    if quantisers:
        _run(network, pixels, [m.register_forward_hook(sample).remove for m in quantisers])
    for step, values in samples.items():
        step.calibrate(values)


@torch.no_grad()
def match_norms(network: DetectionModel, source: DetectionModel, pixels: Tensor) -> None:
    """Correct each batch norm's statistics for what quantising did to its input.

    Its output on these pictures then has the same mean and variance as in the source.
    """
    ours, theirs = _norms(network), _norms(source)
    twins = {ours[name]: theirs[name] for name in ours.keys() & theirs.keys()}
    twins = {norm: twin for norm, twin in twins.items() if norm.bias.shape == twin.bias.shape}
    moments = {}

    def measure(norm: BatchNorm, inputs: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
        moments[norm] = mean, variance + norm.eps

    def correct(norm: BatchNorm, inputs: tuple[Tensor]) -> None:
        measure(norm, inputs)
        twin = twins[norm]
        (mean, variance), (their_mean, their_variance) = moments[norm], moments[twin]
        ratio = variance / their_variance
        norm.running_mean.copy_(mean - (their_mean - twin.running_mean) * ratio.sqrt())
        norm.running_var.copy_(((twin.running_var + norm.eps) * ratio - norm.eps).relu())

    _run(
        source.eval(), pixels, [m.register_forward_pre_hook(measure).remove for m in twins.values()]
    )
    _run(network.eval(), pixels, [m.register_forward_pre_hook(correct).remove for m in twins])
