"""The one solver: robust Gauss-Newton over a pose for each view and the parameters that all views share."""

from typing import NamedTuple

import numpy as np

from tracker.compiled import kernel, part
from tracker.fitting.outline import POSE
from tracker.geometry.inverse import inverse


class Terms(NamedTuple):
    """The linearised residuals of each view: slopes @ step should equal moves."""

    slopes: np.ndarray  # (views, points, parameters)
    moves: np.ndarray  # (views, points)
    variances: np.ndarray  # (views, points); infinite for a point that takes no part
    shares: np.ndarray  # (views,): how much of an independent measurement each point is


ROBUST_SDS = 2.0
REWEIGHTINGS = 3


@kernel
def solve(terms: Terms, prior: np.ndarray, pulls: np.ndarray, absolute: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each view's step, whose shared part is the same for all, and each view's information matrix.

    Every view has the information `prior`, and its row of `pulls` is that times the way to the prior's mean.
    The loss is Cauchy's. With `absolute` it is the sum of distances [19, 20], and the second half of each view's
    terms holds the other components of the first.
    """
    views, points, size = terms.slopes.shape
    shared = size - POSE
    steps, information = np.zeros((views, size)), np.empty((views, size, size))
    weighted, gradients, squares = np.empty((points, size)), np.empty((views, size)), np.empty(points)
    eliminated = np.empty((views, POSE, size))  # each pose's step for no shared step, then how a shared step alters it
    for round_ in range(REWEIGHTINGS):
        normal, gradient = np.zeros((shared, shared)), np.zeros(shared)
        for view in range(views):
            rows, step, pull = terms.slopes[view], steps[view], gradients[view]
            for i in range(size):
                pull[i] = pulls[view, i]
            for k in range(points):
                miss = terms.moves[view, k]
                for i in range(size):
                    miss -= rows[k, i] * step[i]
                squares[k] = miss * miss / terms.variances[view, k]
            used = 0
            for k in range(points):
                variance, move = terms.variances[view, k], terms.moves[view, k]
                if variance == np.inf:
                    continue
                off = squares[k] + (squares[k - points // 2] if absolute else 0.0)
                # The first round is lenient: before any step, a large move is not yet an outlier.
                trust = 1 / np.sqrt(off + 0.1) if absolute else 1 / (1 + off / (ROBUST_SDS**2 * (1 if round_ else 4)))
                root = np.sqrt(terms.shares[view] * trust / variance)
                for i in range(size):
                    weighted[used, i] = root * rows[k, i]
                    pull[i] += weighted[used, i] * root * move
                used += 1
            own = information[view]
            product = weighted[:used].T @ weighted[:used]
            for i in range(size):
                for j in range(size):
                    own[i, j] = prior[i, j] + product[i, j]
            _eliminate_pose(own, inverse(own[:POSE, :POSE]), pull, eliminated[view], normal, gradient)
        common, covariance = np.zeros(shared), inverse(normal)
        for i in range(shared):
            for j in range(shared):
                common[i] += covariance[i, j] * gradient[j]
        for view in range(views):
            for i in range(POSE):
                steps[view, i] = eliminated[view, i, 0]
                for j in range(shared):
                    steps[view, i] -= eliminated[view, i, POSE + j] * common[j]
            for j in range(shared):
                steps[view, POSE + j] = common[j]
    return steps, information


@part
def _eliminate_pose(
    own: np.ndarray, of_pose: np.ndarray, pull: np.ndarray, kept: np.ndarray, normal: np.ndarray, gradient: np.ndarray
) -> None:
    """Add one view's Schur complement to the shared normal equations. `of_pose` inverts its pose's block."""
    size = len(own)
    for i in range(POSE):
        kept[i, 0] = of_pose[i, 0] * pull[0] + of_pose[i, 1] * pull[1] + of_pose[i, 2] * pull[2]
        for j in range(POSE, size):
            kept[i, j] = of_pose[i, 0] * own[0, j] + of_pose[i, 1] * own[1, j] + of_pose[i, 2] * own[2, j]
    for i in range(POSE, size):
        a, b, c = own[0, i], own[1, i], own[2, i]
        gradient[i - POSE] += pull[i] - a * kept[0, 0] - b * kept[1, 0] - c * kept[2, 0]
        for j in range(POSE, size):
            normal[i - POSE, j - POSE] += own[i, j] - a * kept[0, j] - b * kept[1, j] - c * kept[2, j]
