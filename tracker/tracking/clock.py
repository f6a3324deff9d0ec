"""The time and sway of every frame that an open track may still need."""

import bisect
import math
from itertools import chain

import numpy as np


class Clock:
    def __init__(self) -> None:
        self._rows: list[tuple[float, ...]] = []

    def tick(self, index: int, time_s: float, shift_px: np.ndarray) -> None:
        self._rows.append((index, time_s, *shift_px.tolist()))

    def between(self, start_s: float, end_s: float) -> np.ndarray:
        """Rows of index, time and sway (right, down)."""
        rows = self._rows[self._before(start_s) : self._before(math.nextafter(end_s, math.inf))]
        return np.fromiter(chain.from_iterable(rows), float).reshape(-1, 4)

    def forget_before(self, time_s: float) -> None:
        del self._rows[: self._before(time_s)]

    def _before(self, time_s: float) -> int:
        return bisect.bisect_left(self._rows, time_s, key=lambda row: row[1])
