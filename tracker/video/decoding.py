"""Packets in, pictures out, with those that damage has touched marked as lost."""

import math
import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import av
from av.codec import Capabilities

from tracker.video.container import StampedPacket, VideoFile, decoder_options
from tracker.video.frame import SPARE_SPAN_S

MAX_THREADS = 4  # each holds pictures of its own, and more would outrun the tracker
MAX_REORDER = 16  # pictures that may be shown before one stored ahead of them
MAX_PENDING = 8 * MAX_REORDER
MAX_REORDER_S = 1.0

Image = TypeVar("Image")


@dataclass(frozen=True)
class Picture(Generic[Image]):
    image: Image | None  # None where damage lost or smeared it
    stamp_s: float
    is_spare: bool = False  # see Frame


@dataclass(frozen=True)
class _Sent:
    number: int
    key_number: int  # of the keyframe that it builds on; -1 before the first
    stamp_s: float
    unstamped_step_s: float
    skippable: bool
    is_spare: bool


def fastest_threads() -> int:
    return min(os.cpu_count() or 1, MAX_THREADS)


def safe_threads(file: VideoFile) -> int:
    """Where pictures are reordered, one thread can hand a picture over before another has flagged it as damaged.

    The H.265 decoder sets its flag before it starts on a picture.
    """
    return 1 if file.codec.has_b_frames and file.codec.name != "hevc" else fastest_threads()


class Packets(Protocol):
    """Where packets come from: a file, or a live camera."""

    @property
    def codec(self) -> av.VideoCodecContext: ...
    @property
    def format(self) -> str: ...
    @property
    def stamps_in_stored_order(self) -> bool: ...


class Decoder:
    """Damage smears every picture stored after it, up to the next keyframe, and some of those are shown before it.

    So each picture is held until all that were stored before it have come out, and is judged then.
    """

    def __init__(self, file: Packets, threads: int, skip_spare: bool = False) -> None:
        """With `skip_spare`, a spare picture is not decoded, and repeats the one before it."""
        self._codec, self._skip_spare = file.codec, skip_spare
        self._anchors_s: deque[float] = deque(maxlen=MAX_REORDER)  # of the latest pictures that are not spare
        self._skipped: dict[int, _Sent] = {}
        self._always_sort = file.stamps_in_stored_order
        # Never slice threads: they switch off the H.264 decoder's search for damage.
        self._codec.thread_type, self._codec.thread_count = "FRAME", threads
        self._codec.options = decoder_options(self._codec.name)
        # With a thread for each frame, a packet's error is raised this many packets later.
        self._error_delay = threads - 1 if self._codec.codec.capabilities & Capabilities.frame_threads else 0
        self._number = -1
        # A stream may be joined anywhere, but an MP4 file that starts with no keyframe has lost it.
        self._key_number = 0 if file.format == "mov" else -1
        self._pending: dict[int, _Sent] = {}
        self._held: list[tuple[_Sent, av.VideoFrame]] = []
        self._first_damaged: dict[int, int] = {}  # by keyframe
        self._smeared = self._interlaced = False
        self._stamp_s = 0.0  # of the latest picture

    def decode(self, packets: Iterable[StampedPacket]) -> Iterator[Picture[av.VideoFrame]]:
        """Pictures in the order shown. Afterwards the decoder can start again from any keyframe."""
        last = None
        for picture in self._decoded(packets):
            due = sorted(
                (sent.stamp_s, sent.number) for sent in self._skipped.values() if sent.stamp_s < picture.stamp_s
            )
            for stamp_s, number in due:
                del self._skipped[number]
                yield Picture(last if picture.image else None, stamp_s, True)
            last = picture.image
            yield picture

    def _decoded(self, packets: Iterable[StampedPacket]) -> Iterator[Picture[av.VideoFrame]]:
        for packet in packets:
            self._register(packet)
            self._codec.skip_frame = "NONREF" if packet.skippable or self._number in self._skipped else "DEFAULT"
            try:
                images = self._codec.decode(packet.data)
            except av.FFmpegError:
                images = []
                self._mark_damaged(self._pending.get(self._number - self._error_delay))
            yield from self._receive(images)
            if len(self._pending) > MAX_PENDING:
                yield from self._release(lost_before=self._number - MAX_PENDING // 2)
        yield from self._drain()

    def _register(self, packet: StampedPacket) -> None:
        self._number += 1
        if packet.data.is_keyframe:
            self._key_number = self._number
        packet.data.pts = self._number  # comes back on the picture, and tells which packet that came from
        sent = _Sent(
            self._number,
            self._key_number,
            packet.stamp_s,
            packet.unstamped_step_s,
            packet.skippable,
            self._is_spare(packet),
        )
        if not sent.is_spare:
            self._anchors_s.append(sent.stamp_s)
        if not packet.data.is_discard:
            (self._skipped if sent.is_spare and self._skip_spare else self._pending)[sent.number] = sent
        if packet.damaged:
            self._mark_damaged(sent)

    def _is_spare(self, packet: StampedPacket) -> bool:
        if self._interlaced or self._always_sort or packet.unstamped_step_s or packet.data.is_keyframe:
            return False
        before_s = max((at_s for at_s in self._anchors_s if at_s <= packet.stamp_s), default=-math.inf)
        after_s = min((at_s for at_s in self._anchors_s if at_s >= packet.stamp_s), default=math.inf)
        return 0 < after_s - before_s < SPARE_SPAN_S

    def _drain(self) -> Iterator[Picture[av.VideoFrame]]:
        try:
            images = self._codec.decode(None)
        except av.FFmpegError:
            images = []
        yield from self._receive(images)
        # PyAV hides errors in the last packets, so go by what never came out. A second field never does.
        for sent in self._pending.values():
            if sent.number >= self._number - self._error_delay and not sent.skippable and not self._interlaced:
                self._mark_damaged(sent)
        yield from self._release(lost_before=self._number + 1)
        if self._codec.is_open:
            self._codec.flush_buffers()

    def _receive(self, images: list[av.VideoFrame]) -> Iterator[Picture[av.VideoFrame]]:
        for image in images:
            if image.pts in self._skipped and image.is_corrupt:  # others build on it after all
                self._mark_damaged(self._skipped[image.pts])
            if image.pts not in self._pending:
                continue
            oldest = next(iter(self._pending))
            sent = self._pending.pop(image.pts)
            self._interlaced = image.interlaced_frame
            if image.is_corrupt:
                self._mark_damaged(sent)
            self._held.append((sent, image))
            if sent.number in (oldest, sent.key_number):
                yield from self._release(lost_before=sent.number)
            elif len(self._held) > MAX_REORDER:
                yield from self._release(lost_before=self._held[0][0].number)

    def _release(self, lost_before: int) -> Iterator[Picture[av.VideoFrame]]:
        held, self._held = self._held, []
        silent = [self._pending.pop(number) for number in list(self._pending) if number < lost_before]
        lost = [sent for sent in silent if self._is_spoiled(sent) and sent.key_number >= 0]
        for (sent, image), stamp_s in zip(held, self._stamps_s([sent for sent, _ in held]), strict=True):
            while lost and lost[0].number < sent.number:
                self._smeared = True
                yield Picture(None, lost.pop(0).stamp_s)
            # Pictures that are stored after a keyframe but shown before it still build on the old ones.
            self._smeared = self._is_spoiled(sent) or (self._smeared and sent.number != sent.key_number)
            if sent.key_number >= 0 or not self._smeared:
                yield Picture(None if self._smeared else image, stamp_s, sent.is_spare)
        yield from (Picture(None, sent.stamp_s) for sent in lost)

    def _stamps_s(self, shown: list[_Sent]) -> list[float]:
        stamps_s = []
        for sent in shown:
            self._stamp_s = self._stamp_s + sent.unstamped_step_s if sent.unstamped_step_s else sent.stamp_s
            stamps_s.append(self._stamp_s)
        # AVI files, and MP4 files wrapped round a raw stream, stamp pictures in the order stored.
        if shown and (self._always_sort or max(stamps_s) - min(stamps_s) < MAX_REORDER_S):
            stamps_s.sort()
        return stamps_s

    def _mark_damaged(self, sent: _Sent | None) -> None:
        if sent is not None and not self._is_spoiled(sent):
            self._first_damaged[sent.key_number] = sent.number

    def _is_spoiled(self, sent: _Sent) -> bool:
        return self._first_damaged.get(sent.key_number, sent.number + 1) <= sent.number
