"""Know a picture by its file's bytes, so that a copy is recognised under any name."""

import base64
import hashlib
from collections.abc import Iterable
from pathlib import Path

SIZE = 8  # bytes


def fingerprint(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:SIZE]


def fingerprint_of(path: Path) -> bytes:
    """A picture that cannot be read goes by its path."""
    try:
        return fingerprint(path.read_bytes())
    except OSError:
        return fingerprint(bytes(path))


def pack(fingerprints: Iterable[bytes]) -> str:
    """As a model stores those of the pictures that it was trained on."""
    return base64.b64encode(b"".join(sorted(set(fingerprints)))).decode()


def unpack(text: str | None) -> frozenset[bytes]:
    data = base64.b64decode(text or "")
    return frozenset(data[start : start + SIZE] for start in range(0, len(data), SIZE))
