"""Find damaged pictures without decoding the sound ones, which would take ten times as long."""

import io
import re
from pathlib import Path

from PIL import Image

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.letterbox import Header, read_header, read_image

_JPEG, _SCAN, _END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # Any that ends a JPEG scan's data


def _looks_whole(content: bytes) -> bool:
    if content.startswith(_JPEG):
        marker = _MARKER.search(content, content.rfind(_SCAN) + len(_SCAN))
        return marker is not None and marker[0] == _END
    try:
        Image.open(io.BytesIO(content), formats=["PNG"]).verify()  # Its chunks have checksums.
    except (OSError, SyntaxError, ValueError):
        return False
    return True


def read_checked(path: Path) -> tuple[Header, bytes]:
    """A picture's header and its file's bytes. It raises what `read_image` would."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise IrdcError(f"cannot read {path}: {error.strerror}") from None
    header = read_header(path, content)
    if not _looks_whole(content):
        read_image(path)
    return header, content
