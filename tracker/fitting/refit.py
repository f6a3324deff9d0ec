"""Fit one shape, and a pose for each view, to many views of a vehicle at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tracker.fitting.measure import Care, Setting, measure
from tracker.fitting.outline import HEADING, NORMAL, POSE, SUN_PARAMETERS, WEIGHTS, U, V
from tracker.fitting.search import FOUND_COLUMNS, MOVE, SEEN, STRENGTH, VARIANCE
from tracker.fitting.solver import Terms, solve
from tracker.fitting.view import View
from tracker.shape.mesh import Mesh
from tracker.shape.pdm import limit_weights

POSITION_DAMPING_M = 1.5
# A model's flaws recur from view to view, so any number of views is worth only this many.
INDEPENDENT_VIEWS = 4.0
SIZE_SDS = 5.0
OUTLIER_CHANCE = 0.08

_SUN = -SUN_PARAMETERS  # its parameters come last


@dataclass(frozen=True)
class Gaussian:
    mean: np.ndarray
    covariance: np.ndarray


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
    values = np.hstack([poses, np.tile(np.concatenate([start, sun.mean]), (count, 1))])
    means = np.hstack([poses, np.tile(np.concatenate([prior.mean, sun.mean]), (count, 1))])
    information = np.zeros((size, size))
    information[:POSE, :POSE] = np.diag(np.array([POSITION_DAMPING_M, POSITION_DAMPING_M, heading_sd]) ** -2.0)
    information[POSE:_SUN, POSE:_SUN] = np.linalg.inv(prior.covariance) / count
    information[_SUN:, _SUN:] = np.linalg.inv(sun.covariance) / count
    slopes, found = np.zeros((count, points, size)), np.empty((count, points, FOUND_COLUMNS))
    outlines, shares = [np.empty(0)] * count, np.empty(count)
    discount = min(1.0, INDEPENDENT_VIEWS / count)
    information[:POSE, :POSE] *= discount
    reach = SIZE_SDS * np.sqrt(np.diag(prior.covariance)[:3])
    for doubt_m in doubts_m:
        doubt = np.diag(np.square([doubt_m, doubt_m, 0.1 * doubt_m, *[0.25 * doubt_m] * 3]))
        lit = setting._replace(sun=values[0, _SUN:].copy())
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
    covariance = np.linalg.inv((per_view[:, POSE:, POSE:] + per_view[:, POSE:, :POSE] @ by_shared).sum(0))
    covariance = (covariance + covariance.T) / 2  # rounding would otherwise build up in the sun's
    body = found[:, : care.rays]
    misses = body[..., MOVE] - np.einsum("vkp,vp->vk", slopes[:, : care.rays], steps)
    closeness = (
        np.exp(-0.5 * misses**2 / body[..., VARIANCE]) * (body[..., STRENGTH] > 0.1) * np.isfinite(body[..., VARIANCE])
    )
    weights = body[..., SEEN] * terms.shares[:, None]
    seen = weights.sum() + 1e-6
    firm = weights * (body[..., STRENGTH] > 1) * np.isfinite(body[..., VARIANCE])
    traced = np.array(outlines)
    pixels = traced[..., [U, V]] + body[..., MOVE, None] * traced[..., NORMAL : NORMAL + 2]
    return Refit(
        values[:, :POSE],
        Gaussian(values[0, POSE:_SUN], covariance[:_SUN, :_SUN]),
        Gaussian(values[0, _SUN:], covariance[_SUN:, _SUN:]),
        per_view[:, :POSE, :POSE] / discount,
        by_shared[..., :_SUN],
        np.dstack([pixels, closeness]),
        body,
        float((weights * np.log(OUTLIER_CHANCE + closeness)).sum() / seen),
        float((weights * (closeness > 0.15)).sum() / seen),
        float(seen),
        float((firm * (closeness < 0.15)).sum() / (firm.sum() + 1e-6)),
    )
