"""Fit one shape, and a pose for each view, to many views of a vehicle at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracker.compiled import leaf
from tracker.fitting.measure import Care, Setting, measure
from tracker.fitting.outline import COLUMNS, HEADING, NORMAL, POSE, SUN_PARAMETERS, WEIGHTS, U, V, X, Y
from tracker.fitting.search import FOUND_COLUMNS, MOVE, SEEN, STRENGTH, VARIANCE
from tracker.fitting.solver import Terms, solve
from tracker.fitting.view import View
from tracker.geometry.inverse import inverse
from tracker.shape.mesh import Mesh
from tracker.shape.pdm import limit_weights

POSITION_DAMPING_M = 1.5
# A model's flaws recur from view to view, so any number of views is worth only this many.
INDEPENDENT_VIEWS = 5.0
SIZE_SDS = 5.0
OUTLIER_CHANCE = 0.08
FAINTEST_EDGE, FIRM_EDGE = 0.1, 1.0  # strengths
CLOSE = 0.15  # an edge with this closeness is on the outline

_DOUBT_SHARES = np.diag(np.square([1, 1, 0.1, 0.25, 0.25, 0.25]))  # of pose and size, for a metre of doubt
_SUN = -SUN_PARAMETERS  # its parameters come last


@dataclass(frozen=True)
class Gaussian:
    mean: np.ndarray
    covariance: np.ndarray

    @cached_property
    def precision(self) -> np.ndarray:
        return np.linalg.inv(self.covariance)


@dataclass(frozen=True)
class Refit:
    poses: np.ndarray  # (views, 3)
    shape: Gaussian
    sun: Gaussian
    pose_information: np.ndarray  # (views, 3, 3), for the shape as found, as if each view stood alone
    pose_by_shape: np.ndarray  # (views, 3, shape): how each pose would change with the shape
    edges: np.ndarray  # (views, rays, 3): where the outline was found, and with what weight
    found: np.ndarray  # (views, rays, columns of search.py)
    likeness: float  # the mean log likelihood of a point that could be seen
    agreement: float  # the share of those that lie on the outline
    points: float  # how many independent ones there were
    misfit: float = 0.0  # the share of the firm edges that the outline misses


def refit(
    mesh: Mesh,
    views: Sequence[View],
    poses: np.ndarray,
    heading_sd: float,
    start: np.ndarray,
    prior: Gaussian,
    sun: Gaussian,
    setting: Setting,
    care: Care,
    doubts_m: Sequence[float],
) -> Refit:
    """One round for each of `doubts_m`, which is how far off the outline may still be.

    The headings of `poses` come from the path, and are trusted to `heading_sd`.
    """
    count, points, size = len(views), care.rays + care.shadow_rays, POSE + len(start) + SUN_PARAMETERS
    values, means, information = np.empty((count, size)), np.empty((count, size)), np.zeros((size, size))
    values[:, :POSE], values[:, POSE:_SUN], values[:, _SUN:] = poses, start, sun.mean
    means[:, :POSE], means[:, POSE:_SUN], means[:, _SUN:] = poses, prior.mean, sun.mean
    discount = min(1.0, INDEPENDENT_VIEWS / count)
    information[X, X] = information[Y, Y] = discount / POSITION_DAMPING_M**2
    information[HEADING, HEADING] = discount / heading_sd**2
    information[POSE:_SUN, POSE:_SUN], information[_SUN:, _SUN:] = prior.precision / count, sun.precision / count
    slopes, found = np.zeros((count, points, size)), np.empty((count, points, FOUND_COLUMNS))
    outlines, shares = np.empty((count, care.rays, COLUMNS)), np.empty(count)
    reach = SIZE_SDS * np.sqrt(prior.covariance.diagonal()[:3])
    for doubt_m in doubts_m:
        doubt, lit = doubt_m**2 * _DOUBT_SHARES, setting._replace(sun=values[0, _SUN:].copy())
        for k, view in enumerate(views):
            outlines[k], found[k], shares[k] = measure(mesh, values[k, :_SUN], doubt, view, lit, care, slopes[k])
        terms = Terms(slopes, found[..., MOVE].copy(), found[..., VARIANCE].copy(), shares * discount)
        means[:, :HEADING] = values[:, :HEADING]
        steps, per_view = solve(terms, information, (means - values) @ information, False)
        values += steps
        limit_weights(values[0, WEIGHTS:_SUN], mesh.radius * 1.3)
        values[0, POSE:WEIGHTS] = values[0, POSE:WEIGHTS].clip(prior.mean[:3] - reach, prior.mean[:3] + reach)
        values[1:, POSE:] = values[0, POSE:]

    by_shared = -np.linalg.solve(per_view[:, :POSE, :POSE], per_view[:, :POSE, POSE:])
    covariance = inverse((per_view[:, POSE:, POSE:] + per_view[:, POSE:, :POSE] @ by_shared).sum(0))
    covariance = (covariance + covariance.T) / 2  # rounding would otherwise build up in the sun's
    edges = np.empty((count, care.rays, 3))
    return Refit(
        values[:, :POSE],
        Gaussian(values[0, POSE:_SUN], covariance[:_SUN, :_SUN]),
        Gaussian(values[0, _SUN:], covariance[_SUN:, _SUN:]),
        per_view[:, :POSE, :POSE] / discount,
        by_shared[..., :_SUN],
        edges,
        found[:, : care.rays],
        *judge(outlines, found, terms, steps, edges),
    )


@leaf
def judge(
    outlines: np.ndarray, found: np.ndarray, terms: Terms, steps: np.ndarray, edges: np.ndarray
) -> tuple[float, float, float, float]:
    """Fill `edges` and return the last four figures of a Refit, for the outlines as they lie after the steps."""
    likeness = agreeing = missed = 0.0
    seen = firm = 1e-6
    for view in range(len(outlines)):
        for k in range(outlines.shape[1]):
            point, edge = outlines[view, k], found[view, k]
            miss, closeness = edge[MOVE], 0.0
            for i in range(steps.shape[1]):
                miss -= terms.slopes[view, k, i] * steps[view, i]
            is_found, weight = edge[VARIANCE] < np.inf, edge[SEEN] * terms.shares[view]
            if is_found and edge[STRENGTH] > FAINTEST_EDGE:
                closeness = np.exp(-0.5 * miss * miss / edge[VARIANCE])
            for axis in (U, V):
                edges[view, k, axis] = point[axis] + edge[MOVE] * point[NORMAL + axis]
            edges[view, k, 2] = closeness
            seen, likeness = seen + weight, likeness + weight * np.log(OUTLIER_CHANCE + closeness)
            agreeing += weight * (closeness > CLOSE)
            if is_found and edge[STRENGTH] > FIRM_EDGE:
                firm, missed = firm + weight, missed + weight * (closeness < CLOSE)
    return likeness / seen, agreeing / seen, seen, missed / firm
