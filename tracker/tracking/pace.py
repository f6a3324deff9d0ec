"""Which frames are worth a look."""

import math

from tracker.foreground.working import change_between
from tracker.video.frame import SPARE_SPAN_S, Frame

# Frames that come faster than this add little; the shorter step is for vehicles that cross their own size quickly.
SHORT_STEP_S, LONG_STEP_S = 0.07, 0.135
CROWD_STEP_S = 0.21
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


def _is_stale(frame: Frame, previous: Frame, last_look: Frame) -> bool:
    """Whether a frame repeats an earlier picture, which would make moving vehicles seem to stop or lag."""
    if frame.time_s - last_look.time_s > LONGEST_REPEAT_S:
        return False
    recent = change_between(frame, previous, CLEAR_CHANGES)
    if recent >= CLEAR_CHANGES or previous is last_look:
        return recent < 2
    since_look = change_between(frame, last_look, recent / REPEAT_SHARE + 2)
    return since_look < 2 or recent < REPEAT_SHARE * since_look
