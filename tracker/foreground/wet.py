"""Notice a wet road, and take out the faint mirror image that hangs below each vehicle on one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from tracker.compiled import leaf
from tracker.foreground.background import Evidence
from tracker.foreground.codes import BRIGHTER, LEVEL_BITS, SAME, TINTED, UNSEEN

LOOK_EVERY_S, COLUMNS, MEMORY = 0.25, 12, 0.99
DEEPEST = 0.25  # of the picture's height
FAINT_SHARE = 0.35  # of the strongest change above it: what is fainter may be its reflection
FADING = 0.993  # for each row down, so that a vehicle answers only for what is near it
BLEED_PX = 4  # compression smears colour and light this far on any road
STRONG_LEVELS = 40
STREAK_PX = 4  # rain is brighter than the road, and thinner than this
# Pixels that are mirrored light or colour, for each that has changed strongly. Shade gives neither.
WET_ABOVE, DRY_BELOW, FEWEST_STRONG = 0.13, 0.07, 500


class Wetness:
    def __init__(self) -> None:
        self.is_wet = False
        self._mirrored = self._strong = 0.0
        self._due_s = -np.inf

    def look(self, evidence: Evidence, boxes: Iterable[Sequence[float]]) -> None:
        """Judge by what lies under vehicles that are driving along: elsewhere, changing light would mislead."""
        if evidence.frame.time_s < self._due_s:
            return
        self._due_s = evidence.frame.time_s + LOOK_EVERY_S
        for left, top, right, bottom in islice(boxes, 2):
            rows = slice(int(max(top, 0)), int(max(2 * bottom - top, 0)))
            columns = slice(int(max(left, 0)), int(max(right, 0)), int(right - left) // COLUMNS + 1)
            planes = evidence.code, evidence.luma, evidence.backdrop, evidence.tint
            code, luma, backdrop, tint = (np.array(plane[..., rows, columns]) for plane in planes)
            mirrored, strong = find_mirror(code, luma, backdrop, tint, len(code), np.empty_like(code))
            self._mirrored, self._strong = MEMORY * self._mirrored + mirrored, MEMORY * self._strong + strong
        self.is_wet = self._mirrored > (DRY_BELOW if self.is_wet else WET_ABOVE) * (self._strong + FEWEST_STRONG)

    def dried(self, evidence: Evidence) -> Evidence:
        """The evidence as a dry road would have given it."""
        if not self.is_wet:
            return evidence
        code, planes, tint = evidence.code.copy(), evidence.planes.copy(), evidence.tint.copy()
        mirror = np.empty_like(code)
        unstreaked = cv2.morphologyEx(evidence.luma, cv2.MORPH_OPEN, np.ones((1, STREAK_PX), np.uint8))
        find_mirror(code, unstreaked, evidence.backdrop, tint, int(DEEPEST * len(code)), mirror)
        for plane, dry in ((code, SAME), (planes[0], evidence.backdrop), (tint, 128)):
            np.copyto(plane, dry, where=mirror.view(bool))
        return replace(evidence, planes=planes, code=code, tint=tint, mirror=mirror)


@leaf
def find_mirror(
    code: np.ndarray, luma: np.ndarray, backdrop: np.ndarray, tint: np.ndarray, deepest: int, mirror: np.ndarray
) -> tuple[int, int]:
    """Set `mirror` to 1 on faint changes that lie below strong ones, with nothing strong for `deepest` rows.

    Return how many of those are light or colour well below the strong ones, and how many strong ones there are.
    """
    mirrored = strong = 0
    for k in range(code.shape[1]):
        peak, start = 0.0, -1  # the row at which the faint tail began
        for row in range(len(code) + 1):
            change = np.int64(0)
            if row < len(code):
                mirror[row, k] = 0
                if code[row, k] != SAME and code[row, k] != UNSEEN:
                    change = abs(np.int64(luma[row, k]) - np.int64(backdrop[row, k]))
                    change += abs(np.int64(tint[0, row, k]) - 128) + abs(np.int64(tint[1, row, k]) - 128)
            peak *= FADING
            if change > FAINT_SHARE * peak and change > STRONG_LEVELS / 2:
                peak, start, strong = max(peak, float(change)), row + 1, strong + int(change > STRONG_LEVELS)
            elif start >= 0 and (row == len(code) or row - start > deepest):
                for at in range(start, row):
                    mirror[at, k] = code[at, k] != UNSEEN
                    is_light = code[at, k] & LEVEL_BITS == BRIGHTER or code[at, k] & TINTED > 0
                    mirrored += is_light and at > start + BLEED_PX
                start, peak = -1, 0.0
    return mirrored, strong
