"""A smooth path through noisy positions, using both the past and the future."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import BSpline

from tracker.compiled import brief, inlined, kernel

KNOT_S = 0.2
# Most driving is steady and some is not, so these are the scales of heavy-tailed priors.
ACCELERATION_MS2 = 1.2
JERK_MS3 = 1.2
CREEP_MS = 0.03  # of a vehicle that is seen to stand
OUTLIER_SDS = 2.5
ROLLING_MS = 1.0  # below this, the path says little about the heading
PATH_TRUST, FITTED_TRUST = 20.0, 0.2  # for a heading; the first is the most that it gets
REWEIGHTINGS = 4
_BANDS = 8
_BLUR = np.exp(-0.5 * np.arange(-3, 4) ** 2)  # of headings, over moments


class SmoothPath:
    """A cubic spline of time. Each position comes with a 2 x 2 information matrix: far off, depth is the vague part."""

    def __init__(
        self, times_s: np.ndarray, positions_m: np.ndarray, information: np.ndarray, standing_s: ArrayLike = ()
    ) -> None:
        start_s, spans = times_s.min(), int(np.ptp(times_s) / KNOT_S) + 1
        centre_m = positions_m.mean(0)
        places, offsets_m = (times_s - start_s) / KNOT_S, positions_m - centre_m
        held = np.bincount(((np.asarray(standing_s) - start_s) / KNOT_S).astype(int), minlength=spans) > 0
        points = control_points(places, offsets_m, information, held)
        self._spline = BSpline.construct_fast(start_s + KNOT_S * np.arange(-3.0, spans + 4), points + centre_m, 3)

    def position_m(self, times_s: np.ndarray) -> np.ndarray:
        return self._spline(times_s)

    def velocity_ms(self, times_s: np.ndarray) -> np.ndarray:
        return self._spline(times_s, 1)

    def headings(self, times_s: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        """Along the path while it rolls, forward or in reverse as the `fitted` headings say; held while it stands."""
        return blended_headings(self.velocity_ms(times_s), np.array(fitted, float))


@brief
def blended_headings(velocities_ms: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    ways, out = np.empty((len(fitted), 2)), np.empty(len(fitted))
    for k in range(len(fitted)):
        x, y, cos, sin = velocities_ms[k, 0], velocities_ms[k, 1], np.cos(fitted[k]), np.sin(fitted[k])
        speed_ms = np.sqrt(x * x + y * y)
        trust = np.sign(x * cos + y * sin) * speed_ms**3 / ROLLING_MS**4
        trust /= np.sqrt(1 + (trust * speed_ms / PATH_TRUST) ** 2)
        ways[k, 0], ways[k, 1] = trust * x + FITTED_TRUST * cos, trust * y + FITTED_TRUST * sin
    for k in range(len(fitted)):
        x = y = 0.0
        for j in range(len(_BLUR)):
            near = min(max(k + j - len(_BLUR) // 2, 0), len(fitted) - 1)
            x, y = x + _BLUR[j] * ways[near, 0], y + _BLUR[j] * ways[near, 1]
        out[k] = fitted[k] + (np.arctan2(y, x) - fitted[k] + np.pi) % (2 * np.pi) - np.pi
    return out


@kernel
def control_points(places: np.ndarray, positions: np.ndarray, information: np.ndarray, held: np.ndarray) -> np.ndarray:
    points = np.zeros((len(held) + 3, 2))
    for round_ in range(REWEIGHTINGS):
        bands, pull = normal_equations(places, positions, information, held, points, round_ > 0)
        solve_banded(bands, pull)
        points = pull.reshape(-1, 2)
    return points


@inlined
def solve_banded(bands: np.ndarray, pull: np.ndarray) -> None:
    """scipy's `solveh_banded` with lower bands, for use inside a kernel. The answer takes the place of `pull`."""
    for k in range(len(pull)):
        for i in range(1, min(len(bands), len(pull) - k)):
            factor = bands[i, k] / bands[0, k]
            pull[k + i] -= factor * pull[k]
            for j in range(i, len(bands)):
                bands[j - i, k + i] -= factor * bands[j, k]
    for k in range(len(pull) - 1, -1, -1):
        for i in range(1, min(len(bands), len(pull) - k)):
            pull[k] -= bands[i, k] * pull[k + i]
        pull[k] /= bands[0, k]


@brief
def normal_equations(
    places: np.ndarray,
    positions: np.ndarray,
    information: np.ndarray,
    held: np.ndarray,
    points: np.ndarray,
    robust: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The lower bands and right side for the control points, x and y interleaved, reweighted about `points`."""
    bands, pull, weights = np.zeros((_BANDS, 2 * len(points))), np.zeros(2 * len(points)), np.empty(4)
    for k in range(len(places)):
        first, t, own = int(places[k]), places[k] % 1, information[k]
        weights[0], weights[3] = (1 - t) ** 3 / 6, t**3 / 6
        weights[1], weights[2] = (3 * t**3 - 6 * t * t + 4) / 6, (-3 * t**3 + 3 * t * t + 3 * t + 1) / 6
        dx, dy = positions[k, 0], positions[k, 1]
        for i in range(4):
            dx, dy = dx - weights[i] * points[first + i, 0], dy - weights[i] * points[first + i, 1]
        off = own[0, 0] * dx * dx + 2 * own[0, 1] * dx * dy + own[1, 1] * dy * dy
        trust = 1 / (1 + off / OUTLIER_SDS**2) if robust else 1.0
        for i in range(8):
            scaled = trust * weights[i // 2]
            pull[2 * first + i] += scaled * (own[i % 2, 0] * positions[k, 0] + own[i % 2, 1] * positions[k, 1])
            for j in range(i + 1):
                bands[i - j, 2 * first + j] += scaled * weights[j // 2] * own[i % 2, j % 2]
    for order, scale in ((2, ACCELERATION_MS2 * KNOT_S**2), (3, JERK_MS3 * KNOT_S**3)):
        weights[0], weights[1], weights[2], weights[3] = 1, -order, 1 if order == 2 else 3, 0 if order == 2 else -1
        for first in range(len(points) - order):
            dx = dy = 0.0
            for i in range(order + 1):
                dx, dy = dx + weights[i] * points[first + i, 0], dy + weights[i] * points[first + i, 1]
            stiffness = 1 / (scale * scale + 0.5 * (dx * dx + dy * dy)) if robust else 0.1 / (scale * scale)
            for i in range(2 * order + 2):
                for j in range(i % 2, i + 1, 2):
                    bands[i - j, 2 * first + j] += stiffness * weights[i // 2] * weights[j // 2]
    for span in range(len(held)):
        for i in range(2 * span + 2, 2 * span + 4):
            stiffness = held[span] / (CREEP_MS * KNOT_S) ** 2
            bands[0, i] += stiffness
            bands[0, i + 2] += stiffness
            bands[2, i] -= stiffness
    for i in range(len(pull)):
        bands[0, i] += 1e-7
    return bands, pull
