import hashlib
from pathlib import Path

import pytest
import torch

from irdc.hw.driver.errors import IrdcError
from irdc.model import atomic, checkpoint
from irdc.model.integer.freeze import freeze
from irdc.model.train.transfer import transfer


def test_a_saved_network_gives_the_same_outputs(lively, tmp_path):
    network = lively(classes=("naïve", 'a "b"'))
    checkpoint.save_detector(network, tmp_path / "best.safetensors")
    loaded = checkpoint.load_detector(tmp_path)
    pixels = torch.randint(256, (2, 3, 32, 32))
    assert (loaded.classes, loaded.recipe) == (network.classes, network.recipe)
    torch.testing.assert_close(loaded(pixels), network(pixels), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("name", "digest"), [("ssd", "2bbc8fd1e3ad9db2"), ("faster-rcnn", "3775bb96509aa02d")]
)
def test_format_1_gives_the_integers_that_it_gave(name, digest):
    """irdc 0.1.0 wrote these narrow, gated networks, and computed the digests."""
    path = Path(__file__).parent / "format-1" / f"{name}.safetensors"
    frozen = freeze(checkpoint.load_detector(path))
    outputs = list(frozen((torch.arange(2.0 * 3 * 40 * 40) * 37 % 251).view(2, 3, 40, 40)))
    if frozen.roi_head:
        outputs.append(frozen.roi_head(torch.nn.functional.interpolate(outputs[0], 7)))
    integers = torch.cat([x.flatten() for x in outputs]).short().numpy()
    assert hashlib.sha256(integers.tobytes()).hexdigest().startswith(digest)


def test_unreadable_checkpoints_are_refused(lively, tmp_path, monkeypatch):
    path = tmp_path / "best.safetensors"
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "FORMAT", 99)
        checkpoint.save_detector(lively(), path)
    with pytest.raises(IrdcError, match="has format 99"):
        checkpoint.load_detector(path)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(IrdcError, match="damaged"):
        checkpoint.load_detector(path)
    torch.save({"a": torch.ones(1)}, path)
    with pytest.raises(IrdcError, match="not an irdc checkpoint"):
        checkpoint.load_detector(path)
    with pytest.raises(IrdcError, match="neither a training run nor a shipped model"):
        checkpoint.load_detector(tmp_path / "nothing")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("no space left")

    atomic.write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr(atomic.os, "fsync", full)
    with pytest.raises(OSError, match="no space"):
        atomic.write_atomically(tmp_path / "file", b"new")
    assert (tmp_path / "file").read_bytes() == b"old"


def test_transfer_keeps_boxes_and_the_classes_that_both_know(lively, tiny):
    source = lively(classes=("cat", "dog", "car"))
    network = checkpoint.untrained_detector("scenes", ("Car", "cell"), tiny)
    transfer(source, network)
    pixels = torch.randint(256, (2, 3, 32, 32))
    for ours, theirs in zip(network(pixels), source(pixels), strict=True):
        torch.testing.assert_close(ours[:, :5], theirs[:, [0, 1, 2, 3, 6]])
        assert ours[:, 5].sigmoid().max() < 0.05
