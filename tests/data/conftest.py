import io
import zlib

import pytest
from PIL import Image


@pytest.fixture
def make(tmp_path):
    """Write {path: text, bytes or a picture's (width, height)} and return the folder.

    Pictures of different paths have different bytes, so that none is a copy of another.
    """

    def write(files, folder="set"):
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, tuple):
                buffer = io.BytesIO()
                Image.new("RGB", content).save(buffer, "PNG" if ".png" in name.lower() else "JPEG")
                content = buffer.getvalue() + str(zlib.crc32(name.encode())).encode()
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / folder

    return write


@pytest.fixture
def xml():
    """A VOC file of (name, xmin, ymin, xmax, ymax, further XML...) objects, one on each line."""

    def annotation(*objects, size=(100, 50), filename="wrong.jpg"):
        lines = [
            f"<object>{''.join(more)}<name>{name}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
            f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
            for name, x1, y1, x2, y2, *more in objects
        ]
        return (
            f"<annotation><filename>{filename}</filename>\n"
            f"<size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
            f"{''.join(lines)}</annotation>\n"
        )

    return annotation
