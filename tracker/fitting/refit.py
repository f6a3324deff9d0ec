"""Fit one shape, and a pose for each view, to many views of a vehicle at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tracker.compiled import kernel, leaf
from tracker.compiled_list import listed
from tracker.fitting.measure import Care, Setting, measure
from tracker.fitting.outline import (
    COLUMNS,
    HEADING,
    NORMAL,
    POSE,
    SUN_PARAMETERS,
    WEIGHTS,
    U,
    V,
    X,
    Y,
    copy_table,
    shaped,
)
from tracker.fitting.search import FOUND_COLUMNS, MOVE, SEEN, STRENGTH, VARIANCE
from tracker.fitting.solver import Solution, Terms, solve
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

_DOUBT_SHARES = (1.0, 1.0, 0.1, 0.25, 0.25, 0.25)  # of pose and size, for a metre of doubt
_SUN = -SUN_PARAMETERS  # its parameters come last


@dataclass(frozen=True)
class Gaussian:
    mean: np.ndarray
    covariance: np.ndarray

    @cached_property
    def precision(self) -> np.ndarray:
        return inverse(self.covariance)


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


class _Belief(NamedTuple):
    """What is known before the views are looked at."""

    means: np.ndarray  # (views, parameters)
    information: np.ndarray  # each view's share of it
    size_reach: np.ndarray  # how far each logarithm of a size may go from its mean
    discount: float  # what a view is worth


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
    count, size = len(views), POSE + len(start) + SUN_PARAMETERS
    values, information = np.empty((count, size)), np.zeros((size, size))
    values[:, :POSE], values[:, POSE:_SUN], values[:, _SUN:] = poses, start, sun.mean
    means = values.copy()
    means[:, POSE:_SUN] = prior.mean
    discount = min(1.0, INDEPENDENT_VIEWS / count)
    information[X, X] = information[Y, Y] = discount / POSITION_DAMPING_M**2
    information[HEADING, HEADING] = discount / heading_sd**2
    information[POSE:_SUN, POSE:_SUN], information[_SUN:, _SUN:] = prior.precision / count, sun.precision / count
    belief = _Belief(means, information, SIZE_SDS * np.sqrt(prior.covariance.diagonal()[:3]), discount)
    solution, found, edges, figures = _rounds(mesh, listed(views), values, belief, setting, care, np.array(doubts_m))
    covariance = (solution.covariance + solution.covariance.T) / 2  # rounding would otherwise build up in the sun's
    return Refit(
        values[:, :POSE],
        Gaussian(values[0, POSE:_SUN], covariance[:_SUN, :_SUN]),
        Gaussian(values[0, _SUN:], covariance[_SUN:, _SUN:]),
        solution.information[:, :POSE, :POSE] / discount,
        solution.pose_by_shared[..., :_SUN],
        edges,
        found[:, : care.rays],
        *figures,
    )


@kernel
def _rounds(
    mesh: Mesh, views: list[View], values: np.ndarray, belief: _Belief, setting: Setting, care: Care,
    doubts_m: np.ndarray,
) -> tuple[Solution, np.ndarray, np.ndarray, tuple[float, float, float, float]]:  # fmt: skip
    """Improve `values` in place. The last round's solution, what it found, and `judge`'s edges and figures."""
    (count, size), points = values.shape, care.rays + care.shadow_rays
    terms = Terms(
        np.zeros((count, points, size)), np.empty((count, points)), np.empty((count, points)), np.empty(count)
    )
    found, outlines = np.empty((count, points, FOUND_COLUMNS)), np.empty((count, care.rays, COLUMNS))
    doubt, pulls = np.zeros((WEIGHTS, WEIGHTS)), np.empty((count, size))
    lit = Setting(setting.lens, values[0, _SUN:], setting.sun_sd, setting.odds, setting.shade, setting.grey)
    for doubt_m in doubts_m:
        for i in range(WEIGHTS):
            doubt[i, i] = (doubt_m * _DOUBT_SHARES[i]) ** 2
        unit = shaped(mesh, values[0, WEIGHTS:])  # once for all views
        rigid = Mesh(unit, mesh.modes[:0], mesh.moves, mesh.faces, mesh.edges, mesh.body_vertices, mesh.radius)
        for k in range(count):
            outline, own, share = measure(rigid, values[k, :_SUN], doubt, views[k], lit, care, terms.slopes[k])
            copy_table(outline, outlines[k])
            copy_table(own, found[k])
            terms.shares[k] = share * belief.discount
            for j in range(points):
                terms.moves[k, j], terms.variances[k, j] = own[j, MOVE], own[j, VARIANCE]
            for i in range(size):
                pulls[k, i] = 0.0
                for j in range(HEADING, size):  # a position is only damped
                    pulls[k, i] += belief.information[i, j] * (belief.means[k, j] - values[k, j])
        solution = solve(terms, belief.information, pulls, np.bool_(False))
        for k in range(count):
            for i in range(size):
                values[k, i] += solution.steps[k, i]
            limit_weights(values[k, WEIGHTS:_SUN], mesh.radius * 1.3)
            for i in range(POSE, WEIGHTS):
                mean, reach = belief.means[k, i], belief.size_reach[i - POSE]
                values[k, i] = min(max(values[k, i], mean - reach), mean + reach)
    edges = np.empty((count, care.rays, 3))
    return solution, found, edges, judge(outlines, found, terms, solution.steps, edges)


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
