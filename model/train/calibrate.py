"""Choosing the steps of a network that takes its weights from one with more bits."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from irdc.hw.driver.regions import POOLED
from irdc.model.integer.types import Integer
from irdc.model.networks.layers import BatchNorm
from irdc.model.networks.model import DetectionModel
from irdc.model.quantisers.activations import FixedPoint, Step
from irdc.model.quantisers.weights import LATENT_DEVIATION, Standardised, Uniform, standardise
from irdc.model.train.rounding import PatchCovariance, compensated

SAMPLES = 2**16  # Of each feature map


def _hooked(hooks: Iterable[RemovableHandle]) -> ExitStack:
    """A context, at whose end the hooks are removed."""
    stack = ExitStack()
    for hook in hooks:
        stack.enter_context(hook)
    return stack


def _run(network: DetectionModel, pixels: Tensor) -> None:
    """Show the pictures to every layer."""
    features, *_ = network(pixels)
    if network.spec.proposals:
        network.regions(nn.functional.adaptive_max_pool2d(features, POOLED))


def _norms(network: nn.Module) -> dict[str, BatchNorm]:
    return {name: m for name, m in network.named_modules() if type(m) is BatchNorm}


@torch.no_grad()
def calibrate_weights(network: DetectionModel) -> None:
    """Fit uniform weights' steps. Standardised filters get one size, so that one rate suits all."""
    for conv in network.convs().values():
        if isinstance(conv.quantiser, Uniform):
            conv.quantiser.calibrate(conv.weight)
        elif isinstance(conv.quantiser, Standardised):
            conv.weight.copy_(LATENT_DEVIATION * standardise(conv.weight))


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
    with _hooked(theirs[name].register_forward_pre_hook(c) for name, c in covariances.items()):
        for pixels in batches if covariances else ():
            _run(source, pixels)
    for name, conv in network.convs(list(covariances)).items():
        assert isinstance(conv.quantiser, Uniform)
        conv.weight.copy_(compensated(conv.weight, covariances.pop(name).result(), conv.quantiser))


@torch.no_grad()
def calibrate_steps(network: DetectionModel, source: DetectionModel | None, pixels: Tensor) -> None:
    """Give each calibrated step the least squared error on the unrounded maps."""
    samples: defaultdict[Step, list[tuple[Integer, Tensor]]] = defaultdict(list)

    def sample(quantiser: FixedPoint, inputs: tuple[Tensor], _: Tensor) -> Tensor:
        x = inputs[0] if quantiser.kind.signed else inputs[0].relu()
        chosen = torch.randint(x.numel(), (SAMPLES,))
        samples[quantiser.step].append((quantiser.kind, x.take(chosen)))
        return x

    quantisers = [m for m in network.modules() if isinstance(m, FixedPoint) and m.step.calibrated]
    with _hooked(m.register_forward_hook(sample) for m in quantisers):
        if source:  # Rounding the weights shifted every map, until the norms are corrected.
            match_norms(network, source, pixels)
        else:
            _run(network.train(), pixels)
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

    with _hooked(twin.register_forward_pre_hook(measure) for twin in twins.values()):
        _run(source.eval(), pixels)
    with _hooked(norm.register_forward_pre_hook(correct) for norm in twins):
        _run(network.eval(), pixels)
