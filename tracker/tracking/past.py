"""The last few seconds: trace a vehicle back to before it was told apart, and join it to a track that was lost."""

from collections import deque
from collections.abc import Iterator
from copy import copy

import cv2
import numpy as np

from tracker.fitting.outline import outline_of
from tracker.tracking.cover import COVER_RAYS
from tracker.tracking.following import follow
from tracker.tracking.method import Method
from tracker.tracking.stage import Stage
from tracker.tracking.track import Moment, Track

MEMORY_S = 3.0
LOST_S = 2.5  # a track that ended in mid-picture waits this long for its vehicle to be found again
LOST_STANDING_S = 60.0
SNAPSHOT_S, SNAPSHOTS, SAME_LEVELS = 1.0, 120, 14.0
SIDEWAYS_M = 1.6
LONGEST_STRIDE_S, STRIDE_SIZES = 0.3, 0.4  # going back, a frame is passed over if less than both have gone by


class Past:
    def __init__(self, method: Method, smallest_px: float) -> None:
        self._method, self._smallest_px = method, smallest_px
        self._stages: deque[Stage] = deque()
        self._snapshots: deque[tuple[float, np.ndarray]] = deque(maxlen=SNAPSHOTS)
        self.lost: list[Track] = []

    @property
    def oldest_s(self) -> float:
        return self._snapshots[0][0] if self._snapshots else np.inf

    def remember(self, stage: Stage) -> None:
        self._stages.append(stage.remembered())
        if not self._snapshots or stage.time_s - self._snapshots[-1][0] >= SNAPSHOT_S:
            self._snapshots.append((stage.time_s, stage.evidence.luma[::2, ::2].copy()))
        while stage.time_s - self._stages[0].time_s > MEMORY_S:
            self._stages.popleft()

    def given_up(self, time_s: float) -> list[Track]:
        """Take out the lost tracks that have waited long enough."""
        over = [
            track
            for track in self.lost
            if time_s - track.moments[-1].time_s > (LOST_S if _is_moving(track.moments[-1]) else LOST_STANDING_S)
        ]
        self.lost = [track for track in self.lost if track not in over]
        return over

    def extend(self, track: Track) -> None:
        """Give a newly confirmed track its earlier path."""
        track.is_traced = True
        before = min(self.lost, key=lambda lost: _mismatch(lost, track), default=None)
        if before and _mismatch(before, track) < 1:
            self.lost.remove(before)
            track.continue_from(before)
        else:
            self._trace_back(track)

    def _trace_back(self, track: Track) -> None:
        earlier = [stage for stage in self._stages if stage.time_s <= track.born_s]
        if not earlier:
            return
        twin, later = copy(track), earlier.pop()
        twin.moments, twin.doubt_s, twin.unseen_s, twin.rests = [], 0.0, 0.0, 1
        twin.predict(later.time_s - track.moments[-1].time_s)
        twin.looked_s, twin.last_luma = later.time_s, later.evidence.luma
        twin.position_m[:] = track.moments[0][1:3]
        for stage in reversed(earlier):
            span_s = later.time_s - stage.time_s
            if span_s < LONGEST_STRIDE_S and span_s * twin.sizes_per_s < STRIDE_SIZES and stage is not earlier[0]:
                continue
            twin.predict(-span_s)
            twin.outline = outline_of(twin.body.mesh, twin.parameters, stage.setting.lens, COVER_RAYS)
            view, gaps_m = stage.view_for(twin.parameters)
            twin.slot, twin.nearer = view.slot, view.nearer
            for k, other in enumerate(stage.tracks):
                if other is track:  # where it was then thought to be
                    twin.slot = k + 1
                if other is track or not stage.trusted[k]:
                    gaps_m[k], twin.nearer[k + 1] = np.inf, False  # it may have been a piece of this one
            follow([twin], stage, self._method)
            if twin.doubt_s > 0.2 or twin.unseen_s > 1.0 or twin.area_px < 0.4 * self._smallest_px:
                break
            if gaps_m.min(initial=0) < -1:
                twin.moments.pop()
                break
            later = stage
        twin.trim()
        if not _is_moving(first := (twin.moments or track.moments[:1])[-1]):
            twin.moments += self._standing_since(first, twin.outline, later.evidence.luma)
        track.moments[:0] = reversed(twin.moments)

    def _standing_since(self, moment: Moment, outline: np.ndarray, luma: np.ndarray) -> Iterator[Moment]:
        """Going back, the moments at which the picture of a standing vehicle was already the same."""
        luma = luma[::2, ::2].copy()
        inside = cv2.fillPoly(np.zeros_like(luma), [(outline[:, :2] / 2).clip(-1e4, 1e4).astype(np.int32)], 1)
        for time_s, snapshot in reversed(self._snapshots):
            if time_s < moment.time_s:
                if cv2.mean(cv2.absdiff(luma, snapshot), inside)[0] > SAME_LEVELS:
                    return
                yield moment._replace(time_s=time_s, speed_ms=0.0)


def _is_moving(moment: Moment) -> bool:
    return abs(moment.speed_ms) > 1.0


def _mismatch(lost: Track, track: Track) -> float:
    """Under 1 if the lost track, driving on, would have met the start of the new one."""
    first = track.moments[0]
    last: Moment = min(lost.moments[-40:], key=lambda moment: abs(moment.time_s - first.time_s))
    gap_s, course = first.time_s - last.time_s, np.exp(1j * last.heading)
    if lost.born_s >= track.born_s or (np.exp(1j * track.heading) / course).real < 0.6:
        return np.inf
    driven_m = min(gap_s, LOST_S) * (last.speed_ms + first.speed_ms) / 2
    miss = complex(first.x - last.x, first.y - last.y) / course - driven_m
    along_m = 1.5 + 0.2 * abs(driven_m) + 0.5 * max(lost.size_m[0], track.size_m[0])
    faster = abs(track.speed_ms - last.speed_ms) / (3 + 2 * abs(gap_s) + 0.3 * abs(last.speed_ms))
    return max(abs(miss.real) / along_m, abs(miss.imag) / (SIDEWAYS_M + 0.03 * abs(driven_m)), faster)
