"""Follow exposure and passing cloud as a smooth gain over the picture."""

import cv2
import numpy as np

from tracker.compiled import kernel

CELL_PX, BAND_ROWS = 40, 4
SAMPLE_STEP_PX = 10
LOCAL_GATE = 0.07  # a larger change in one place is an object, not the light
LEAN_SAMPLES = 4
_BINS_PER_UNIT = 256
_WIDEST_CHANGE = 1.5  # as a logarithm


class Light:
    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size[0], -(-size[1] // BAND_ROWS)
        self._cells = np.ones((-(-size[1] // CELL_PX), -(-size[0] // CELL_PX)), np.float32)
        self._shown = self._cells
        self.gain = np.ones(self._size[::-1], np.float32)  # one row for each band of the picture

    def measure(self, luma: np.ndarray, background: np.ndarray, black: float, busy: np.ndarray) -> None:
        self._cells = self._cells.copy()
        follow_light(luma, background, black, busy, self._cells)
        if np.abs(self._cells / self._shown - 1).max() > 0.004:
            self._shown = self._cells
            self.gain = cv2.resize(self._cells, self._size)


@kernel
def follow_light(luma: np.ndarray, background: np.ndarray, black: float, busy: np.ndarray, cells: np.ndarray) -> None:
    """Update each cell's gain: by the median change of the whole picture, then by its own small changes."""
    rows, columns = luma.shape[0] // SAMPLE_STEP_PX, luma.shape[1] // SAMPLE_STEP_PX
    high, wide = cells.shape
    changes = np.empty((rows, columns))
    counts = np.zeros(int(2 * _WIDEST_CHANGE * _BINS_PER_UNIT) + 1, np.int64)
    total, cell_of = 0, np.empty(columns, np.int64)
    for j in range(columns):
        cell_of[j] = j * wide // columns
    for i in range(rows):
        v, gains = i * SAMPLE_STEP_PX + 2, cells[i * high // rows]
        for j in range(columns):
            u, changes[i, j] = j * SAMPLE_STEP_PX + 2, np.inf
            if not busy[v, u] and background[v, u] > 15 and black + 4 < luma[v, u] < 232 + 20 * (black == 0):
                seen, expected = luma[v, u] - black, background[v, u] * gains[cell_of[j]]
                change = 2 * (seen - expected) / (seen + expected)  # the logarithm of their ratio, when that is small
                changes[i, j] = change = change if abs(change) < 0.3 else np.log(seen / expected)
                counts[int((min(max(change, -_WIDEST_CHANGE), _WIDEST_CHANGE) + _WIDEST_CHANGE) * _BINS_PER_UNIT)] += 1
                total += 1
    if total < 30:
        return
    middle, below = 0, counts[0]
    while 2 * below < total:
        middle += 1
        below += counts[middle]
    overall = (middle + 0.5) / _BINS_PER_UNIT - _WIDEST_CHANGE
    sums, weights = np.zeros((high, wide)), np.zeros((high, wide))
    for i in range(rows):
        row = i * high // rows
        for j in range(columns):
            if abs(changes[i, j] - overall) < LOCAL_GATE:
                sums[row, cell_of[j]] += changes[i, j] - overall
                weights[row, cell_of[j]] += 1
    old = cells.copy()
    for i in range(high):
        for j in range(wide):
            # A cell that shows little road leans on its neighbours, so it keeps up under a standing queue.
            around = 1.0
            for row, column in (
                (max(i - 1, 0), j),
                (min(i + 1, high - 1), j),
                (i, max(j - 1, 0)),
                (i, min(j + 1, wide - 1)),
            ):
                around *= old[row, column] / old[i, j]
            change = overall + (sums[i, j] + LEAN_SAMPLES * np.log(around) / 4) / (weights[i, j] + LEAN_SAMPLES)
            cells[i, j] = min(max(old[i, j] * np.exp(change), 0.05), 20.0)
