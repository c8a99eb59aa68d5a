"""A binarisation method in a user's own file."""

import pytest
import torch

from irdc.hw.driver.errors import IrdcError
from irdc.model import checkpoint

OWN = """
import pathlib, torch
from irdc.model.quantisers import WeightSign
pathlib.Path(__file__).with_name("ran").touch()

class Weights(WeightSign):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.level = torch.nn.Parameter(torch.tensor(0.02))

    def binarise(self, weight):
        return 0.3 * self.sign(weight - self.level)

def estimator(x, progress):
    return 5 + 0 * x
"""


def test_its_checkpoint_computes_the_same_and_never_runs_the_file(untrained, tiny, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    network = untrained(f"scenes+{tmp_path / 'own.py'}", tiny)
    block, x = network.get_submodule("stage1.0"), torch.zeros(3, requires_grad=True)
    assert torch.equal(block.conv.quant_weight() > 0, block.conv.weight >= 0.02)
    block.activation.quantiser(x).sum().backward()
    assert x.grad.tolist() == [5, 5, 5]

    checkpoint.save_detector(network, tmp_path / "best.safetensors")
    checkpoint.write(tmp_path / "last.safetensors", network, {"network": network.state_dict()})
    (tmp_path / "ran").unlink()
    pixels = torch.randint(256, (2, 3, 32, 32))
    for found, expected in zip(
        checkpoint.load_detector(tmp_path)(pixels), network(pixels), strict=True
    ):
        assert torch.isclose(found, expected, atol=1e-4).float().mean() > 0.98
    with pytest.raises(IrdcError, match="only --resume"):
        checkpoint.load_detector(tmp_path / "last.safetensors")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "defines neither"),
        ("\n\nimport nothing_of_the_kind", r"own\.py, line 3: No module"),
        ("def estimator(x:\n", r"own\.py.*line 1"),
        ("class Weights: pass", "subclass of"),
        (OWN.replace("0.3 * self.sign(weight - self.level)", "weight"), "must give ±α"),
    ],
)
def test_a_mistake_in_it_is_named(tmp_path, text, message):
    (tmp_path / "own.py").write_text(text)
    with pytest.raises(IrdcError, match=message):
        checkpoint.untrained_detector(tmp_path / "own.py", ["a"])
