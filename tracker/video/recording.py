"""A video file or a folder of frames, as timed frames."""

import math
from collections.abc import Generator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tracker.errors import InputError
from tracker.video.file import FileSource
from tracker.video.folder import FolderSource
from tracker.video.frame import Frame
from tracker.video.glimpses import Schedule
from tracker.video.prefetch import prefetched
from tracker.video.timeline import Gap, Timeline

__all__ = ["Gap", "Recording"]

MIN_RATE, MAX_RATE = 0.001, 10_000
# Enough to even out a keyframe, or a frame that is slow to track. Small ones are quick, so it takes more of them.
FEWEST_AHEAD, MOST_AHEAD, PIXELS_AHEAD = 12, 64, 36e6
GLIMPSES_AHEAD = 4


class Recording:
    """Raises InputError at once if `path` cannot be used. `frame_rate` replaces the file's own timing.

    Frames are upright and of `size`, with pixels as stored: `pixel_aspect` is the vertical focal length over the
    horizontal. Their planes may be the decoder's own memory, so they can be kept but must not be written to.
    """

    def __init__(self, path: Path, frame_rate: float | None = None) -> None:
        if frame_rate is not None and not MIN_RATE <= frame_rate <= MAX_RATE:
            raise InputError(f"The frame rate (--fps) must be from {MIN_RATE} to {MAX_RATE}, not {frame_rate:g}.")
        self.path = path
        self._source = _open_source(path, frame_rate)
        self.size = self._source.layout.size
        self.pixel_aspect = self._source.layout.pixel_aspect
        self.duration_s = self._source.duration_s  # an estimate
        self.step_s = self._source.step_s  # the usual time between frames
        self.gaps: list[Gap] = []

    def frames(
        self, from_s: float = 0.0, skip_spare: bool = False, helper: Executor | None = None
    ) -> Generator[Frame, None, None]:
        """Every sound frame. `gaps` is emptied, and gains each gap before the frame after it is yielded.

        With `from_s` they begin there or somewhat earlier, with the times of a full pass and an index from 0.
        With `skip_spare`, a spare frame is not decoded, and repeats the picture before it.
        `helper` is the one thread to decode on, if that is to be shared with other work.
        """
        self.gaps.clear()
        timeline = Timeline(self.step_s, self.gaps, from_zero=from_s <= 0)
        ahead = min(max(int(PIXELS_AHEAD / math.prod(self.size)), FEWEST_AHEAD), MOST_AHEAD)
        ahead = ahead if skip_spare else ahead // 2  # about half of those would be repeats, which take no memory
        with closing(prefetched(self._source.pictures(from_s, skip_spare), ahead, helper)) as pictures:
            yield from timeline.frames(pictures)
        timeline.finish(self._source.missing_end_s)

    def glimpses(
        self, start_s: float, end_s: float, every_s: float, keyframes_only: bool = False
    ) -> Generator[Frame, None, None]:
        """Frames about `every_s` apart, for a fraction of the cost of all. Their index is only approximate."""
        step_s = self._source.step_s
        schedule = Schedule(start_s, end_s, every_s, slack_s=step_s / 4)
        last_s = -1.0
        with closing(prefetched(self._source.glimpses(schedule, keyframes_only), GLIMPSES_AHEAD)) as pictures:
            for picture in pictures:
                if picture.image is not None and picture.stamp_s > last_s:
                    last_s = round(picture.stamp_s, 9)
                    yield replace(picture.image, index=round(last_s / step_s), time_s=last_s)


def _open_source(path: Path, frame_rate: float | None) -> FileSource | FolderSource:
    try:
        is_folder, is_file = path.is_dir(), path.is_file()
        if not (is_folder or is_file):
            raise InputError(f"{path} is neither a file nor a folder." if path.exists() else f"{path} does not exist.")
        if is_file and not path.stat().st_size:
            raise InputError(f"{path} is empty.")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    return FolderSource(path, frame_rate) if is_folder else FileSource(path, frame_rate)
