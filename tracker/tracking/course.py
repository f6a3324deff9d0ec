"""A finished track's path, as the final fit improves it."""

from statistics import median

import numpy as np
from scipy.ndimage import binary_opening

from tracker.geometry.lens import EYE, FOCAL
from tracker.tracking.smoothing import SmoothPath
from tracker.tracking.track import CloseUp, Track

TRACKED_ERROR_PX, TRACKED_ERROR_M = 1.0, 0.25
STANDING_MS, STANDING_MOMENTS = 0.2, 7


class Course:
    """A track's path: its tracked positions at first, then laid through the poses that the final fit finds."""

    def __init__(self, track: Track, lens: np.ndarray) -> None:
        moments = np.array(track.moments)
        self._times_s, self._positions_m, self._fitted_headings = moments[:, 0], moments[:, 1:3], moments[:, 3]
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
        times_s, information = np.array([close_up.time_s for close_up in close_ups]), information[:, :2, :2]
        bias = (
            poses[:, :2] - self._positions_m[np.searchsorted(self._times_s, times_s).clip(max=len(self._times_s) - 1)]
        )
        trust = np.linalg.det(information) / np.trace(information, axis1=1, axis2=2)
        nearness = trust / (1 + ((self._times_s[:, None] - times_s) / 0.4) ** 2) ** 2 + 1e-12
        shifted = self._positions_m + nearness @ bias / nearness.sum(1, keepdims=True)
        self._offset = 0j
        self._smooth(
            np.concatenate([self._times_s, times_s]),
            np.vstack([shifted, poses[:, :2]]),
            np.concatenate([self._information, information]),
        )

    def _smooth(self, times_s: np.ndarray, positions_m: np.ndarray, information: np.ndarray) -> None:
        self.path = SmoothPath(times_s, positions_m, information, self._standing_s)
        self.headings = self.path.headings(self._times_s, self._fitted_headings)


def tracked_information(lens: np.ndarray, positions_m: np.ndarray) -> np.ndarray:
    """How well one frame places a vehicle: well across the line of sight, and worse along it the lower the view."""
    away = positions_m - lens[EYE : EYE + 2]
    level_m, height_m = np.hypot(*away.T) + 1e-6, lens[EYE + 2]
    range_m = np.hypot(level_m, height_m)
    across_m = TRACKED_ERROR_PX * range_m / lens[FOCAL]
    along = away / level_m[:, None]
    sight = along[:, :, None] * along[:, None]
    variances = np.array([across_m * range_m / height_m, across_m]) ** 2 + TRACKED_ERROR_M**2
    return sight / variances[0, :, None, None] + (np.eye(2) - sight) / variances[1, :, None, None]
