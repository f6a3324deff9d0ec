"""Fit one vehicle to one frame, starting from what earlier frames left."""

import numpy as np

from tracker.compiled import inlined, kernel, part
from tracker.fitting.measure import Care, Setting, measure
from tracker.fitting.outline import WEIGHTS
from tracker.fitting.search import MOVE, SEEN, STRENGTH, VARIANCE
from tracker.fitting.solver import Terms, solve
from tracker.fitting.view import View
from tracker.geometry.inverse import inverse
from tracker.shape.mesh import Mesh
from tracker.shape.pdm import limit_weights

GATE_KEPT = 0.1  # of the first variance, for each round
FEWEST_RAYS, PIXELS_A_RAY = 20, 4.0


@inlined
def for_size(care: Care, area_px: float) -> Care:
    """A small outline has few pixels, so more rays would only read them again."""
    most, shadow_rays, model_error_m, shadow_error_m, pixel_error, independent_points, search = care
    rays = min(max(4 * int(area_px**0.5 / PIXELS_A_RAY), FEWEST_RAYS), most)
    return Care(
        rays, shadow_rays * rays // most, model_error_m, shadow_error_m, pixel_error, independent_points, search
    )


@kernel
def fit_frame(
    mesh: Mesh, mean: np.ndarray, covariance: np.ndarray, view: View, setting: Setting, care: Care, rounds: int
) -> tuple[np.ndarray, np.ndarray, float, float, float]:
    """The parameters and their covariance after this frame, the share of the outline that could be seen, and the
    share of that which lies on an edge; then the brightness of its shadow, or 0 if that was not seen."""
    size, points = len(mean), care.rays + care.shadow_rays
    terms = Terms(np.zeros((1, points, size)), np.empty((1, points)), np.empty((1, points)), np.empty(1))
    prior, parameters, doubt = inverse(covariance), mean.copy(), covariance
    pull, seen, agreeing = np.zeros((1, size)), 0.0, 0.0
    for round_ in range(rounds):
        # One round from a poor start may have settled on inner edges, so the gates close only by degrees.
        found, terms.shares[0] = measure(
            mesh, parameters, _blended(doubt, covariance, round_), view, setting, care, terms.slopes[0]
        )[1:]
        for k in range(points):
            terms.moves[0, k], terms.variances[0, k] = found[k, MOVE], found[k, VARIANCE]
        steps, information = solve(terms, prior, pull, np.bool_(False))[:2]
        for i in range(size):
            parameters[i] += steps[0, i]
        limit_weights(parameters[WEIGHTS:], mesh.radius)
        for i in range(size):
            pull[0, i] = 0.0
            for j in range(size):
                pull[0, i] += prior[i, j] * (mean[j] - parameters[j])
        doubt = inverse(information[0])
        seen, agreeing = 0.0, 0.0
        for k in range(care.rays):
            miss = found[k, MOVE]
            for i in range(size):
                miss -= terms.slopes[0, k, i] * steps[0, i]
            seen += found[k, SEEN]
            agreeing += found[k, STRENGTH] > 0.5 and miss * miss < 2 * found[k, VARIANCE]
    return parameters, doubt, seen / care.rays, agreeing / max(seen, 1.0), _typical_shade(found[care.rays :])


@kernel
def _blended(doubt: np.ndarray, first: np.ndarray, round_: int) -> np.ndarray:
    out = doubt.copy()
    for i in range(WEIGHTS if round_ else 0):
        for j in range(WEIGHTS):
            out[i, j] += GATE_KEPT**round_ * first[i, j]
    return out


@part
def _typical_shade(found: np.ndarray) -> float:
    total, count = 0.0, 0
    for k in range(len(found)):
        total += found[k, STRENGTH]
        count += found[k, STRENGTH] > 0
    return total / count if count >= 3 else 0.0
