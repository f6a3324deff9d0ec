"""Learn where the picture never settles, as under leaves or a burned-in clock, and doubt what is tracked only there."""

import cv2
import numpy as np

from tracker.fitting.view import FRONT, SLOTS
from tracker.foreground.background import Evidence
from tracker.foreground.codes import SAME, UNSEEN
from tracker.tracking.records import Vehicle
from tracker.tracking.stage import Stage

STEP_PX = 4
DRIVEN_M = 4.0
FEWEST_FRAMES, MEMORY_FRAMES = 30, 250  # in fewer, one passing vehicle would make its path restless
RESTLESS_ABOVE = 0.12  # share of frames in which a place begins or ceases to differ from the background
CLEAR_SIDES = 3.0  # whatever goes this many times its own size is no leaf
CLEAR_SHARE = 0.35  # nor is what goes this far across the picture, as a near vehicle never has room for more


class Restless:
    def __init__(self) -> None:
        self._changed: np.ndarray = np.zeros((0, 0), bool)
        self._rates: np.ndarray = np.zeros((0, 0), np.float32)
        self._frames = 0

    def learn(self, evidence: Evidence, stage: Stage) -> None:
        """Not under a vehicle that fits and has gone some way, or a jam would make the whole road restless."""
        code = evidence.code[::STEP_PX, ::STEP_PX]
        changed = (code != SAME) & (code != UNSEEN)
        if self._frames:
            rate = 1 / max(self._frames, FEWEST_FRAMES)
            is_open = np.ones(SLOTS, np.uint8)
            is_open[[t.slot for t in stage.tracks if t.is_proven or t.furthest_m > DRIVEN_M]] = 0
            where = cv2.LUT(stage.cover[FRONT, ::STEP_PX, ::STEP_PX], is_open)
            cv2.accumulateWeighted((changed ^ self._changed).view(np.uint8), self._rates, rate, where)
        else:
            self._rates = np.zeros(code.shape, np.float32)
        self._changed, self._frames = changed, min(self._frames + 1, MEMORY_FRAMES)

    def explains(self, vehicle: Vehicle, size: tuple[int, int]) -> bool:
        """Whether it stayed about one restless place. `size` is the picture's."""
        boxes = vehicle.path.box_px
        side_px = np.median((boxes[:, 2:] - boxes[:, :2]).max(1))
        clear_px = min(CLEAR_SIDES * side_px, CLEAR_SHARE * min(size))
        if not self._frames or np.hypot(*np.ptp(boxes[:, 2:] + boxes[:, :2], axis=0)) / 2 > clear_px:
            return False
        cells = (boxes[:: len(boxes) // 20 + 1] * np.tile(np.divide(self._rates.shape[::-1], size), 2)).astype(int)
        rates = cv2.blur(self._rates, (3, 3))
        peaks = [rates[top : bottom + 1, left : right + 1].max(initial=0) for left, top, right, bottom in cells]
        return bool(np.median(peaks) > RESTLESS_ABOVE)
