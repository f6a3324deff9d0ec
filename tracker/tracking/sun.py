"""Learn from the traffic whether the sun is out, where it throws shadows, and what they look like."""

import math

import numpy as np

from tracker.compiled import kernel, leaf
from tracker.fitting.measure import Care, Setting, in_light
from tracker.fitting.outline import HEADING, LOG_SIZE, SUN_PARAMETERS, X, Y
from tracker.fitting.profiles import GreyModel
from tracker.fitting.refit import Gaussian, refit
from tracker.fitting.search import first_statistics
from tracker.fitting.view import FRONT, View, look
from tracker.foreground.codes import (
    BRIGHTER,
    CODES,
    FAINT,
    IN_PATCH,
    LEVEL_BITS,
    ON_ROAD,
    ON_VEHICLE,
    TEXTURED,
    TINTED,
    UNSEEN,
    log_odds,
)
from tracker.geometry.lens import project
from tracker.tracking.track import Track

_BEARINGS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_LENGTHS = 0.25 * 1.42 ** np.arange(9)
_AROUND = (_LENGTHS[:, None, None] * np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS)])).reshape(-1, 2)
CANDIDATES = np.vstack([np.zeros(2), _AROUND])  # the first is an overcast sky

GROUND_SAMPLES = 260
RIM_M = 0.15  # the ground this close to a vehicle is dark under any sky
BULK = (0.95, 0.95, 0.8)  # a box of these shares of the size throws about the same shadow as the body
VOTE_MEMORY = 0.97  # kept at each vote
CLEAR_LEAD_M2 = 0.2  # per vehicle: by this much the votes must prefer another sun before it replaces a fitted one
COARSE_SD = 0.3  # of the shadow's length, for a sun found by votes alone
SHARP_SD = 0.05
MOST_CLUTTER = 0.06
MARGIN_SD_M = 0.05
DRIFT_PER_S = 1e-5  # variance; the sun moves a degree in four minutes
FIT_ERROR = np.diag([0.02, 0.02, 0.006]) ** 2  # each vehicle's own shape misleads a little
FIRST_SHADE = 0.7
FIRST_GREY = first_statistics().model()


class Sun:
    def __init__(self) -> None:
        self.parameters = np.zeros(SUN_PARAMETERS)
        self.covariance = _coarse_covariance(self.parameters)
        self.shade = FIRST_SHADE
        self.jumps = 0  # how often the votes have overturned it
        self._trend = np.zeros(SUN_PARAMETERS)
        self._votes = np.zeros(len(CANDIDATES))
        self._present = self._weight = self._shade_weight = 0.0
        self._counts = np.zeros(CODES)
        self.odds = self._tabulate()

    @property
    def sd(self) -> float:
        return float(self.covariance[0, 0] + self.covariance[1, 1]) ** 0.5 * 0.7

    def setting(self, lens: np.ndarray, grey: GreyModel = FIRST_GREY) -> Setting:
        return Setting(lens, self.parameters, self.sd, self.odds, self.shade, grey)

    def vote(self, parameters: np.ndarray, view: View, lens: np.ndarray) -> bool:
        """Look at the ground round one vehicle; False if untracked things there would pass for its shadow."""
        counts, candidates = np.zeros(CODES), np.vstack([CANDIDATES, self.parameters[:2]])
        scores, clutter = score_suns(parameters, view, lens, candidates, counts)
        if clutter > MOST_CLUTTER:
            return False
        self._votes = VOTE_MEMORY * self._votes + scores[:-1]
        self._weight = VOTE_MEMORY * self._weight + 1
        self._counts = VOTE_MEMORY * self._counts + counts
        self.odds = self._tabulate()
        self._present = VOTE_MEMORY * self._present + scores[-1]
        best = self._votes.max()
        if (best - self._present) / (self._weight + 2) > CLEAR_LEAD_M2 + 0.25 * max(self._present, 0) / self._weight:
            near = np.maximum(self._votes - best + 0.15 * min(best - self._present, abs(best) + 1e-6), 0)
            self.parameters, self._present = np.append(near @ CANDIDATES / near.sum(), 0.0), best
            self.covariance, self.jumps = _coarse_covariance(self.parameters), self.jumps + 1
        return True

    def sharpen(self, track: Track, view: View, lens: np.ndarray, care: Care) -> None:
        """While the sun is vague, fit it to one vehicle in one frame, rather than wait for vehicles to leave."""
        if self.sd > SHARP_SD * (1 + np.hypot(*self.parameters[:2])) and track.agreement > 0.5 and track.seen > 0.8:
            body, sun = track.body, Gaussian(self.parameters, self.covariance)
            pose, shape = track.parameters[None, :LOG_SIZE], track.parameters[LOG_SIZE:]
            prior = Gaussian(body.mean, body.covariance)
            fit = refit(
                body.mesh,
                [view],
                pose,
                0.05,
                shape,
                prior,
                sun,
                self.setting(lens),
                in_light(care, self.parameters),
                (0.3, 0.15),
            )
            self.parameters = _limited(sun.mean + 0.5 * (fit.sun.mean - sun.mean))
            self.covariance = 0.85 * sun.covariance + 0.15 * fit.sun.covariance

    def take_shade(self, shade: float, area_px: float) -> None:
        """Take one vehicle's shadow's brightness; large vehicles show it best."""
        if shade:
            weight = min(area_px / 3000, 1.0)
            self._shade_weight = min(self._shade_weight + weight, 12.0)
            self.shade += weight / (self._shade_weight + 0.3) * (min(shade, 0.85) - self.shade)

    def refine(self, parameters: np.ndarray, covariance: np.ndarray) -> None:
        """Take the sun from a fit to a vehicle's shadow that started from the present one."""
        # While vehicles keep moving it the same way, it has not settled, and must stay free to move.
        self._trend = np.clip(0.6 * self._trend + _limited(parameters) - self.parameters, -0.2, 0.2)
        self.parameters, self.covariance = (
            _limited(parameters),
            covariance + FIT_ERROR + np.outer(self._trend, self._trend),
        )

    def pass_time(self, elapsed_s: float) -> None:
        drift = DRIFT_PER_S * (1 + math.hypot(*self.parameters.tolist()) ** 2) * elapsed_s
        if self.sd < COARSE_SD:
            self.covariance = self.covariance + np.diag([drift, drift, 0])

    def _tabulate(self) -> np.ndarray:
        """Rows: a vehicle against the road, the patch and a cast shadow; then a cast shadow against the road."""
        cast = (self._counts[:UNSEEN] + 40 * IN_PATCH) / (self._counts[:UNSEEN].sum() + 40)
        cast = 0.8 * cast + 0.2 * IN_PATCH
        # Some shadows have no tracked owner.
        road = 0.95 * ON_ROAD + 0.05 * cast
        pairs = (ON_VEHICLE, road), (ON_VEHICLE, IN_PATCH), (ON_VEHICLE, cast), (cast, road)
        return np.array([log_odds(*pair) for pair in pairs])


def _limited(sun: np.ndarray) -> np.ndarray:
    return np.append(sun[:2], np.clip(sun[2], -MARGIN_SD_M / 2, 2 * MARGIN_SD_M))


def _coarse_covariance(sun: np.ndarray) -> np.ndarray:
    spread = COARSE_SD * max(float(np.hypot(*sun[:2])), 0.5)
    return np.diag([spread, spread, MARGIN_SD_M]) ** 2


@kernel
def score_suns(
    parameters: np.ndarray, view: View, lens: np.ndarray, candidates: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, float]:
    """For each candidate, the dark ground less the lit ground in the shadow that it would throw, in square metres
    for a car-sized vehicle. `counts` gains the codes seen in the shadow of the last candidate.
    Also return the share of the ground that looks like some vehicle."""
    half_length, half_width = np.exp(parameters[LOG_SIZE]) / 2, np.exp(parameters[LOG_SIZE + 1]) / 2
    height, cos, sin = np.exp(parameters[LOG_SIZE + 2]), np.cos(parameters[HEADING]), np.sin(parameters[HEADING])
    box = (BULK[0] * half_length, BULK[1] * half_width, BULK[2] * height)
    present, looked, cluttered = candidates[-1], 1, 0
    scores, reach = np.zeros(len(candidates)), 3.0 * height
    for k in range(GROUND_SAMPLES):
        # Denser near the vehicle, where short shadows differ.
        out, angle = (k + 0.5) / GROUND_SAMPLES, 2.39996 * k
        ahead = np.cos(angle) * (0.8 * half_length + out * (reach + 0.4 * half_length))
        left = np.sin(angle) * (half_width + out * reach)
        if abs(ahead) < half_length + RIM_M and abs(left) < half_width + RIM_M:
            continue
        u, v = project(lens, parameters[X] + cos * ahead - sin * left, parameters[Y] + sin * ahead + cos * left, 0.0)
        code = look(view, u, v)[0]
        if code == UNSEEN or view.cover[FRONT, int(v + 0.5), int(u + 0.5)]:
            continue
        level = code & LEVEL_BITS
        looked, cluttered = looked + 1, cluttered + (level == BRIGHTER or code & TINTED > 0)
        label = (
            -1.0
            if level <= BRIGHTER
            else 0.0
            if level == FAINT
            else 0.0
            if code & TINTED
            else 0.6
            if code & TEXTURED
            else 1.0
        )
        label *= (0.6 + out * 2) * 45 / GROUND_SAMPLES
        for j in range(len(candidates)):
            if _shaded(
                ahead,
                left,
                box,
                cos * candidates[j, 0] + sin * candidates[j, 1],
                cos * candidates[j, 1] - sin * candidates[j, 0],
            ):
                scores[j] += label
        counts[code] += _shaded(
            ahead, left, box, cos * present[0] + sin * present[1], cos * present[1] - sin * present[0]
        )
    return scores, cluttered / looked


@leaf
def _shaded(ahead: float, left: float, box: tuple[float, float, float], sun_ahead: float, sun_left: float) -> bool:
    """Whether the line from a ground point toward the sun passes through the box."""
    first, second = (ahead - box[0]) / (sun_ahead + 1e-9), (ahead + box[0]) / (sun_ahead + 1e-9)
    third, fourth = (left - box[1]) / (sun_left + 1e-9), (left + box[1]) / (sun_left + 1e-9)
    return max(min(first, second), min(third, fourth), 0.0) < min(max(first, second), max(third, fourth), box[2])
