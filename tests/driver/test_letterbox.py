import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from irdc.hw.driver import letterbox as module
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.letterbox import PAD, Placement, letterbox, read_header, read_image

sides = st.integers(1, 300)


def noise(rows, columns):
    return np.random.default_rng(rows).integers(0, 256, (rows, columns, 3), np.uint8)


@given(sides, sides, sides, sides)
def test_it_is_opencvs_bilinear_on_grey(rows, columns, height, width):
    image, place = noise(rows, columns), Placement.of((rows, columns), height, width)
    expected = np.full((height, width, 3), PAD, int)
    expected[place.y.span, place.x.span] = cv2.resize(image, (place.x.size, place.y.size))
    # On noise, each 1/256 of a pixel in position is worth up to a level.
    assert np.abs(letterbox(image, height, width) - expected).max() <= 3


@given(sides, sides, sides, sides)
def test_the_picture_fills_one_axis_keeps_its_shape_and_is_centred(rows, columns, height, width):
    place = Placement.of((rows, columns), height, width)
    scale = min(height / rows, width / columns)
    for axis, size in ((place.y, height), (place.x, width)):
        assert abs(axis.size - max(1, axis.source * scale)) <= 0.5 + 1e-9
        assert size - axis.size - 2 * axis.offset in (0, 1)


@given(sides, sides, sides, sides)
def test_a_letterboxed_picture_is_left_alone(rows, columns, height, width):
    once = letterbox(noise(rows, columns), height, width)
    np.testing.assert_array_equal(letterbox(once, height, width), once)


def test_boxes_follow_the_pixels():
    image = np.zeros((480, 640, 3), np.uint8)
    image[100:300, 50:450] = 255
    ys, xs = np.nonzero(letterbox(image, 256, 256)[..., 0] == 255)
    box = [[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]]
    place = Placement.of(image.shape, 256, 256)
    np.testing.assert_allclose(place.to_picture(box), [[50, 100, 450, 300]])
    np.testing.assert_allclose(place.to_picture([-9, 0, 300, 256]), [[0, 0, 640, 480]])


@pytest.mark.parametrize(
    "image",
    [None, "a.jpg", np.zeros((4, 4, 3)), *(np.zeros(s, np.uint8) for s in [(4, 4), (0, 4, 3)])],
)
def test_what_is_no_picture_is_refused(image):
    with pytest.raises(IrdcError, match="a picture must be"):
        letterbox(image, 8, 8)


@pytest.mark.parametrize(
    ("name", "mode", "colour", "rgb"),
    [
        ("a.png", "RGB", (200, 100, 50), (200, 100, 50)),
        ("a.png", "RGBA", (200, 100, 50, 255), (200, 100, 50)),
        ("a.png", "L", 77, (77, 77, 77)),
        ("a.png", "I;16", 77 * 257, (77, 77, 77)),
        ("a.png", "1", 1, (255, 255, 255)),
        ("a.gif", "P", (200, 100, 50), (200, 100, 50)),
        ("a.JPG", "CMYK", (0, 255, 255, 0), (255, 0, 0)),
    ],
)
def test_every_mode_is_read_as_rgb(tmp_path, name, mode, colour, rgb):
    Image.new(mode, (5, 3), colour).save(tmp_path / name)
    image = read_image(tmp_path / name)
    assert image.dtype == np.uint8
    np.testing.assert_array_equal(image, np.broadcast_to(rgb, (3, 5, 3)))


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
@pytest.mark.parametrize("kind", ["png", "tif", "lzw.tif"])
def test_a_picture_is_turned_once_as_its_tag_says(tmp_path, mode, kind):
    stored, path, exif = noise(4, 6)[..., 0], tmp_path / f"a.{kind}", Image.Exif()
    views = [stored, stored[:, ::-1], stored[::-1, ::-1], stored[::-1]]
    views += [stored.T, np.rot90(stored, -1), stored[::-1, ::-1].T, np.rot90(stored)]
    for orientation, upright in enumerate(views, 1):
        exif[0x0112] = orientation
        tags = {"exif": exif} if kind == "png" else {"tiffinfo": dict(exif)}
        compression = "tiff_lzw" if "lzw" in kind else None
        Image.fromarray(stored).convert(mode).save(path, compression=compression, **tags)
        np.testing.assert_array_equal(read_image(path)[..., 1], upright)
        assert read_header(path) == (*upright.shape[::-1], orientation)


def test_a_pngs_tags_may_follow_its_pixels(tmp_path):
    path, exif = tmp_path / "a.png", Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(noise(4, 6)).save(path, exif=exif)
    data = path.read_bytes()
    tags, pixels, end = (data.index(chunk) - 4 for chunk in (b"eXIf", b"IDAT", b"IEND"))
    path.write_bytes(data[:tags] + data[pixels:end] + data[tags:pixels] + data[end:])
    assert read_header(path) == (4, 6, 6) and read_image(path).shape == (6, 4, 3)


@pytest.mark.parametrize(
    ("name", "dtype", "black", "white"),
    [
        *(("a.png", "uint16", 0, 2**bits - 1) for bits in (8, 10, 12, 14, 16)),
        *(("a.tif", "uint16", 0, 2**bits - 1) for bits in (12, 16)),
        *(("a.tif", "int32", 0, 2**bits - 1) for bits in (8, 12, 16, 24, 31)),
        *(("a.tif", "float32", 0, white) for white in (1, 255, 4095, 65535)),
        ("a.tif", "int32", -1024, 3071),
        ("a.tif", "float32", -1, 1),
    ],
)
def test_deep_grey_keeps_its_levels(tmp_path, name, dtype, black, white):
    levels = np.arange(200 if black == 0 else 256).reshape(8, -1)  # Few pictures reach white.
    stored = black + levels / 255 * (white - black)
    stored = stored if dtype == "float32" else stored.round()
    Image.fromarray(stored.astype(dtype)).save(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name), np.dstack([levels] * 3))


def test_unsigned_32_bits_and_missing_floats(tmp_path):
    path = tmp_path / "a.tif"
    Image.fromarray(np.array([[0, 1 << 31, 2**32 - 1]], np.uint32).view(np.int32)).save(path)
    sample_format = b"\x53\x01\x03\x00\x01\x00\x00\x00"  # Pillow writes only signed ones.
    path.write_bytes(path.read_bytes().replace(sample_format + b"\x02", sample_format + b"\x01"))
    assert read_image(path)[0, :, 0].tolist() == [0, 128, 255]
    Image.fromarray(np.array([[np.nan, 0.2, 1, np.inf]], np.float32)).save(path)
    assert read_image(path)[0, :, 0].tolist() == [0, 51, 255, 0]


def test_bad_files_are_named(tmp_path, monkeypatch):
    whole, cut, text = (tmp_path / f"{name}.jpg" for name in ("whole", "cut", "text"))
    Image.fromarray(noise(64, 64)).save(whole)
    cut.write_bytes(whole.read_bytes()[:1500])
    text.write_text("<html>")
    monkeypatch.setattr(module, "MAX_PIXELS", 64 * 64)
    causes = {cut: "truncated", text: "not a picture", tmp_path / "no.jpg": "No such file"}
    for path, cause in causes.items():
        with pytest.raises(IrdcError, match=f"{path.name}.*{cause}"):
            read_image(path)
    monkeypatch.setattr(module, "MAX_PIXELS", 4095)
    with pytest.raises(IrdcError, match="more than 4,095 pixels"):
        read_image(whole)
