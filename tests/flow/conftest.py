import pytest

from irdc.flow.frontend.export import export
from irdc.model.integer.random_network import random_detector


@pytest.fixture(scope="session")
def small_file(tmp_path_factory):
    network = random_detector((64, 48), 16, [(16, 1), (40, 2), (40, 1)], [2, 3], gated=[3])
    path = tmp_path_factory.mktemp("models") / "small net.onnx"
    path.write_bytes(export(network).SerializeToString())
    return path
