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
    from irdc.model.networks.untrained import random_model
    from irdc.model.recipe import load_recipe

    def make(recipe, overrides=(), classes=("a", "b")):
        return random_model(load_recipe(recipe, overrides), classes)

    return make
