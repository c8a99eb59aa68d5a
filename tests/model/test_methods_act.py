"""With the shipped recipes' weights, each of the papers' methods changes training noticeably."""

import pytest
import torch

from irdc.model.checkpoint import load_detector
from irdc.model.data import training_sets
from irdc.model.recipe import load_recipe
from irdc.model.train.loader import Batches
from irdc.model.train.machine import Machine
from irdc.model.train.objective import Objective
from irdc.model.train.tasks.base import Truth

SMALL = ["image_size=48x64", "precision=float32"]
TRUTH = Truth(
    torch.arange(4),
    torch.tensor([[4.0, 6, 30, 28], [20, 10, 60, 44], [30, 20, 50, 40], [2, 2, 40, 46]]),
    torch.tensor([0, 1, 0, 1]),
    torch.zeros(4, dtype=torch.bool),
)


def pictures():
    torch.manual_seed(0)
    return torch.nn.functional.interpolate(255 * torch.rand(4, 3, 12, 16), (48, 64))


@pytest.fixture(scope="module")
def voc_batch(shared_data):
    training, *_ = training_sets([shared_data / "voc"])
    return Batches(training, load_recipe("irdc-voc", ["max_images=32"]), processes=1)[0]


@pytest.mark.parametrize(
    "method", ["ir", "bidet;loss.gamma=0", "bidet;loss.beta=0"], ids=["ir", "bottleneck", "prior"]
)
def test_a_term_has_a_real_share_of_a_trained_networks_gradient(voc_batch, method):
    part, *overrides = method.split(";")
    network = load_detector("irdc-voc").train()
    changes = {"loss": load_recipe(part, overrides).loss, "compile": False, "precision": "float32"}
    network.recipe = network.recipe.model_copy(update=changes)
    objective = Objective(network, None, Machine(network.recipe))
    terms = objective(*voc_batch, progress=0.9)

    def size(loss):
        # The bottleneck is about the features' scale, which the batch norms' gains decide.
        gains = [conv.norm.weight for conv in network.block_convs().values()]
        weights = gains if "bottleneck" in terms else objective.learner.latent
        each = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
        return torch.nn.utils.get_total_norm(each)

    def task(terms):
        return terms["class"] + network.recipe.loss.box * terms["box"]

    unsampled = objective(*voc_batch, progress=0) if "bottleneck" in terms else terms
    share = size(terms["loss"] - task(terms)) / size(task(unsampled))
    assert 0.02 < share < 1


def test_bidets_terms_wait_for_their_share_of_the_run(untrained):
    network = untrained("ssd-small+bidet", SMALL)
    objective = Objective(network, None, Machine(network.recipe))
    early, again, late = (objective(pictures(), TRUTH, p) for p in (0.4, 0.4, 0.6))
    assert (set(early), set(late) - set(early)) == (
        {"loss", "class", "box"},
        {"bottleneck", "prior"},
    )
    assert early["class"] == again["class"] != late["class"]  # The features are now sampled.


@torch.no_grad()
def test_a_gate_scales_the_convolutions_own_output_and_changes_the_next_signs(untrained):
    network = untrained("ssd-small+bnn+ir+dsf", SMALL)
    flipped = []
    for block, after in (
        ("stage3.0", "stage3.1"),
        ("stage3.1", "stage3.2"),
        ("stage4.0", "stage4.1"),
    ):
        names = f"{block}.activation", f"{block}.conv", f"{after}.activation"
        signs, scaled, gated = network.run({"image": pictures()}, names)
        conv = network.get_submodule(f"{block}.conv")
        sums = conv.inner_forward_impl(signs, conv.quant_weight(), None)
        assert (sums * scaled >= 0).all()
        (ungated,) = network.run({f"{block}.gate": scaled}, names[-1:])
        flipped.append((gated != ungated).float().mean())
    assert min(flipped) > 0.005
