"""The mark by which irdc knows its own files. It replaces no file that lacks the right one."""

import io

_REACH = 1 << 16  # A mark is within this many bytes of a file's start or end.


def mark(purpose: str) -> str:
    """The text to put in a file's comment or metadata."""
    return f"Written by irdc: {purpose}."


def is_marked(file: io.BufferedIOBase, purpose: str) -> bool:
    start = file.read(_REACH)
    file.seek(max(file.seek(0, io.SEEK_END) - _REACH, 0))
    return any(mark(purpose).encode() in end for end in (start, file.read()))
