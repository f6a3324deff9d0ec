"""What the traffic teaches about the scene: which way it goes at each place, and what stands in front of the road."""

import numpy as np

from tracker.compiled import leaf
from tracker.fitting.view import FRONT, SLOTS
from tracker.foreground.codes import SAME, UNSEEN
from tracker.tracking.stage import Stage

CELL_M = 3.0
MOVING_MS = 2.0
# A pixel that stays the same as vehicles pass over it gains belief; one that changes loses it faster.
HIDDEN_GAIN, SEEN_LOSS, BELIEVED = 12, 60, 150


class Ground:
    def __init__(self, size: tuple[int, int]) -> None:
        self._ways: dict[tuple[int, int], complex] = {}
        self._belief = np.zeros(size[::-1], np.uint8)
        self._has_occluders = False

    def learn(self, stage: Stage) -> None:
        teachers = np.zeros(SLOTS, np.bool_)
        for track in stage.tracks:
            if track.vehicle_id and track.speed_ms > MOVING_MS and track.agreement > 0.5:
                cell = round(track.position_m[0] / CELL_M), round(track.position_m[1] / CELL_M)
                self._ways[cell] = 0.9 * self._ways.get(cell, 0j) + np.exp(2j * track.heading)
                teachers[track.slot] = track.filled > 0.7
        if teachers.any():
            self._has_occluders |= learn_occluders(stage.evidence.code, stage.cover[FRONT], teachers, self._belief)

    def axis(self, position_m: np.ndarray) -> float | None:
        """The heading of traffic near a place, or its opposite; None if there is no one way."""
        x, y = np.round(position_m / CELL_M).astype(int).tolist()
        ways = [way for i in (-1, 0, 1) for j in (-1, 0, 1) if (way := self._ways.get((x + i, y + j)))]
        return float(np.angle(sum(ways))) / 2 if ways and abs(sum(ways)) > 0.85 * sum(map(abs, ways)) else None

    def axis_toward(self, position_m: np.ndarray) -> float | None:
        """The axis of the nearest traffic that would pass a place if it drove straight on."""
        best, nearest_m = None, np.inf
        for cell, way in self._ways.items():
            axis = float(np.angle(way)) / 2
            offset = (complex(*position_m) - CELL_M * complex(*cell)) * np.exp(-1j * axis)
            if abs(offset.imag) < CELL_M + 0.1 * abs(offset.real) and abs(offset) < nearest_m:
                best, nearest_m = axis, abs(offset)
        return best

    def hide_occluded(self, stage: Stage) -> None:
        """A pole in front of a vehicle is no sign that the vehicle is absent."""
        if self._has_occluders:
            hide(stage.evidence.code.ravel(), stage.cover[FRONT].ravel(), self._belief.ravel())


@leaf
def learn_occluders(code: np.ndarray, front: np.ndarray, teachers: np.ndarray, belief: np.ndarray) -> bool:
    """Update the belief well inside each teacher's outline; return whether any pixel is believed to hide vehicles."""
    believed = False
    for row in range(2, code.shape[0] - 3):
        line = front[row]
        for k in range(2, len(line) - 2):
            slot = line[k]
            if slot and teachers[slot] and slot == line[k - 2] == line[k + 2] == front[row - 2, k] == front[row + 3, k]:
                is_same = code[row, k] == SAME or code[row, k] == UNSEEN
                belief[row, k] = min(max(np.int32(belief[row, k]) + (HIDDEN_GAIN if is_same else -SEEN_LOSS), 0), 255)
                believed |= belief[row, k] > BELIEVED
    return believed


@leaf
def hide(code: np.ndarray, front: np.ndarray, belief: np.ndarray) -> None:
    for k in range(len(code)):
        code[k] |= np.uint8(UNSEEN * ((belief[k] > BELIEVED) & (front[k] != 0) & (code[k] == SAME)))
