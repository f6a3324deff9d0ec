"""A vehicle's state between frames: it rolls along an arc, and what is known of its shape slowly fades.

The state is speed and curvature, then the fit's parameters. Pose and shape share one covariance because a longer
vehicle farther off can have the same outline.
"""

from functools import cache
from importlib import import_module
from types import ModuleType

import numpy as np

from tracker.compiled import brief, kernel, part
from tracker.fitting.outline import HEADING, LOG_SIZE, X, Y
from tracker.geometry.inverse import inverse
from tracker.geometry.lens import project

SPEED, CURVATURE, FITTED = 0, 1, 2

ACCELERATION_NOISE = 3.0  # (m/s)^2 gained each second
SIDEWAYS_ACCELERATION_MS2 = 2.5
TIGHTEST_CURVATURE = 0.15  # per metre
SWERVE_PER_M = 1.0
CURVE_LENGTH_M = 8.0
SLIP_NOISE = 0.002  # m^2 gained each metre
SHAPE_MEMORY_S = 6.0  # the same flaw of the model recurs in every frame, so it must not add up to certainty
CRAWL_MS = 4.0  # below this a vehicle shows itself anew more slowly, so its shape is kept for longer
FLOW_SCALE_ERROR = 0.05


def predicted(
    state: np.ndarray, covariance: np.ndarray, shape_mean: np.ndarray, shape_covariance: np.ndarray, elapsed_s: float
) -> tuple[np.ndarray, np.ndarray]:
    transition, offset, noise = _linearise(state, shape_mean, shape_covariance, elapsed_s)
    return _kalman().predict(state, covariance, transition, noise, offset)


@cache
def _kalman() -> ModuleType:
    """It loads all of scipy.stats, which commands that track nothing should not wait for."""
    return import_module("filterpy.kalman")


@brief
def usual_curvature(speed_ms: float) -> float:
    return min(TIGHTEST_CURVATURE, SIDEWAYS_ACCELERATION_MS2 / (speed_ms * speed_ms + 1e-3))


@part
def image_velocity(state: np.ndarray, lens: np.ndarray) -> tuple[float, float]:
    x, y, heading, step_s = state[FITTED + X], state[FITTED + Y], state[FITTED + HEADING], 0.01
    u, v = project(lens, x, y, 0.7)
    u1, v1 = project(
        lens, x + step_s * state[SPEED] * np.cos(heading), y + step_s * state[SPEED] * np.sin(heading), 0.7
    )
    return (u1 - u) / step_s, (v1 - v) / step_s


@brief
def _linearise(
    state: np.ndarray, shape_mean: np.ndarray, shape_covariance: np.ndarray, elapsed_s: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size, x, y, heading = len(state), FITTED + X, FITTED + Y, FITTED + HEADING
    transition, noise, new = np.zeros((size, size)), np.zeros((size, size)), state.copy()
    for i in range(size):
        transition[i, i] = 1.0
    driven, span_s = state[SPEED] * elapsed_s, abs(elapsed_s)
    course = state[heading] + 0.5 * driven * state[CURVATURE]
    cos, sin = np.cos(course), np.sin(course)
    kept = np.exp(-abs(driven) / CURVE_LENGTH_M)
    new[x], new[y] = state[x] + driven * cos, state[y] + driven * sin
    new[heading], new[CURVATURE] = state[heading] + driven * state[CURVATURE], kept * state[CURVATURE]
    transition[x, SPEED], transition[y, SPEED] = elapsed_s * cos, elapsed_s * sin
    transition[x, heading], transition[y, heading] = -driven * sin, driven * cos
    transition[x, CURVATURE], transition[y, CURVATURE] = -0.5 * driven * driven * sin, 0.5 * driven * driven * cos
    transition[heading, SPEED], transition[heading, CURVATURE] = elapsed_s * state[CURVATURE], driven
    transition[CURVATURE, CURVATURE] = kept
    push = ((SPEED, 1.0), (x, 0.5 * elapsed_s * cos), (y, 0.5 * elapsed_s * sin))
    for i, first in push:
        for j, second in push:
            noise[i, j] = ACCELERATION_NOISE * span_s * first * second
    slip = SLIP_NOISE * (abs(driven) + span_s)
    noise[x, x] += slip
    noise[y, y] += slip
    noise[heading, heading] = 1e-4 * span_s
    noise[CURVATURE, CURVATURE] = (1 - kept * kept) * usual_curvature(state[SPEED]) ** 2
    remembered, first_shape = np.exp(-min(span_s, abs(driven) / CRAWL_MS) / SHAPE_MEMORY_S), FITTED + LOG_SIZE
    for i in range(size - first_shape):
        transition[first_shape + i, first_shape + i] = remembered
        new[first_shape + i] = shape_mean[i] + remembered * (state[first_shape + i] - shape_mean[i])
        for j in range(size - first_shape):
            noise[first_shape + i, first_shape + j] = (1 - remembered * remembered) * shape_covariance[i, j]
    for i in range(size):
        for j in range(size):
            new[i] -= transition[i, j] * state[j]
    return transition, new, noise


@brief
def take_shift(
    state: np.ndarray, covariance: np.ndarray, elapsed_s: float, shift: np.ndarray, information: np.ndarray,
    ahead_m: float,
) -> None:  # fmt: skip
    """Update in place with a measured move, along the heading and to its left, over the last `elapsed_s`.

    It is of a place `ahead_m` in front of the centre, which swings out or in as the vehicle turns.
    """
    size, driven, heading = len(state), state[SPEED] * elapsed_s, FITTED + HEADING
    bend = driven * (ahead_m - 0.5 * driven)
    spread, total = np.empty((2, size)), information.copy()
    for k in range(size):
        spread[0, k] = elapsed_s * covariance[SPEED, k]
        spread[1, k] = driven * covariance[heading, k] + bend * covariance[CURVATURE, k]
    total[0, 0], total[1, 1] = total[0, 0] + 1e-3, total[1, 1] + 1e-3
    total = inverse(total)
    for i in range(2):
        total[i, 0] += elapsed_s * spread[i, SPEED]
        total[i, 1] += driven * spread[i, heading] + bend * spread[i, CURVATURE]
        total[i, i] += (FLOW_SCALE_ERROR * driven) ** 2 + 1e-4
    weight, along, left = inverse(total), shift[0] - driven, shift[1] - bend * state[CURVATURE]
    pull = weight[0, 0] * along + weight[0, 1] * left, weight[1, 0] * along + weight[1, 1] * left
    trust = 1 / (1 + ((along * pull[0] + left * pull[1]) / 12) ** 2)
    for i in range(size):
        state[i] += trust * (spread[0, i] * pull[0] + spread[1, i] * pull[1])
        first = trust * (spread[0, i] * weight[0, 0] + spread[1, i] * weight[1, 0])
        second = trust * (spread[0, i] * weight[0, 1] + spread[1, i] * weight[1, 1])
        for j in range(size):
            covariance[i, j] -= first * spread[0, j] + second * spread[1, j]


@brief
def take_fit(state: np.ndarray, covariance: np.ndarray, parameters: np.ndarray, fitted_covariance: np.ndarray) -> None:
    """Update in place with a fit that started from this state; speed and curvature follow by their correlation."""
    size = len(parameters)
    regression = _product(covariance[:FITTED, FITTED:].copy(), inverse(covariance[FITTED:, FITTED:]))
    cross = _product(regression, fitted_covariance)
    for i in range(FITTED):
        for j in range(FITTED):
            for k in range(size):
                covariance[i, j] += regression[j, k] * (cross[i, k] - covariance[i, FITTED + k])
        for k in range(size):
            state[i] += regression[i, k] * (parameters[k] - state[FITTED + k])
    covariance[1, 0] = covariance[0, 1]
    # A heading that keeps needing correction is a sharper turn than was allowed for.
    covariance[CURVATURE, CURVATURE] += (SWERVE_PER_M * (parameters[HEADING] - state[FITTED + HEADING])) ** 2
    for k in range(size):
        state[FITTED + k] = parameters[k]
        for i in range(FITTED):
            covariance[i, FITTED + k] = covariance[FITTED + k, i] = cross[i, k]
        for j in range(size):
            covariance[FITTED + k, FITTED + j] = 0.5 * (fitted_covariance[k, j] + fitted_covariance[j, k])


@kernel
def _product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    out = np.zeros((len(first), second.shape[1]))
    for i in range(len(first)):
        for k in range(len(second)):
            for j in range(second.shape[1]):
                out[i, j] += first[i, k] * second[k, j]
    return out
