"""When the detector looks: often while it finds the tracker wrong, and seldom while the two agree."""

import numpy as np

from tracker.foreground.codes import SAME, UNSEEN
from tracker.tracking.stage import Stage

BUSY_S, CALM_S, EMPTY_S = 0.11, 0.7, 2.0  # of video between looks
FULL_CHANGES = 0.7  # with this many tracks started or put right at each look, it looks as often as it may
MEMORY = 0.93  # of that figure, from one look to the next
STEP_PX = 4
PUZZLE_CARS = 8.0  # of the smallest that are tracked
PUZZLE_S = 0.2


class Schedule:
    def __init__(self, smallest_px: float) -> None:
        self._puzzle_px, self._looked_s = PUZZLE_CARS * smallest_px, -np.inf
        self._changes, self._unexplained_px = FULL_CHANGES, 0.0

    def is_due(self, stage: Stage) -> bool:
        waited_s = stage.time_s - self._looked_s
        if waited_s >= PUZZLE_S and _unexplained_px(stage) > self._unexplained_px + self._puzzle_px:
            return True
        usual_s = CALM_S * (BUSY_S / CALM_S) ** min(self._changes / FULL_CHANGES, 1)
        return waited_s >= (usual_s if stage.tracks else EMPTY_S * usual_s / CALM_S)

    def note_look(self, stage: Stage, changes: float) -> None:
        self._looked_s, self._unexplained_px = stage.time_s, _unexplained_px(stage)
        self._changes = MEMORY * self._changes + (1 - MEMORY) * changes


def _unexplained_px(stage: Stage) -> float:
    code = stage.evidence.code[::STEP_PX, ::STEP_PX]
    is_bare = ~stage.cover[:, ::STEP_PX, ::STEP_PX].any(0)
    return STEP_PX**2 * int(np.count_nonzero(is_bare & (code != SAME) & (code != UNSEEN)))
