"""Bring a vehicle's state to where its outline fills a box."""

from typing import NamedTuple

import numpy as np

from tracker.fitting.outline import LOG_SIZE, WEIGHTS
from tracker.tracking.body import Body, limit_size
from tracker.tracking.final.record import image_boxes
from tracker.tracking.motion import FITTED
from tracker.tracking.witness.claims import OUTWARD, Claim

ROUNDS = 3
NUDGE = 0.01
BOX_ERROR, LEAST_ERROR_PX = 0.05, 0.8  # the first as a share of the box's side
HIDDEN_ERROR = 8.0  # times as much, where the vehicle may go on unseen


class Placed(NamedTuple):
    body: Body
    state: np.ndarray
    covariance: np.ndarray
    cost: float  # half the squared distance from both the start and the box, in deviations


def box_of(body: Body, state: np.ndarray, lens: np.ndarray) -> np.ndarray:
    return _boxes(body, state[FITTED:], state[None, FITTED : FITTED + LOG_SIZE], lens)[0]


def fit_box(body: Body, start: np.ndarray, covariance: np.ndarray, claim: Claim, lens: np.ndarray) -> Placed:
    """An iterated Kalman update, so speed follows by its correlation."""
    sides = np.tile(claim.edges[2:] - claim.edges[:2], 2)
    state, used = start, slice(FITTED, FITTED + WEIGHTS)
    for _ in range(ROUNDS):
        edges, slopes = _with_slopes(body, state[FITTED:], lens)
        is_beyond = claim.is_open & (OUTWARD * (edges - claim.edges) > 0)
        errors = np.hypot(BOX_ERROR / np.sqrt(2 * claim.score) * sides, LEAST_ERROR_PX) * np.where(
            is_beyond, HIDDEN_ERROR, 1
        )
        miss = claim.edges - edges + slopes @ (state - start)[used]
        spread = covariance[:, used] @ slopes.T
        weight = np.linalg.inv(slopes @ spread[used] + np.diag(errors**2))
        state = start + spread @ weight @ miss
    limit_size(state[FITTED:], body.size_range)
    return Placed(body, state, covariance - spread @ weight @ spread.T, float(miss @ weight @ miss) / 2)


def _with_slopes(body: Body, parameters: np.ndarray, lens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The box, and how it changes with the pose and the size."""
    poses = parameters[:LOG_SIZE] + NUDGE * np.eye(LOG_SIZE + 1, LOG_SIZE, -1)
    resized = parameters + NUDGE * np.eye(WEIGHTS - LOG_SIZE, len(parameters), LOG_SIZE)
    boxes = np.vstack(
        [_boxes(body, parameters, poses, lens), *(_boxes(body, each, poses[:1], lens) for each in resized)]
    )
    return boxes[0], (boxes[1:] - boxes[0]).T / NUDGE


def _boxes(body: Body, parameters: np.ndarray, poses: np.ndarray, lens: np.ndarray) -> np.ndarray:
    return image_boxes(body.mesh, parameters[LOG_SIZE:], np.ascontiguousarray(poses), lens)
