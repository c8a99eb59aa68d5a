"""Annotated pictures and videos, written to a folder without harm to what is in it."""

import io
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count
from pathlib import Path

import cv2
from PIL import Image

from ..errors import IrdcError
from ..letterbox import Picture
from ..marks import is_marked, mark
from .capture import for_ffmpeg
from .draw import render
from .pipeline import Seen
from .sources import Frame, Source

# What a file shows can be drawn again, so a later run may replace it. What a camera saw cannot.
DETECTIONS, RECORDING = "detections", "recording"
_SOFTWARE = 0x0131  # an EXIF tag


class _Video:
    """An MPEG-4 file. OpenCV's writer says nothing when it fails, so this looks for itself."""

    def __init__(self, draft: Path, first: Frame) -> None:
        self.draft, self._frames = draft, 0
        self._purpose = RECORDING if first.live else DETECTIONS
        self._size = first.pixels.shape[1], first.pixels.shape[0]
        codec = int.from_bytes(b"mp4v", "little")
        self._writer = cv2.VideoWriter(
            for_ffmpeg(draft), cv2.CAP_FFMPEG, codec, first.rate, self._size
        )
        if not self._writer.isOpened():
            raise OSError(0, "OpenCV cannot start an MPEG-4 file of {}×{}".format(*self._size))

    def write(self, picture: Picture) -> None:
        # Without the index at its end no frame plays, so stop while that and FFmpeg's buffer fit.
        disk = shutil.disk_usage(self.draft)
        if self._frames and disk.total and disk.free < (1 << 19) + picture.size + 32 * self._frames:
            raise OSError(0, f"the disk is full, after {self._frames:,} frames")
        if picture.shape[1::-1] != self._size:  # A camera can come back with another size.
            picture = cv2.resize(picture, self._size)  # type: ignore[assignment]
        self._writer.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
        self._frames += 1

    def finish(self) -> None:
        self._writer.release()
        text = mark(self._purpose).encode()
        with self.draft.open("ab") as file:  # Players skip a box of the type `free`.
            file.write((8 + len(text)).to_bytes(4, "big") + b"free" + text)
            file.flush()
            os.fsync(file.fileno())
        written = cv2.VideoCapture(for_ffmpeg(self.draft), cv2.CAP_FFMPEG)
        frames = written.get(cv2.CAP_PROP_FRAME_COUNT)
        written.release()
        if frames < max(1, self._frames):
            raise OSError(0, "its frames did not reach the disk, which may be full")


class Saver:
    """Names each output after its source, with a number if another file has that name.

    Only the annotated copy of a file from an earlier run is replaced. An output is written under
    a hidden name, and takes its own when it is whole.
    """

    def __init__(self, folder: Path, sources: Iterable[Source], classes: Sequence[str]) -> None:
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._classes = folder, classes
        self._spared = {_identity(Path(source.address)) for source in sources if source.is_file}
        self._videos: dict[Source, _Video] = {}
        self.written = 0
        self.renamed: list[Path] = []  # the outputs that took a number

    def add(self, seen: Seen) -> None:
        frame, picture = seen.frame, render(seen, self._classes)
        source = frame.source
        if frame.number is None:
            self._save_picture(picture, Path(source.name))
            return
        with _writing(self._video_name(source)):
            if source not in self._videos:
                self._videos[source] = _Video(self._draft(".mp4"), frame)
            self._videos[source].write(picture)

    def finish(self, source: Source) -> None:
        """Complete a source's video, which then plays up to its last frame."""
        if video := self._videos.pop(source, None):
            with self._publishing(video.draft, self._video_name(source)):
                video.finish()

    def close(self) -> None:
        with ExitStack() as each:  # One failure must not cost the other videos.
            for source in reversed(self._videos):
                each.callback(self.finish, source)

    def _save_picture(self, picture: Picture, source: Path) -> None:
        suffix = source.suffix if source.suffix.lower() in (".jpg", ".jpeg") else ".png"
        draft, exif = self._draft(suffix), Image.Exif()
        exif[_SOFTWARE] = mark(DETECTIONS)
        with self._publishing(draft, self._folder / f"{source.stem}{suffix}"):
            # Given a real file, Pillow can take a short write for a whole one.
            content = io.BytesIO()
            kind = "PNG" if suffix == ".png" else "JPEG"
            image = Image.fromarray(picture)
            image.save(content, kind, quality=92, compress_level=1, exif=exif.tobytes())
            draft.write_bytes(content.getvalue())

    def _video_name(self, source: Source) -> Path:
        if source.is_file:
            return self._folder / f"{Path(source.name).stem}.mp4"
        return self._folder / (re.sub(r"\W+", "-", source.name)[:80].strip("-") + ".mp4")

    def _draft(self, suffix: str) -> Path:
        return self._folder / f".irdc-{secrets.token_hex(8)}{suffix}"

    @contextmanager
    def _publishing(self, draft: Path, wanted: Path) -> Iterator[None]:
        with _writing(wanted):
            try:
                yield
                numbered = (wanted.with_stem(f"{wanted.stem}-{n}") for n in count(2))
                path = next(filter(self._claim, chain([wanted], numbered)))
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        self._spared.add(_identity(path))
        self.written += 1
        if path != wanted:
            self.renamed.append(path)

    def _claim(self, path: Path) -> bool:
        with suppress(FileExistsError):
            path.touch(exist_ok=False)  # in one step, as another run may share the folder
            return True
        if path.is_symlink() or not path.is_file() or _identity(path) in self._spared:
            return False
        with suppress(PermissionError), path.open("rb") as file:
            return is_marked(file, DETECTIONS)
        return False


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IrdcError(f"cannot write {path}: {error.strerror or error}") from None


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file, whatever its links and letter case."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
