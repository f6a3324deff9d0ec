"""Say what a vehicle is from its fitted shape and its pixels."""

from functools import cache

import cv2
import numpy as np

from tracker.compiled import kernel
from tracker.fitting.refit import Gaussian
from tracker.fitting.view import FRONT
from tracker.geometry.inverse import invert
from tracker.shape.model import Family
from tracker.tracking.body import PEDESTRIAN
from tracker.tracking.track import CloseUp

STRAY = 0.2  # real bodies stray from their style more than generated ones do
# No body is exactly of any family, and its outline misleads each of them the same way in every view. So the
# picture counts for this share of what it would if its errors were independent.
TEMPER = 0.1
TOP_SPEEDS_MS = {PEDESTRIAN: (0.0, 2.8), "bicycle": (2.8, 10.0), "motorcycle": (3.5, np.inf)}
SPEED_COST = 3.0  # for each m/s outside that range
COLOURED_CHROMA = 11.0
FEWEST_PIXELS, COLOUR_PIXELS = 30, 500
COLOURED_SHARE = 0.22
# Each name holds up to this hue, in degrees.
HUES = ((14, "red"), (38, "orange"), (68, "yellow"), (172, "green"), (262, "blue"), (325, "purple"), (360, "red"))
# And these up to this brightness, where the road is 1.
GREYS = ((0.55, "black"), (1.15, "grey"), (1.65, "silver"), (np.inf, "white"))


def by_style(family: Family, fitted: Gaussian) -> tuple[np.ndarray, Gaussian]:
    """For a shape fitted under the family's own Gaussian: the log of each style's prior times its evidence, up to the
    fit's likelihood at its best; and the shape under the mixture of styles."""
    logs, (steps, covariances, _) = style_odds(family, fitted), _under_each_style(family, fitted, 1.0)
    chances = np.exp(logs - np.logaddexp.reduce(logs))
    step = chances @ steps
    spread = (chances[:, None, None] * covariances).sum(0) + (steps - step).T * chances @ (steps - step)
    return logs, Gaussian(fitted.mean + step, spread)


def style_odds(family: Family, fitted: Gaussian) -> np.ndarray:
    return _precisions(family)[2] + _under_each_style(family, fitted, TEMPER)[2]


def _under_each_style(family: Family, fitted: Gaussian, temper: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    broad, narrow, _ = _precisions(family)
    seen, slope = temper * (fitted.precision - broad), temper * (broad @ (fitted.mean - family.mean))
    return with_priors(seen, slope, narrow, family.means - fitted.mean)


@kernel
def with_priors(
    seen: np.ndarray, slope: np.ndarray, precisions: np.ndarray, means: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A log likelihood has the information `seen` and this slope at 0. For each Gaussian prior: the posterior's mean
    and covariance, and the log of the evidence, less what depends on the prior alone."""
    count, size = means.shape
    steps, covariances, logs = np.zeros((count, size)), np.empty((count, size, size)), np.zeros(count)
    for k in range(count):
        pull, covariance = slope.copy(), covariances[k]
        for i in range(size):
            for j in range(size):
                covariance[i, j] = seen[i, j] + precisions[k, i, j]
                pull[i] += precisions[k, i, j] * means[k, j]
            logs[k] -= 0.5 * means[k, i] * (pull[i] - slope[i])
        logs[k] -= 0.5 * invert(covariance)
        for i in range(size):
            for j in range(size):
                steps[k, i] += covariance[i, j] * pull[j]
            logs[k] += 0.5 * pull[i] * steps[k, i]
    return steps, covariances, logs


def speed_odds(family: Family, top_speed_ms: float) -> np.ndarray:
    """From the front, a walker and a cyclist have one outline; their speeds differ."""
    ranges = (TOP_SPEEDS_MS.get(name, (0.0, np.inf)) for name in family.classes.tolist())
    return np.array([-SPEED_COST * max(low - top_speed_ms, top_speed_ms - high, 0.0) for low, high in ranges])


@cache
def prior_of(family: Family) -> Gaussian:
    return Gaussian(family.mean, family.covariance)


@cache
def _precisions(family: Family) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The family's and each style's, and the part of each style's log odds that no fit changes."""
    narrow = np.linalg.inv((1 - STRAY) * family.covariances + STRAY * family.covariance)
    return prior_of(family).precision, narrow, np.log(family.shares) + 0.5 * np.linalg.slogdet(narrow)[1]


def middle(values: np.ndarray) -> float:
    """The median, or just over it; numpy's own takes ten times as long on so few."""
    return np.sort(values, axis=None)[values.size // 2]


def colour_name(close_up: CloseUp) -> str:
    view = close_up.view
    own = np.flatnonzero(cv2.erode((view.cover[FRONT] == view.slot).view(np.uint8), np.ones((3, 3), np.uint8)))
    if len(own) < FEWEST_PIXELS:
        return "unknown"
    own = own[:: len(own) // COLOUR_PIXELS | 1]
    luma, blue, red = close_up.planes.reshape(3, -1)[:, own].astype(float)
    coloured = (
        np.hypot(*(view.tint.reshape(2, -1)[:, own] - 128.0)).clip(max=np.hypot(blue - 128, red - 128))
        > COLOURED_CHROMA
    )
    if coloured.mean() > COLOURED_SHARE:
        paint = np.array([[[middle(each[coloured]) for each in (luma, red, blue)]]], np.uint8)
        hue = 2 * int(cv2.cvtColor(cv2.cvtColor(paint, cv2.COLOR_YCrCb2BGR), cv2.COLOR_BGR2HSV)[0, 0, 0])
        return next(name for limit, name in HUES if hue <= limit)
    # Glass, tyres and the shaded side are darker than the paint.
    brightness = np.sort(luma)[int(0.72 * len(luma))] / max(float(middle(view.backdrop[::4, ::4])), 1.0)
    return next(name for limit, name in GREYS if brightness <= limit)
