"""Pictures to network inputs, in the integer arithmetic of the accelerator's shell."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps

from .errors import IrdcError

Picture = NDArray[np.uint8]

PAD = 114  # the border's grey
SUFFIXES = (  # of the pictures that a folder is searched for
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".avif"),
    *(".tif", ".tiff", ".ppm", ".pgm"),
)
MAX_PIXELS = 80_000_000  # the largest file that read_image decodes

# Tags of TIFF and EXIF
_WIDTH, _HEIGHT, _PHOTOMETRIC, _ORIENTATION, _SAMPLE_FORMAT = 256, 257, 262, 274, 339


class Axis(NamedTuple):
    """Along one axis, `source` pixels of the picture become `size` pixels, from `offset` on."""

    source: int
    size: int
    offset: int

    @property
    def step(self) -> int:
        """Source pixels per network pixel, with 16 fraction bits."""
        return (self.source << 16) // self.size

    @property
    def span(self) -> slice:
        return slice(self.offset, self.offset + self.size)

    def samples(self) -> NDArray[np.intp]:
        """Where each network pixel's centre falls in the source, with 8 fraction bits."""
        centres = (self.step >> 1) + self.step * np.arange(self.size, dtype=np.int64)
        # These become indices, which a 32-bit numpy does not take in 64 bits.
        return np.clip((centres >> 8) - 128, 0, (self.source - 1) << 8).astype(np.intp)


class Placement(NamedTuple):
    """Where a picture lands in the network's input: as large as fits, and centred."""

    y: Axis
    x: Axis

    @classmethod
    def of(cls, shape: tuple[int, ...], height: int, width: int) -> "Placement":
        """Place a picture of `shape`, (rows, columns, ...), in an input of height × width."""
        rows, columns = int(shape[0]), int(shape[1])
        high = min(height, max(1, (rows * width + columns // 2) // columns))
        wide = min(width, max(1, (columns * height + rows // 2) // rows))
        return cls(Axis(rows, high, (height - high) // 2), Axis(columns, wide, (width - wide) // 2))

    def to_picture(self, boxes: ArrayLike) -> NDArray[np.float64]:
        """Map [n, 4] corners from the network's pixels to the picture's, clipped to it."""
        offset, scale, limit = _to_picture(self)
        return np.minimum(np.maximum((np.reshape(boxes, (-1, 4)) - offset) * scale, 0), limit)


@lru_cache(maxsize=64)
def _to_picture(place: Placement) -> tuple[NDArray[np.float64], ...]:
    """Each corner's offset, scale and limit. Making them takes longer than using them."""
    axes = [(axis.offset, axis.source / axis.size, axis.source) for axis in (place.x, place.y) * 2]
    return tuple(np.array(axes).T.copy())


def check_picture(image: Picture) -> None:
    """Refuse anything but a non-empty uint8 array of [rows, columns, 3]."""
    if not isinstance(image, np.ndarray):
        raise IrdcError(f"a picture must be a numpy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise IrdcError(
            f"a picture must be uint8 [rows, columns, 3], not {image.dtype} {list(image.shape)}"
        )


def letterbox(image: Picture, height: int, width: int) -> Picture:
    """Scale a picture bilinearly, rows first, and centre it on grey."""
    check_picture(image)
    if image.strides[2] < 0:  # A BGR frame seen as RGB: numpy is slow across such a view.
        return np.ascontiguousarray(letterbox(image[..., ::-1], height, width)[..., ::-1])
    place = Placement.of(image.shape, height, width)

    ys = place.y.samples()
    rows = _lerp(image[ys >> 8], image[(ys + 255) >> 8], ys[:, None, None]).reshape(len(ys), -1)

    xs, colour = place.x.samples().repeat(3), np.tile(np.arange(3), place.x.size)
    left = rows.take(3 * (xs >> 8) + colour, axis=1)
    right = rows.take(3 * ((xs + 255) >> 8) + colour, axis=1)

    canvas = np.full((height, width, 3), PAD, np.uint8)
    canvas[place.y.span, place.x.span] = _lerp(left, right, xs).reshape(len(ys), -1, 3)
    return canvas


def _lerp(near: Picture, far: Picture, position: NDArray[np.intp]) -> Picture:
    """(near·(256 − f) + far·f + 128) >> 8, where f is the position's fraction."""
    fraction = (position & 255).astype(np.uint16)
    total = np.multiply(near, 256 - fraction, dtype=np.uint16)
    total += np.multiply(far, fraction, dtype=np.uint16)
    total += 128
    total >>= 8
    return total.astype(np.uint8)


class Header(NamedTuple):
    """The size that `read_image` gives, and the EXIF orientation (1 to 8) that it applies."""

    width: int
    height: int
    orientation: int


def read_header(path: str | Path, content: bytes | None = None) -> Header:
    """Describe a picture without decoding it. `content` is its file, if that has been read."""
    with _opened(path, content) as (file, stream):
        # PNG's own getexif decodes the pixels, in case the tags follow them, as ImageMagick's do.
        late = file.format == "PNG" and b"eXIf" in _tail(stream)
        tags = file.getexif() if late else Image.Image.getexif(file)
        # Pillow gives a TIFF's size as stored or as turned, depending on its version.
        width, height = (tags[_WIDTH], tags[_HEIGHT]) if file.format == "TIFF" else file.size
        orientation = tags.get(_ORIENTATION, 1)
    if orientation in (5, 6, 7, 8):
        width, height = height, width
    return Header(width, height, orientation)


def _tail(stream: BinaryIO) -> bytes:
    stream.seek(max(0, stream.seek(0, io.SEEK_END) - (1 << 17)))
    return stream.read()


def read_image(path: str | Path) -> Picture:
    """Read a picture as 8-bit RGB, turned as its EXIF tag says. Transparency is dropped."""
    with _opened(path) as (file, _):
        # Pillow turns a TIFF as it decodes it.
        image = file if file.format == "TIFF" else ImageOps.exif_transpose(file)
        if image.mode[0] not in "IF":
            return np.array(image.convert("RGB"))
        values, tags = np.asarray(image), getattr(file, "tag_v2", None)
        if tags and values.dtype == np.int32 and tags.get(_SAMPLE_FORMAT, (1,)) == (1,):
            values = values.view(np.uint32)  # Pillow has no unsigned 32-bit mode.
        grey = _to_8_bits(values)
        white_is_zero = tags and tags.get(_PHOTOMETRIC) == 0
        return np.dstack([255 - grey if white_is_zero else grey] * 3)


def _to_8_bits(values: np.ndarray) -> Picture:
    """Scale deep grey. Files seldom say how much of their range they use, so the values decide.

    White is the top of the smallest of 8, 10, 12, ... bits that holds the brightest pixel, or 1.0
    for floats below 2. With negative values, the darkest pixel is black and the brightest white.
    """
    grey = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    black, white = min(0.0, float(grey.min())), float(grey.max())
    if values.dtype.kind == "f" and not black and white < 2:
        white = 1
    elif not black:
        bits = max(8, int(white if values.dtype.kind == "f" else values.max()).bit_length())
        white = 2 ** min(bits + bits % 2, 8 * values.itemsize - (values.dtype.kind == "i")) - 1
    return np.rint((grey - black) * (255 / (white - black or 1))).clip(0, 255).astype(np.uint8)


@contextmanager
def _opened(
    path: str | Path, content: bytes | None = None
) -> Iterator[tuple[Image.Image, BinaryIO]]:
    try:
        # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles a turned one.
        stream = Path(path).open("rb") if content is None else io.BytesIO(content)  # noqa: SIM115
        with stream, Image.open(stream) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield file, stream
    except Image.DecompressionBombError:
        raise IrdcError(f"{path} has more than {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise IrdcError(f"{path} is not a picture in a known format") from None
    except (OSError, SyntaxError, ValueError) as error:  # Pillow's decoders raise all three.
        raise IrdcError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
