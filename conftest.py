from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The real datasets beside the checkout. Tests that need them skip where they are absent."""
    folder = Path(__file__).resolve().parent.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture
def saved(tmp_path):
    """Export a frozen detector, or any Brevitas network of a given size, and return the file."""
    from irdc.flow.frontend.export import export, export_module

    def save(network, size=None, outputs=1, channels=3):
        model = export_module(network.eval(), *size, outputs, channels) if size else export(network)
        path = tmp_path / "network.onnx"
        path.write_bytes(model.SerializeToString())
        return path

    return save


@pytest.fixture(scope="session")
def untrained():
    """Makes a recipe's network, with random weights and batch norms that have seen pictures."""
    import torch

    from irdc.model.checkpoint import untrained_detector
    from irdc.model.networks.blocks import Head

    @torch.no_grad()
    def make(recipe, overrides=(), classes=("a", "b")):
        torch.manual_seed(0)
        network = untrained_detector(recipe, classes, overrides).train()
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
                module.bias += 0.3 * torch.randn_like(module.bias)
            elif isinstance(module, Head):
                module.weight *= 10
        features, *_ = network(torch.randint(256, (8, 3, *network.recipe.image_size)))
        if network.spec.proposals:
            network.regions(torch.nn.functional.adaptive_max_pool2d(features, 7))
        return network.eval().requires_grad_(False)

    return make
