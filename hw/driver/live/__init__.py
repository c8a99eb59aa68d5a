"""Detection in pictures, videos and cameras: one command, on the desktop and on the board."""

import os

# OpenCV's and FFmpeg's own messages quote URLs, passwords and all. A source that fails gets one
# line of ours instead.
os.environ.update(OPENCV_LOG_LEVEL="SILENT", OPENCV_FFMPEG_LOGLEVEL="-8")
os.environ.pop("OPENCV_FFMPEG_DEBUG", None)
# Otherwise a camera that does not answer holds a lock that every other source needs to open.
os.environ.setdefault("OPENCV_FFMPEG_IS_THREAD_SAFE", "1")
