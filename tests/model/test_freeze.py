import pytest
import torch

from irdc.model.integer.freeze import freeze
from irdc.model.quantisers import STEP


@pytest.mark.parametrize(
    "overrides",
    [
        ["network.gated=[]"],
        ["image_size=46x70", "network.widths=[12, 20]", "network.gated=[1, 2]"],
        ["network.stream_bits=5", "network.stem_bits=8", "network.head_bits=4"],
    ],
)
def test_each_frozen_layer_agrees_with_its_trained_one(lively, overrides):
    """Layer by layer, as one rounding that falls the other way flips signs further on."""
    trained = lively(*overrides)
    for layer in (trained.stem, *trained.blocks):
        layer.norm.weight[:3] = torch.tensor([-0.9, 0, 1e-6])
    for head in trained.heads:
        head.weight.mul_(2)[-1] = 0
    frozen = freeze(trained)

    def check(ours, theirs, steps=1):
        assert ours.std() > 1
        assert (ours - theirs / STEP).abs().max() <= steps
        assert (ours == theirs / STEP).float().mean() > 0.9

    pixels = torch.randint(256, (4, 3, *trained.recipe.image_size)).float()
    x = trained.stem(pixels)
    check(frozen.stem(pixels), x)
    for block, twin in zip(trained.blocks, frozen.blocks, strict=True):
        counts, x = twin(x / STEP), block(x)
        check(counts, x, steps=2 if block.gate else 1)
    features = trained.features(pixels)
    for twin, x, expected in zip(frozen.heads, features, trained.predict(features), strict=True):
        torch.testing.assert_close(twin(x / STEP) / 256, expected, atol=0.02, rtol=0)
    assert [head.stride for head in frozen.spec.heads] == [4, 8]
    assert [(h.rows, h.columns) for h in frozen.spec.heads] == [x.shape[2:] for x in features]
    assert frozen.taps == [1, 3]
