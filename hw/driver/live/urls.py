"""Names for cameras' URLs that hold none of their secrets."""

import re
from itertools import takewhile

_SCHEME = r"[a-z][a-z0-9+.-]*://"
_PARTS = re.compile(
    r"(?:[^/?#]*@)?(?P<host>(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d+)?)"
    r"(?P<path>/[^?#@]*)?(?:[?#][^@]*)?",
    re.IGNORECASE,
)
# Any other word in a path may be a key, so only these are shown.
_WORDS = (
    "api|avi|axis|bin|cam|camera|cgi|ch|channel|channels|clip|feed|h|hls|index|live|m3u8|main|"
    "media|mjpeg|mjpg|mkv|mp4|preview|profile|realmonitor|sdp|stream|streaming|sub|ts|video|webm"
)
_ORDINARY = re.compile(rf"(?:(?:{_WORDS})[._-]?){{0,3}}\d{{0,3}}(?:[._-](?:{_WORDS}))?", re.I)


def is_url(text: str) -> bool:
    return bool(re.match(_SCHEME, text, re.IGNORECASE))


def may_be_url(text: str) -> bool:
    """True also of a URL whose scheme is mistyped or missing."""
    return bool(re.search(r":/|:.*@|\?.*=|^[\d.]{7,}[:/]|^[\w.-]+:\d+/|pass.*=|pwd=", text))


def public_name(url: str) -> str:
    """The scheme, the host, and as much of the path as is made of cameras' usual words."""
    scheme, _, rest = url.partition("://")
    # An @ after the host may end a password that holds a slash, so then no part is safe.
    if not (parts := _PARTS.fullmatch(rest)):
        return f"{scheme}://..."
    segments = (parts["path"] or "").split("/")
    shown = list(takewhile(_ORDINARY.fullmatch, segments))
    return f"{scheme}://{parts['host']}" + "/".join(shown + ["..."] * (shown != segments))


def redact(message: str) -> str:
    """A message with each URL in it replaced by its public name."""
    return re.sub(rf"{_SCHEME}\S*", lambda url: public_name(url[0]), message, flags=re.IGNORECASE)
