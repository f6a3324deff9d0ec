"""Which frames are worth a look, and which vehicles in them."""

import math
from collections.abc import Sequence

from tracker.foreground.working import change_between
from tracker.tracking.track import WAITING_MS, Track
from tracker.video.frame import SPARE_SPAN_S, Frame

# Frames that come faster than the long step add little. The short one is for doubtful vehicles that cross their own
# size quickly, and the longest for a crowd that is slow, or so large that most of it is far off.
SHORT_STEP_S, LONG_STEP_S, LONGEST_STEP_S = 0.07, 0.135, 0.21
CROWD, THRONG = 8, 18  # vehicles in view
QUICK_SIZES_PER_S = 2.5
SETTLED_S = 0.8
DOZING_S = 0.3  # a standing vehicle is looked at after this long
COASTING_S, COASTING_SIZES_PER_S = 0.2, 1.2  # and so is a proven one that is slow in the picture
DISTANT_COASTING_S = 0.25  # or a small one in a crowd
LONGEST_REPEAT_S = 0.4  # a picture that stays the same for longer is a still scene
CLEAR_CHANGES = 60  # no repeat differs from its original at this many places
REPEAT_SHARE = 0.03  # of the change since the last look


class Pace:
    def __init__(self) -> None:
        self.step_s, self._spare_since_s = 0.0, math.inf
        self._previous: Frame | None = None

    def takes(self, frame: Frame, last_look: Frame | None) -> bool:
        self._spare_since_s = min(self._spare_since_s, frame.time_s) if frame.is_spare else math.inf
        if frame.is_spare and frame.time_s - self._spare_since_s < SPARE_SPAN_S:  # else the caller gives no others
            return False
        previous, self._previous = self._previous, frame
        if last_look is None or previous is None:
            return True
        # The next frame may come nearer the time at which a look is due.
        is_early = frame.time_s + (frame.time_s - previous.time_s) / 2 < last_look.time_s + self.step_s
        return not (is_early or _is_stale(frame, previous, last_look))


def step_for(tracks: Sequence[Track], is_puzzled: bool, detailed_px: float) -> float:
    """The time until the next look. `is_puzzled` if something large moves that no vehicle accounts for."""
    quick = [track for track in tracks if track.sizes_per_s > QUICK_SIZES_PER_S]
    doubtful = [track for track in quick if not (track.is_proven or (track.vehicle_id and track.is_coherent))]
    if len(tracks) < CROWD:
        return SHORT_STEP_S if is_puzzled or doubtful else LONG_STEP_S
    is_hurried = any(track.area_px > detailed_px for track in doubtful)
    if len(tracks) < THRONG:
        return SHORT_STEP_S if is_hurried else LONG_STEP_S if quick else LONGEST_STEP_S
    return LONG_STEP_S if is_hurried else LONGEST_STEP_S


def advance(tracks: Sequence[Track], time_s: float, detailed_px: float) -> list[Track]:
    """Predict each track unless it has barely moved, and return those of which this frame has anything new to show."""
    due, is_crowded = [], len(tracks) >= CROWD
    for track in tracks:
        since_s = time_s - track.looked_s
        is_settled = track.credit_s > SETTLED_S and not track.doubt_s and len(track.moments) > 4
        if is_settled and since_s < DOZING_S and abs(track.speed_ms) < WAITING_MS:
            continue
        track.predict(since_s - track.ahead_s)
        track.ahead_s = since_s
        if not is_settled or since_s >= _coasting_s(track, is_crowded, detailed_px):
            due.append(track)
    return due


def _coasting_s(track: Track, is_crowded: bool, detailed_px: float) -> float:
    is_distant = track.area_px < detailed_px and track.sizes_per_s < QUICK_SIZES_PER_S
    if is_crowded and is_distant and (track.is_proven or track.is_coherent):
        return DISTANT_COASTING_S
    if track.is_proven and track.sizes_per_s < COASTING_SIZES_PER_S:
        return COASTING_S
    return (SHORT_STEP_S + LONG_STEP_S) / 2 if is_crowded else 0.0  # a short step was for another's sake


def _is_stale(frame: Frame, previous: Frame, last_look: Frame) -> bool:
    """Whether a frame repeats an earlier picture, which would make moving vehicles seem to stop or lag."""
    if frame.time_s - last_look.time_s > LONGEST_REPEAT_S:
        return False
    recent = change_between(frame, previous, CLEAR_CHANGES)
    if recent >= CLEAR_CHANGES or previous is last_look:
        return recent < 2
    since_look = change_between(frame, last_look, recent / REPEAT_SHARE + 2)
    return since_look < 2 or recent < REPEAT_SHARE * since_look
