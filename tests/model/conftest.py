import pytest
import torch

TINY = [
    "image_size=32",
    "scenes=16",
    "epochs=3",
    "batch_size=4",
    "validations=2",
    "precision=float32",
    "network.stem=8",
    "network.widths=[8, 16]",
    "network.depths=[1, 2]",
    "network.heads=[4, 8]",
]


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def tiny():
    """Overrides that shrink the `scenes` recipe to twelve steps of a very small network."""
    return TINY


@pytest.fixture(scope="session")
def lively(untrained):
    """Makes a tiny random network whose batch norms have seen random pictures."""
    return lambda *overrides, classes=("a", "b"): untrained("scenes", [*TINY, *overrides], classes)
