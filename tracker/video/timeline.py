"""Turns a file's timestamps into time that starts at 0 and only goes forward, and finds what was not observed."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median

from tracker.video.continuity import motion_continues
from tracker.video.decoding import Picture
from tracker.video.frame import Frame

MAX_UNEVEN_S = 0.5  # a step is a jump if it is longer than this,
MAX_UNEVEN_STEPS = 4  # and than this many usual steps
STEPS_REMEMBERED = 15

DAMAGED = "damaged video"
MISSING = "frames are missing"
RESTARTED = "the recording restarts"
CUT_OFF = "the file is cut off"


@dataclass(frozen=True)
class Gap:
    """Time that was not observed: from when the first lost frame was due, to the next frame."""

    start_s: float
    end_s: float
    reason: str


def longest_step_s(usual_step_s: float) -> float:
    """The longest wait for a frame that is still only an uneven rate."""
    return max(MAX_UNEVEN_S, MAX_UNEVEN_STEPS * usual_step_s)


class Timeline:
    """Numbers and times the frames of one pass over a recording, and appends to `gaps` as it goes."""

    def __init__(self, step_s: float, gaps: list[Gap], from_zero: bool = True) -> None:
        """Unless `from_zero`, time begins at the first picture's stamp."""
        self._from_zero, self._first_s = from_zero, 0.0
        self.offset_s = 0.0  # time less stamp, for the latest frame
        self._gaps = gaps
        self._steps_s = deque([step_s], STEPS_REMEMBERED)
        self._recent: deque[Frame] = deque(maxlen=2)
        self._lost_count = 0

    def frames(self, pictures: Iterable[Picture[Frame]]) -> Iterator[Frame]:
        index = 0
        for number, picture in enumerate(_without_stray_stamps(pictures)):
            if number == 0:
                self._first_s = 0.0 if self._from_zero else picture.stamp_s
                self.offset_s = self._first_s - picture.stamp_s
            if picture.image is None:
                self._lost_count += 1
                continue
            time_s = self._time_s(picture.image, picture.stamp_s)
            self._recent.append(picture.image.at(index, time_s, picture.is_spare))
            self._lost_count = 0
            index += 1
            yield self._recent[-1]

    def finish(self, missing_end_s: float | None) -> None:
        """Notes frames that were lost at the end, and the part that a cut-off file lacks."""
        if self._lost_count or missing_end_s:
            step_s = median(self._steps_s)
            start_s = self._recent[-1].time_s + step_s if self._recent else self._first_s
            end_s = start_s + self._lost_count * step_s + (missing_end_s or 0)
            self._gaps.append(Gap(start_s, end_s, CUT_OFF if missing_end_s else f"{DAMAGED}, or {CUT_OFF}"))

    def _time_s(self, frame: Frame, stamp_s: float) -> float:
        usual_s = median(self._steps_s)
        last_s = self._recent[-1].time_s if self._recent else self._first_s - usual_s
        due_s = last_s + usual_s
        time_s = round(stamp_s + self.offset_s, 9)
        step_s = time_s - last_s
        if self._lost_count:
            if step_s <= usual_s:
                time_s = due_s + self._lost_count * usual_s
            self._gaps.append(Gap(due_s, time_s, DAMAGED))
        elif step_s <= 0:
            time_s = due_s
            if -step_s > longest_step_s(usual_s) and self._continues(frame) is False:
                time_s += usual_s  # how long it was away is unknown, but no track may run across
                self._gaps.append(Gap(due_s, time_s, RESTARTED))
        elif self._is_jump(step_s, usual_s) and self._continues(frame):
            time_s = due_s
        else:
            if self._is_jump(step_s, usual_s):
                self._gaps.append(Gap(due_s, time_s, MISSING))
            self._steps_s.append(step_s)
        if abs(time_s - stamp_s - self.offset_s) > 1e-8:
            self.offset_s = time_s - stamp_s
        return time_s

    def _is_jump(self, step_s: float, usual_s: float) -> bool:
        # Two long steps running are a camera that has slowed down.
        return step_s > longest_step_s(max(usual_s, min(list(self._steps_s)[-2:])))

    def _continues(self, frame: Frame) -> bool | None:
        if len(self._recent) < 2:
            return None
        earlier, last = self._recent
        if last.time_s - earlier.time_s > longest_step_s(median(self._steps_s)):
            return None
        return motion_continues(earlier, last, frame)


def _without_stray_stamps(pictures: Iterable[Picture[Frame]]) -> Iterator[Picture[Frame]]:
    """A single stamp that is repeated, or out of order, goes midway between its neighbours."""
    before = held = None
    for after in pictures:
        if held is not None:
            if before is not None and before.image and held.image and after.image:
                in_order = before.stamp_s < held.stamp_s <= after.stamp_s
                if before.stamp_s < after.stamp_s and not in_order:
                    held = Picture(held.image, (before.stamp_s + after.stamp_s) / 2, held.is_spare)
            yield held
        before, held = held, after
    if held is not None:
        yield held
