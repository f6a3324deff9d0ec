"""How a patch of the picture moves over the ground, before any vehicle has been fitted to it."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.compiled import brief
from tracker.fitting.flow import LEAST_POINTS, ground_shift
from tracker.foreground.background import Evidence
from tracker.geometry.inverse import inverse
from tracker.geometry.lens import EYE, ground_point
from tracker.tracking.stage import Stage

BODY_HEIGHT_M = 0.7  # of a typical visible point
FLOW_POINTS = 48
FASTEST_MS, SLOW_MS, SIDEWAYS_MS = 55.0, 7.0, 1.0
FASTEST_IN_LANE_MS = 85.0  # a guessed camera or a wrong frame rate can make traffic seem that fast
MEASURED_MS = 12.0  # one step is long enough to measure a speed above this
CLEAR_SHARE, LEAST_SHARE = 0.75, 0.51  # of the points, that a motion explains
LANE_SD = 0.1


class Motion(NamedTuple):
    heading: float
    speed_ms: float
    heading_sd: float
    speed_sd_ms: float

    def aligned_with(self, axis: float | None) -> "Motion":
        """Drawn toward the usual heading at that place, if it could be that."""
        off = 0.0 if axis is None else cmath.phase(cmath.exp(2j * (axis - self.heading))) / 2
        if axis is None or abs(off) > 3 * math.hypot(self.heading_sd, LANE_SD):
            return self
        share = (self.heading_sd**2 + LANE_SD**2) / (self.heading_sd**2 + 2 * LANE_SD**2)
        return self._replace(heading=self.heading + share * off, heading_sd=min(self.heading_sd, LANE_SD))


class _Match(NamedTuple):
    explained: float
    bearing: float
    velocity_ms: np.ndarray  # along the bearing, and to its left
    covariance: np.ndarray


def find_motion(
    pixels: np.ndarray, stage: Stage, earlier: Sequence[Evidence], axis: float | None, keeps_lane: bool = False
) -> Motion | None:
    """None if the pixels do not move as one. `axis` is the heading of traffic there, or its opposite.

    With `keeps_lane`, only what is slow is looked for across that.
    """
    lens = stage.setting.lens
    points = raised(np.ascontiguousarray(pixels, float), lens)
    if len(points) < LEAST_POINTS:
        return None

    def match(before: Evidence, bearing: float, guess_ms: np.ndarray, reach_ms: np.ndarray) -> _Match:
        span_s = stage.time_s - before.frame.time_s
        shift, information, explained = ground_shift(
            points, stage.evidence.luma, before.luma, lens, bearing, guess_ms * span_s, reach_ms * span_s
        )
        return _Match(explained, bearing, shift / span_s, inverse(information + 0.05 * np.eye(2)) / span_s**2)

    # A search can take only so many steps, so the narrow ones see what the widest would step over.
    x, y = (points[len(points) // 2, :2] - lens[EYE : EYE + 2]).tolist()
    searches = [] if axis is None else [(axis, (FASTEST_IN_LANE_MS, SIDEWAYS_MS))]
    any_way_ms = (SLOW_MS,) if searches and keeps_lane else (FASTEST_MS, SLOW_MS)
    searches += [(math.atan2(y, x), (reach_ms, reach_ms)) for reach_ms in any_way_ms]
    matches: list[_Match] = []
    for bearing, reach_ms in searches:
        matches.append(match(earlier[-1], bearing, np.zeros(2), np.array(reach_ms)))
        if matches[-1].explained > CLEAR_SHARE:
            break
    best = max(matches, key=lambda each: each.explained)
    if best.explained <= LEAST_SHARE:
        return None
    if math.hypot(*best.velocity_ms) < MEASURED_MS:
        longer = match(earlier[0], best.bearing, best.velocity_ms, 3 * np.sqrt(np.diag(best.covariance)) + 0.5)
        best = longer if longer.explained > LEAST_SHARE else best
    speed_ms, turn = cmath.polar(complex(*best.velocity_ms))
    axes = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    along_sd, across_sd = np.sqrt(np.diag(axes @ best.covariance @ axes.T)).tolist()
    return Motion(best.bearing + turn, speed_ms, across_sd / max(speed_ms, 1e-6), along_sd)


@brief
def raised(pixels: np.ndarray, lens: np.ndarray) -> np.ndarray:
    """Some of the pixels, evenly chosen, as points at a body's height."""
    chosen = min(FLOW_POINTS, len(pixels))
    points, count = np.empty((chosen, 3)), 0
    for k in range(chosen):
        pixel = pixels[k * len(pixels) // chosen]
        x, y = ground_point(lens, pixel[0], pixel[1], BODY_HEIGHT_M)
        points[count, 0], points[count, 1], points[count, 2] = x, y, BODY_HEIGHT_M
        count += np.isfinite(x)
    return points[:count]
