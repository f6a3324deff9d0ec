"""A folder of still pictures as a source of frames."""

import io
import re
from bisect import bisect_right
from collections.abc import Generator
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import median

import av

from tracker.errors import InputError
from tracker.video.container import MAX_SIDE_PX, check_size, decoder_options, open_input
from tracker.video.decoding import Picture
from tracker.video.frame import Frame
from tracker.video.glimpses import Schedule
from tracker.video.planes import Layout

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
FORMATS = tuple(f"{name}_pipe" for name in ("jpeg", "png", "bmp", "tiff", "webp", "pgm", "ppm"))
MAX_FILE_BYTES = 8 * MAX_SIDE_PX**2  # four uncompressed 16-bit channels
FIRST_FILES_TRIED = 10


def picture_files(folder: Path) -> list[Path]:
    """The pictures in a folder, in natural order: 9.jpg comes before 10.jpg."""
    try:
        files = [file for file in folder.iterdir() if file.suffix.lower() in SUFFIXES and file.is_file()]
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from error
    return sorted((file for file in files if not file.name.startswith(".")), key=natural_order)


def natural_order(file: Path) -> tuple[Path, list[str | int], Path]:
    return file.parent, _parts(file), file


class FolderSource:
    def __init__(self, path: Path, frame_rate: float | None) -> None:
        self._files = picture_files(path)
        if not self._files:
            raise InputError(f"{path} holds no frames ({', '.join(SUFFIXES)}).")
        if frame_rate is None:
            raise InputError(f"{path} is a folder of frames, which has no timing. Give its frame rate with --fps.")
        first = next(filter(None, map(_read, self._files[:FIRST_FILES_TRIED])), None)
        if first is None:
            raise InputError(f"{self._files[0]} is damaged, is no picture, or is over {MAX_SIDE_PX} pixels a side.")
        check_size(path, first.width, first.height)
        self.layout = Layout(first)
        self.step_s = 1 / frame_rate
        self._stamps_s = [number / frame_rate for number in _frame_numbers(self._files)]
        self.duration_s: float | None = self._stamps_s[-1] + self.step_s
        self.missing_end_s: float | None = None

    def pictures(self, from_s: float = 0.0, skip_spare: bool = False) -> Generator[Picture[Frame], None, None]:
        first = max(bisect_right(self._stamps_s, from_s) - 1, 0)
        yield from self.layout.frames(map(Picture, map(_read, self._files[first:]), self._stamps_s[first:]))

    def glimpses(self, schedule: Schedule, keyframes_only: bool) -> Generator[Picture[Frame], None, None]:
        stamped = zip(self._files, self._stamps_s, strict=True)
        yield from self.layout.frames(Picture(_read(file), at_s) for file, at_s in stamped if schedule.takes(at_s))


def _parts(file: Path) -> list[str | int]:
    """Text and numbers by turns."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", file.stem.casefold()))]


def _frame_numbers(files: list[Path]) -> list[int]:
    """From 0. Where the names count up in ones, a number that is left out is a frame that is missing."""
    names = [_parts(file) for file in files]
    if len(files) > 1 and all(len(name) > 1 and name[:-2] == names[0][:-2] for name in names):
        numbers = [int(name[-2]) for name in names]
        # From 115959 to 120000 is a clock's next second.
        steps = [1 if (a % 100, b % 100) == (59, 0) else b - a for a, b in pairwise(numbers)]
        if min(steps) == median(steps) == 1:
            return list(accumulate(steps, initial=0))
    return list(range(len(files)))


def _read(file: Path) -> av.VideoFrame | None:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            return None
        # As bytes, because FFmpeg takes a name like "a%d.jpg" for a pattern of other files.
        with open_input(io.BytesIO(file.read_bytes()), FORMATS) as container:
            codec = container.streams.video[0].codec_context
            codec.options = decoder_options(codec.name)
            return next(container.decode(video=0), None)
    except (OSError, av.FFmpegError):
        return None
