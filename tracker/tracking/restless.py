"""Learn where the picture never settles, as under leaves or a burned-in clock, and doubt what is tracked only there."""

import cv2
import numpy as np

from tracker.compiled import leaf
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
        if not self._frames:
            self._changed = np.zeros(evidence.code[::STEP_PX, ::STEP_PX].shape, bool)
            self._rates = np.zeros(self._changed.shape, np.float32)
        shares = np.full(SLOTS, bool(self._frames) / max(self._frames, FEWEST_FRAMES), np.float32)
        shares[[t.slot for t in stage.tracks if t.furthest_m > DRIVEN_M or t.is_proven]] = 0
        count_flickers(evidence.code, stage.cover[FRONT], shares, self._changed, self._rates)
        self._frames = min(self._frames + 1, MEMORY_FRAMES)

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


@leaf
def count_flickers(
    code: np.ndarray, front: np.ndarray, shares: np.ndarray, changed: np.ndarray, rates: np.ndarray
) -> None:
    """Move each rate toward whether its place has just changed state, by the share for the slot in front there."""
    for i in range(len(rates)):
        codes, slots = code[i * STEP_PX], front[i * STEP_PX]
        for j in range(rates.shape[1]):
            k = np.uintp(j * STEP_PX)
            is_changed = (codes[k] != SAME) & (codes[k] != UNSEEN)
            # Rates are held just above zero, where arithmetic is slow.
            rates[i, j] += shares[slots[k]] * (np.float32(is_changed != changed[i, j]) + np.float32(1e-6) - rates[i, j])
            changed[i, j] = is_changed
