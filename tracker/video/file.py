"""A video file as a source of frames."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise, tee
from pathlib import Path
from statistics import median

import av

from tracker.errors import InputError
from tracker.video.container import MAX_SIDE_PX, RATED_FORMATS, TIMED_FORMATS, StampedPacket, VideoFile, check_size
from tracker.video.decoding import MAX_REORDER_S, Decoder, Picture, safe_threads
from tracker.video.frame import Frame
from tracker.video.glimpses import Group, Schedule, chosen_pictures, timed_groups
from tracker.video.planes import Layout
from tracker.video.timeline import Timeline, longest_step_s

MAX_OWN_RATE = 500  # frames a second; a file that claims more is giving the tick of its clock
SAMPLED_PACKETS = 100
MAX_DURATION_DOUBT = 10  # a stated duration this many times what the file's size suggests comes from a clock jump


class FileSource:
    def __init__(self, path: Path, frame_rate: float | None) -> None:
        self._path = path
        self.missing_end_s: float | None = None  # known once pictures() has run to its end
        with VideoFile(path) as file:
            check_size(path, file.codec.width, file.codec.height)
            sample = [(packet.stamp_s, packet.data.size) for packet in islice(file.packets(), SAMPLED_PACKETS)]
            own_step_s = _own_step_s(file, [stamp_s for stamp_s, _ in sample])
            counted = frame_rate is not None or file.format not in TIMED_FORMATS
            step_s = 1 / frame_rate if frame_rate else own_step_s
            self._count_step_s = (step_s or 1.0) if counted else None
            self._look_at_first_pictures()
            if step_s is None:
                raise InputError(f"{path} has no usable timing. Give its frame rate with --fps.")
            self.step_s = step_s
            self.duration_s: float | None = step_s * _frame_count(file, [size for _, size in sample], own_step_s)

    def pictures(self, from_s: float = 0.0, skip_spare: bool = False) -> Generator[Picture[Frame], None, None]:
        """With `from_s`, they begin at a keyframe no later, and their stamps begin at its time in the recording."""
        with self._open() as file:
            packets = self._packets_from(file, from_s) if from_s > 0 else file.packets()
            yield from self.layout.frames(Decoder(file, safe_threads(file), skip_spare).decode(packets))
            self.missing_end_s = file.missing_end_s(self.step_s)

    def glimpses(self, schedule: Schedule, keyframes_only: bool) -> Generator[Picture[Frame], None, None]:
        with self._open() as file:
            if schedule.due_s > 0 and self._can_seek(file):
                file.container.seek(round((self._origin_s + schedule.due_s) * av.time_base))
            groups = timed_groups(file.packets(), -self._origin_s, self.step_s, self._closed_s)
            yield from self.layout.frames(chosen_pictures(file, groups, schedule, keyframes_only))

    def _packets_from(self, file: VideoFile, from_s: float) -> Iterator[StampedPacket]:
        if self._can_seek(file):
            # A second early, since a keyframe is found by when it is stored, and may be shown later.
            file.container.seek(round((self._origin_s + max(from_s - MAX_REORDER_S, 0.0)) * av.time_base))
        packets, scanned = tee(file.packets())
        first, offset_s = [], -self._origin_s
        for key, *_ in timed_groups(scanned, offset_s, self.step_s, self._closed_s):
            if key.stamp_s > from_s:
                break
            if key.data.is_keyframe and not key.unstamped_step_s:
                first = [next(packet for packet in packets if packet.data is key.data)]
                offset_s = key.stamp_s - first[0].stamp_s
        return (replace(packet, stamp_s=packet.stamp_s + offset_s) for packet in chain(first, packets))

    def _open(self) -> VideoFile:
        return VideoFile(self._path, self._count_step_s)

    def _look_at_first_pictures(self) -> None:
        with self._open() as file:
            pictures = Decoder(file, threads=1).decode(file.packets())
            for number, picture in enumerate(pictures):
                if number == 0:
                    self._origin_s = picture.stamp_s
                if picture.image is not None:
                    break
            else:
                raise InputError(
                    f"{self._path} is not a video that can be decoded: it may be damaged, cut off, encrypted, "
                    f"or over {MAX_SIDE_PX} pixels a side."
                )
            check_size(self._path, picture.image.width, picture.image.height)
            self.layout = Layout(picture.image, file.stream.sample_aspect_ratio)
            if self._count_step_s and picture.image.interlaced_frame:
                # Some cameras put each field in a packet of its own.
                stamps_s = [later.stamp_s for later in islice(pictures, 8)]
                if len(stamps_s) > 1 and _median_step_s(stamps_s) > 1.5 * self._count_step_s:
                    self._count_step_s /= 2

    def _can_seek(self, file: VideoFile) -> bool:
        """Seeking would pass over clock jumps unseen, and only an MP4 or MOV index shows that there are none."""
        if file.format != "mov" or file.stamps_in_stored_order or not file.stream.time_base:
            return False
        limit = longest_step_s(self.step_s) / float(file.stream.time_base)
        return all(0 < b - a <= limit for a, b in pairwise(entry.timestamp for entry in file.stream.index_entries))

    def _closed_s(self, packets: Group) -> float:
        """What a full pass adds to the stamps over these packets."""
        timeline = Timeline(self.step_s, [])
        with self._open() as file:
            frames = timeline.frames(self.layout.frames(Decoder(file, safe_threads(file)).decode(packets)))
            next(frames, None)
            first_offset_s = timeline.offset_s
            deque(frames, maxlen=0)
        return timeline.offset_s - first_offset_s


def _median_step_s(stamps_s: list[float]) -> float:
    return median(b - a for a, b in pairwise(sorted(stamps_s)))


def _own_step_s(file: VideoFile, stamps_s: list[float]) -> float | None:
    """The usual time between frames, as the file itself tells it."""
    step_s = 0.0
    if file.format in TIMED_FORMATS and len(stamps_s) > 1:
        step_s = _median_step_s(stamps_s)
    elif file.format in TIMED_FORMATS + RATED_FORMATS:
        # Only the codec's rate comes from the stream; FFmpeg makes up the others.
        rate = file.codec.framerate if file.format in RATED_FORMATS else file.stream.average_rate
        step_s = 1 / float(rate) if rate else 0.0
    return step_s if step_s >= 1 / MAX_OWN_RATE else None


def _frame_count(file: VideoFile, sample_bytes: list[int], own_step_s: float | None) -> float:
    """An estimate, in usual steps."""
    by_size = (file.container.size or 0) * len(sample_bytes) / sum(sample_bytes)
    if len(sample_bytes) < SAMPLED_PACKETS:
        by_size = len(sample_bytes)
    if not own_step_s or not file.container.duration or file.format not in TIMED_FORMATS:
        return by_size
    stated = file.container.duration / av.time_base / own_step_s
    return by_size if file.format in ("mpegts", "mpeg") and stated > MAX_DURATION_DOUBT * by_size else stated
