import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from irdc.model.recipe.schema import Augment
from irdc.model.train.augment import Picture, augment, random_tile

sides = st.integers(48, 160)


@given(st.integers(0, 9999), sides, sides, st.tuples(sides, sides), st.sampled_from([0, 1]))
def test_boxes_follow_the_pixels(seed, height, width, size, mosaic):
    pixels = np.zeros((height, width, 3), np.uint8)
    x1, y1, x2, y2 = box = [width // 8, height // 3, width // 2, height - 4]
    pixels[y1:y2, x1:x2, 0] = 255
    picture = Picture(pixels, np.array([box], float), np.array([3]), np.array([False]))
    settings = Augment(mosaic=mosaic, colour=0.1)
    result = augment(picture, lambda: picture, size, settings, np.random.default_rng(seed))

    assert result.pixels.shape == (*size, 3)
    assert set(result.labels) <= {3}
    red = result.pixels[..., 0] > result.pixels[..., 1].astype(int) + 100
    for x1, y1, x2, y2 in result.boxes.round().astype(int):
        assert red[y1 + 1 : y2 - 1, x1 + 1 : x2 - 1].all()
    for x1, y1, x2, y2 in result.boxes.round().astype(int):
        red[max(y1 - 1, 0) : y2 + 1, max(x1 - 1, 0) : x2 + 1] = False
    assert not (red[2:, 2:] & red[:-2, :-2]).any()  # Only slivers go without a box.


def test_an_object_that_is_mostly_cut_off_is_ignored():
    whole = np.array([[0.0, 0, 64, 64]])
    picture = Picture(np.zeros((64, 64, 3), np.uint8), whole, np.array([0]), np.array([False]))
    for zoom, ignored in ((1.2, False), (2.5, True)):
        settings = Augment(scale=(zoom, zoom), mosaic=0)
        result = augment(picture, None, (64, 64), settings, np.random.default_rng(0))
        assert result.ignore.tolist() == [ignored]


@given(st.integers(0, 9999))
def test_a_tile_is_unscaled_and_its_boxes_follow_the_pixels(seed):
    pixels = np.zeros((300, 400, 3), np.uint8)
    pixels[200:220, 100:130] = 255
    picture = Picture(pixels, np.array([[100.0, 200, 130, 220]]), np.array([0]), np.array([False]))
    tile = random_tile(picture, (48, 64), np.random.default_rng(seed))
    assert tile.pixels.shape == (48, 64, 3)
    for x1, y1, x2, y2 in tile.boxes.astype(int):
        assert tile.pixels[y1:y2, x1:x2].all()
        assert (x2 - x1) * (y2 - y1) == np.count_nonzero(tile.pixels[..., 0])
    assert len(tile.boxes) or np.count_nonzero(tile.pixels[..., 0]) <= 30
