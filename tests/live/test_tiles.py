from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.tiles import Tiled, Tiling, Window

TILES = Tiling(tile=True)
sides = st.integers(1, 500)


def draw(*boxes, size=(300, 500)):
    picture = np.full((*size, 3), 60, np.uint8)
    for x1, y1, x2, y2 in boxes:
        picture[y1:y2, x1:x2] = 240, 30, 20
    return picture


def boxes_of(detections):
    return np.array(sorted(np.round([found.box for found in detections]).tolist()))


@settings(deadline=None, derandomize=True)
@given(sides, sides, st.integers(32, 200), st.sampled_from([0, 0.2, 0.5]))
def test_whatever_is_as_small_as_the_overlap_is_whole_in_some_tile(rows, columns, size, overlap):
    whole, *tiles = Tiling(True, size, overlap).windows((rows, columns), 64, 64)
    assert whole == (0, 0, columns, rows)
    assert bool(tiles) == (max(rows, columns) > size)
    reach = max(1, int(size * overlap))
    for axis, length in enumerate((columns, rows) if tiles else ()):
        spans = {tile.corners[axis::2] for tile in tiles}
        assert all(0 <= low < high <= length and high - low <= size for low, high in spans)
        for start in range(length):
            assert any(low <= start and min(start + reach, length) <= high for low, high in spans)


def test_full_hd_is_45_tiles_and_the_whole_view():
    assert len(TILES.windows((1080, 1920), 256, 256)) == 46
    assert Tiling(True, 640).windows((1080, 1920), 192, 320)[1] == (0, 0, 640, 384)


def test_tiles_find_what_the_whole_view_misses_once_each(finder):
    small = [(x, y, x + 10, y + 8) for x in range(3, 490, 37) for y in range(5, 290, 41)]
    detector, picture = finder(), draw(*small)
    assert detector.detect(picture) == []
    np.testing.assert_array_equal(boxes_of(detector.detect(picture, tiling=TILES)), small)


@pytest.mark.parametrize("seed", range(12))
def test_an_object_across_tiles_gets_one_box(finder, seed):
    rng = np.random.default_rng(seed)
    x, y, wide, high = rng.integers([0, 0, 30, 30], [200, 100, 200, 150])
    large = x, y, x + wide, y + high
    thin = 420, 10 + seed, 428, 280  # The whole view misses it, and no tile holds it.
    found = boxes_of(finder().detect(draw(large, thin), tiling=TILES))
    assert found.shape == (2, 4)
    np.testing.assert_allclose(found[0], large, atol=5)  # a pixel of the whole view
    np.testing.assert_array_equal(found[1], thin)


def test_what_is_only_seen_in_pieces_has_half_the_score(finder):
    picture = draw((420, 10, 428, 280))
    (found,) = finder().detect(picture, tiling=TILES)
    assert found.score == pytest.approx(0.5 / (1 + np.exp(-2)))
    assert finder().detect(picture, 0.5, tiling=TILES) == []


def test_a_region_hides_the_rest_and_enlarges_what_it_holds(finder):
    inside, outside = (310, 210, 320, 220), (20, 20, 120, 120)
    for tiling in Tiling(), TILES:
        tiling = replace(tiling, region=(300, 108, 900, 300))
        found = finder().detect(draw(inside, outside)[..., ::-1], bgr=True, tiling=tiling)
        np.testing.assert_allclose(boxes_of(found), [inside], atol=1.5)


def test_the_command_takes_tiles_and_a_region_for_one_source(run, tmp_path):
    path, tiny = tmp_path / "a.png", tmp_path / "tiny.png"
    Image.fromarray(draw((20, 20, 30, 30), (400, 200, 410, 210))).save(path)
    Image.fromarray(draw(size=(9, 9))).save(tiny)
    done = run("--tile", path, path, "--region", "50%,0,100%,100%@2", "--json")
    assert [len(record["detections"]) for record in done.records] == [2, 1]
    assert done.records[1]["width"] == 500
    done = run(tiny, path, "--region", "350,150,446,246", "--json")
    assert done.status == 1 and f"{tiny}: the region 350,150,446,246 holds no pixel" in done.err
    assert done.records[0]["detections"][0]["box"] == pytest.approx([400, 200, 410, 210], abs=0.1)


def test_what_makes_no_sense_is_refused(finder):
    with pytest.raises(IrdcError, match="outside the picture of 500×300"):
        list(finder().stream([Tiled(draw(), [Window(450, 0, 96, 96)])]))
    with pytest.raises(IrdcError, match="the limit is 4,096"):
        Tiling(True, 16).windows((4000, 4000), 64, 64)
    with pytest.raises(IrdcError, match=r"from 0 to 0\.9, not 20"):
        Tiling(overlap=20)
