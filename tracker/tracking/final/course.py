"""A finished track's path, as the final fit improves it."""

from itertools import chain
from statistics import median

import numpy as np
from scipy.ndimage import binary_opening

from tracker.compiled import brief
from tracker.geometry.lens import EYE, FOCAL
from tracker.tracking.final.smoothing import SmoothPath
from tracker.tracking.track import CloseUp, Track

TRACKED_ERROR_PX, TRACKED_ERROR_M = 1.0, 0.25
NEAR_S = 0.4  # a fitted pose shifts the tracked positions within about this time
STANDING_MS, STANDING_MOMENTS = 0.2, 7


class Course:
    """A track's path: its tracked positions at first, then laid through the poses that the final fit finds."""

    def __init__(self, track: Track, lens: np.ndarray) -> None:
        moments = np.fromiter(chain.from_iterable(track.moments), float).reshape(len(track.moments), -1)
        self._times_s, self._positions_m, self._fitted_headings = (
            moments[:, 0].copy(),
            moments[:, 1:3].copy(),
            moments[:, 3],
        )
        self._information = tracked_information(lens, self._positions_m) * (moments[:, 5, None, None] + 1e-3)
        # An outline that is fitted for minutes creeps; the pattern on the body says truly that it stands.
        if (is_standing := np.abs(moments[:, 4]) < STANDING_MS).any():
            is_standing = binary_opening(is_standing, np.ones(STANDING_MOMENTS, bool))
        self._standing_s = self._times_s[is_standing & (moments[:, 5] > 0)]
        self._information[is_standing] *= 0.1
        self._smooth(self._times_s, self._positions_m, self._information)
        self._offset = 0j

    def poses(self, close_ups: list[CloseUp]) -> np.ndarray:
        times_s = np.array([close_up.time_s for close_up in close_ups])
        headings = np.interp(times_s, self._times_s, self.headings)
        moved = self._offset * np.exp(1j * headings)
        return np.column_stack([self.path.position_m(times_s) + np.column_stack([moved.real, moved.imag]), headings])

    def recentre(self, close_ups: list[CloseUp], poses: np.ndarray) -> None:
        """Move the centre within the vehicle, as the fit of a few views did."""
        moved = (poses - self.poses(close_ups))[:, :2] @ [1, 1j] * np.exp(-1j * poses[:, 2])
        self._offset += complex(median(moved.real.tolist()), median(moved.imag.tolist()))

    def follow(self, close_ups: list[CloseUp], poses: np.ndarray, information: np.ndarray) -> None:
        """Go through these poses. The tracked positions, shifted to meet them, fill in between."""
        times_s, information = np.array([close_up.time_s for close_up in close_ups]), information[:, :2, :2].copy()
        shifted = shifted_to_meet(self._times_s, self._positions_m, times_s, poses[:, :2].copy(), information)
        self._offset = 0j
        self._smooth(
            np.concatenate([self._times_s, times_s]),
            np.vstack([shifted, poses[:, :2]]),
            np.concatenate([self._information, information]),
        )

    def _smooth(self, times_s: np.ndarray, positions_m: np.ndarray, information: np.ndarray) -> None:
        self.path = SmoothPath(times_s, positions_m, information, self._standing_s)
        self.headings = self.path.headings(self._times_s, self._fitted_headings)


@brief
def shifted_to_meet(
    times_s: np.ndarray, tracked_m: np.ndarray, fitted_s: np.ndarray, fitted_m: np.ndarray, information: np.ndarray
) -> np.ndarray:
    """The tracked positions, each moved as the surer fitted ones near it in time would move theirs."""
    sums, row = np.zeros((len(times_s), 3)), 0
    for j in range(len(fitted_s)):
        while row < len(times_s) - 1 and times_s[row] < fitted_s[j]:
            row += 1
        own, dx, dy = information[j], fitted_m[j, 0] - tracked_m[row, 0], fitted_m[j, 1] - tracked_m[row, 1]
        trust = (own[0, 0] * own[1, 1] - own[0, 1] * own[1, 0]) / (own[0, 0] + own[1, 1])
        for k in range(len(times_s)):
            weight = trust / (1 + ((times_s[k] - fitted_s[j]) / NEAR_S) ** 2) ** 2 + 1e-12
            sums[k, 0], sums[k, 1], sums[k, 2] = sums[k, 0] + weight * dx, sums[k, 1] + weight * dy, sums[k, 2] + weight
    out = tracked_m.copy()
    for k in range(len(out)):
        out[k, 0], out[k, 1] = out[k, 0] + sums[k, 0] / sums[k, 2], out[k, 1] + sums[k, 1] / sums[k, 2]
    return out


@brief
def tracked_information(lens: np.ndarray, positions_m: np.ndarray) -> np.ndarray:
    """How well one frame places a vehicle: well across the line of sight, and worse along it the lower the view."""
    out, height_m = np.empty((len(positions_m), 2, 2)), lens[EYE + 2]
    for k in range(len(out)):
        x, y = positions_m[k, 0] - lens[EYE], positions_m[k, 1] - lens[EYE + 1]
        range_m2 = x * x + y * y + height_m * height_m
        across_m2 = (TRACKED_ERROR_PX / lens[FOCAL]) ** 2 * range_m2
        across, along = (
            1 / (across_m2 + TRACKED_ERROR_M**2),
            1 / (across_m2 * range_m2 / height_m**2 + TRACKED_ERROR_M**2),
        )
        less = (along - across) / (x * x + y * y + 1e-12)
        out[k, 0, 0], out[k, 1, 1] = across + less * x * x, across + less * y * y
        out[k, 0, 1] = out[k, 1, 0] = less * x * y
    return out
