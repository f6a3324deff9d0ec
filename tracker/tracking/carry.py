"""The compiled step that updates many vehicles from one frame: by the pattern on each body, then by its outline."""

from typing import NamedTuple

import numpy as np

from tracker.compiled import brief, kernel
from tracker.fitting.flow import body_points, ground_shift
from tracker.fitting.frame_fit import fit_frame, for_size
from tracker.fitting.measure import Care, Setting
from tracker.fitting.outline import HEADING, X, Y
from tracker.fitting.view import View, as_seen_by
from tracker.shape.mesh import Mesh
from tracker.tracking.body import limit_size
from tracker.tracking.motion import FITTED, SPEED, image_velocity, take_fit, take_shift
from tracker.tracking.support import support

COHERENT = 0.5  # share of a pattern that moved as one
# Columns of the orders: a vehicle's kind and slot, the time since its last look, its area then, the rounds of
# fitting, and the coherence above which its outline is not fitted.
KIND, SLOT, ELAPSED_S, AREA_PX, ROUNDS, RESTS_ABOVE = range(6)


class Convoy(NamedTuple):
    """A row for each vehicle."""

    states: np.ndarray
    covariances: np.ndarray
    outlines: np.ndarray  # as predicted
    nearer: np.ndarray
    orders: np.ndarray


class Outcome(NamedTuple):
    """A row of what `carry` returns."""

    coherence: float
    across_px_s: float
    down_px_s: float
    area_px: float  # these four are `support`'s
    shown_px: float
    own_px: float
    changed_px: float
    is_fitted: float  # if not, the rest are 0
    is_strained: float
    seen: float  # these three are `fit_frame`'s
    agreement: float
    shade: float


_COLUMNS = len(Outcome._fields)


@kernel
def carry(
    meshes: list[Mesh],
    size_ranges: np.ndarray,
    convoy: Convoy,
    common: View,
    last_luma: np.ndarray,
    setting: Setting,
    care: Care,
) -> np.ndarray:
    """Update the states and covariances in place, and return a table of Outcomes."""
    outcomes = np.zeros((len(convoy.states), _COLUMNS))
    for k in range(len(outcomes)):
        state, covariance, orders, out = convoy.states[k], convoy.covariances[k], convoy.orders[k], outcomes[k]
        view, kind = as_seen_by(common, int(orders[SLOT]), convoy.nearer[k]), int(orders[KIND])
        out[0] = take_flow(state, covariance, convoy.outlines[k], view, last_luma, setting.lens, orders[ELAPSED_S])
        if out[0] <= orders[RESTS_ABOVE]:
            mesh, doubt = meshes[kind], covariance[FITTED:, FITTED:].copy()
            parameters, fitted, out[9], out[10], out[11] = fit_frame(
                mesh, state[FITTED:], doubt, view, setting, for_size(care, orders[AREA_PX]), int(orders[ROUNDS])
            )
            out[7], out[8] = 1.0, limit_size(parameters, size_ranges[kind])
            take_fit(state, covariance, parameters, fitted)
        out[1], out[2] = image_velocity(state, setting.lens)
        out[3], out[4], out[5], out[6] = support(convoy.outlines[k], view)
    return outcomes


@brief
def take_flow(
    state: np.ndarray, covariance: np.ndarray, outline: np.ndarray, view: View, last_luma: np.ndarray, lens: np.ndarray,
    elapsed_s: float,
) -> float:  # fmt: skip
    """Update in place with the move of the pattern on its body; return the share of that which moved as one."""
    heading, guess, reach_m = FITTED + HEADING, np.zeros(2), np.empty(2)
    guess[0] = state[SPEED] * elapsed_s
    reach_m[0] = 2.5 * abs(elapsed_s) * np.sqrt(covariance[SPEED, SPEED]) + 0.03
    reach_m[1] = 2 * abs(guess[0]) * np.sqrt(covariance[heading, heading]) + 0.03
    points = body_points(state[FITTED:], outline, view, lens)
    shift, information, coherent = ground_shift(points, view.luma, last_luma, lens, state[heading], guess, reach_m)
    if coherent > COHERENT:
        cos, sin, ahead_m = np.cos(state[heading]), np.sin(state[heading]), 0.0
        for k in range(len(points)):
            ahead_m += cos * (points[k, X] - state[FITTED + X]) + sin * (points[k, Y] - state[FITTED + Y])
        take_shift(state, covariance, elapsed_s, shift, information, ahead_m / len(points))
    return coherent
