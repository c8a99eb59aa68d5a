import pytest
import torch

from irdc.model.recipe import schema
from irdc.model.train.optimiser import Optimiser


def test_muon_follows_torchs_on_the_flattened_filters():
    torch.manual_seed(0)
    conv = torch.nn.Conv2d(4, 8, 3)
    start = conv.weight.detach().flatten(1).clone()
    flat = start.clone().requires_grad_()
    ours = Optimiser(conv, [conv.weight], schema.Optimiser(rate=0.02, decay=0.5), torch.float32)
    theirs = torch.optim.Muon([flat], 0.01, 0.5, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        conv.weight.grad, conv.bias.grad = 0.1 * torch.randn_like(conv.weight), torch.ones(8)
        flat.grad = conv.weight.grad.flatten(1).clone()
        assert ours.step(progress=0.5)
        theirs.step()
    assert (conv.weight.flatten(1) - flat).norm() < 0.05 * (flat - start).norm()


def test_the_rate_rises_then_falls():
    settings = schema.Optimiser(rate=1, warmup=0.1)
    optimiser = Optimiser(torch.nn.Linear(1, 1), [], settings, torch.float32)
    assert [optimiser.rate(p) for p in (0, 0.05, 0.25, 1)] == pytest.approx([0, 0.5, 0.75, 0])


def test_the_papers_schedule_steps_down_and_clips():
    settings = schema.Optimiser(
        algorithm="sgd", rate=1, warmup=0, milestones=(0.5, 0.8), decay=0, muon=False, clip=True
    )
    conv = torch.nn.Conv2d(1, 2, 1, bias=False)
    torch.nn.init.zeros_(conv.weight)
    optimiser = Optimiser(conv, [conv.weight], settings, torch.float32)
    assert [optimiser.rate(p) for p in (0, 0.49, 0.5, 0.9)] == pytest.approx([1, 1, 0.1, 0.01])
    for _ in range(2):
        conv.weight.grad = torch.tensor([0.1, -3]).view(2, 1, 1, 1)
        optimiser.step(0)
    assert conv.weight.flatten().tolist() == pytest.approx([-0.1 - 0.19, 1])
