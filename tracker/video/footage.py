"""Several files on one time axis, read as one recording."""

import math
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from tracker.video.frame import Frame
from tracker.video.recording import Gap, Recording

# Two passes may round a frame's time differently, and must still put it on the same side of a cut.
CUT_SLACK_S = 1e-4


@dataclass(frozen=True)
class Clip:
    """A file, or a folder of frames, in its place on the axis."""

    path: Path
    digest: str  # tells it from other files, wherever it is moved
    claimed_s: float  # where its name or metadata puts its first frame
    zero_s: float  # where that frame lies, once the seam with the file before has been looked at
    start_s: float  # later than `zero_s` by the footage that an earlier file has too
    end_s: float  # an estimate, until another file follows
    step_s: float


@dataclass(frozen=True)
class Part:
    """Some or all of a clip."""

    number: int  # from 1, in order of time
    clip: Clip
    start_s: float
    end_s: float
    chosen: bool = True  # whether it is in the dates and hours that were asked for
    is_last: bool = False  # of all the footage, so that its end is only an estimate

    @property
    def limit_s(self) -> float:
        return math.inf if self.is_last else self.end_s


class Excerpt(Recording):
    """Parts that follow each other, as a recording that begins at `from_s` on their axis."""

    def __init__(
        self, parts: Sequence[Part], from_s: float, size: tuple[int, int], pixel_aspect: float, frame_rate: float | None
    ) -> None:
        self._parts, self._from_s = [part for part in parts if part.limit_s > from_s], from_s
        self._open = cache(lambda path: Recording(path, frame_rate))
        self.part = self._parts[0]  # that of the latest frame
        self.path, self.step_s = self.part.clip.path, self.part.clip.step_s
        self.size, self.pixel_aspect = size, pixel_aspect
        self.duration_s = max(parts[-1].end_s - from_s, self.step_s)
        self.gaps = []

    def frames(
        self, from_s: float = 0.0, skip_spare: bool = False, helper: Executor | None = None
    ) -> Generator[Frame, None, None]:
        self.gaps.clear()
        index = 0
        for part, start_s in self._from(from_s):
            recording, zero_s = self._open(part.clip.path), part.clip.zero_s
            with closing(recording.frames(start_s - zero_s, skip_spare, helper)) as frames:
                for frame in frames:
                    self._take_gaps(recording, part, start_s)
                    time_s = zero_s + frame.time_s
                    if time_s >= part.limit_s - CUT_SLACK_S:
                        break
                    if time_s >= start_s - CUT_SLACK_S:
                        self.part = part
                        yield frame.at(index, round(time_s - self._from_s, 9))
                        index += 1
            self._take_gaps(recording, part, start_s)

    def glimpses(
        self, start_s: float, end_s: float, every_s: float, keyframes_only: bool = False
    ) -> Generator[Frame, None, None]:
        due_s, until_s = self._from_s + start_s, self._from_s + end_s
        for part, first_s in self._from(start_s):
            due_s, zero_s = max(due_s, first_s), part.clip.zero_s
            if due_s > until_s:
                return
            if due_s >= part.limit_s:
                continue
            window_s = due_s - zero_s, min(until_s, part.limit_s) - zero_s
            # The first glimpse stands for the excerpt's first frame, which need not be a keyframe.
            if keyframes_only and due_s == self._from_s and window_s[0] > 0:
                with closing(self.frames()) as frames:
                    first = next(frames, None)
                if first is not None:
                    yield first
                    window_s = window_s[0] + first.time_s + every_s, window_s[1]
            for frame in self._open(part.clip.path).glimpses(*window_s, every_s, keyframes_only):
                time_s, due_s = zero_s + frame.time_s - self._from_s, zero_s + frame.time_s + every_s
                yield replace(frame, index=round(time_s / self.step_s), time_s=time_s)

    def _from(self, time_s: float) -> Iterator[tuple[Part, float]]:
        """The parts from then on, each with where to begin it on the axis."""
        from_s = self._from_s + time_s
        return ((part, max(part.start_s, from_s)) for part in self._parts if part.limit_s > from_s)

    def _take_gaps(self, recording: Recording, part: Part, start_s: float) -> None:
        zero_s = part.clip.zero_s
        for gap in recording.gaps:
            first_s, last_s = max(zero_s + gap.start_s, start_s), min(zero_s + gap.end_s, part.limit_s)
            if last_s > first_s:
                self.gaps.append(Gap(first_s - self._from_s, last_s - self._from_s, gap.reason))
        recording.gaps.clear()
