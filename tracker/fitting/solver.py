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


class Solution(NamedTuple):
    steps: np.ndarray  # (views, parameters); the shared part is the same for all
    information: np.ndarray  # (views, parameters, parameters)
    covariance: np.ndarray  # of the shared parameters, with the poses free
    pose_by_shared: np.ndarray  # (views, 3, shared): how each pose would change with them


ROBUST_SDS = 2.0
REWEIGHTINGS = 3


@kernel
def solve(terms: Terms, prior: np.ndarray, pulls: np.ndarray, absolute: bool | np.bool_) -> Solution:
    """Every view has the information `prior`, and its row of `pulls` is that times the way to the prior's mean.
    The loss is Cauchy's. With `absolute` it is the sum of distances [19, 20], and the second half of each view's
    terms holds the other components of the first.
    """
    views, points, size = terms.slopes.shape
    shared = size - POSE
    steps, information = np.zeros((views, size)), np.empty((views, size, size))
    weighted, gradients, squares = np.empty((points, size)), np.empty((views, size)), np.empty(points)
    alone, by_shared = np.empty((views, POSE)), np.empty((views, POSE, shared))  # a pose's step, but for a shared one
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
            _eliminate_pose(own, inverse(own[:POSE, :POSE]), pull, alone[view], by_shared[view], normal, gradient)
        common, covariance = np.zeros(shared), inverse(normal)
        for i in range(shared):
            for j in range(shared):
                common[i] += covariance[i, j] * gradient[j]
        for view in range(views):
            for i in range(POSE):
                steps[view, i] = alone[view, i]
                for j in range(shared):
                    steps[view, i] += by_shared[view, i, j] * common[j]
            for j in range(shared):
                steps[view, POSE + j] = common[j]
    return Solution(steps, information, covariance, by_shared)


@part
def _eliminate_pose(
    own: np.ndarray, of_pose: np.ndarray, pull: np.ndarray, alone: np.ndarray, by_shared: np.ndarray,
    normal: np.ndarray, gradient: np.ndarray,
) -> None:  # fmt: skip
    """Add one view's Schur complement to the shared normal equations. `of_pose` inverts its pose's block."""
    for i in range(POSE):
        a, b, c = of_pose[i, 0], of_pose[i, 1], of_pose[i, 2]
        alone[i] = a * pull[0] + b * pull[1] + c * pull[2]
        for j in range(len(normal)):
            by_shared[i, j] = -a * own[0, POSE + j] - b * own[1, POSE + j] - c * own[2, POSE + j]
    for i in range(len(normal)):
        row = own[POSE + i]
        a, b, c = row[0], row[1], row[2]
        gradient[i] += pull[POSE + i] - a * alone[0] - b * alone[1] - c * alone[2]
        for j in range(len(normal)):
            normal[i, j] += row[POSE + j] + a * by_shared[0, j] + b * by_shared[1, j] + c * by_shared[2, j]
