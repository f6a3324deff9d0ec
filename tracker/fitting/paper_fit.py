"""Shen and Hogg's fit to one frame, equations [19] to [22]: scale and position, then shape, along rays."""

import numpy as np

from tracker.fitting.measure import Care, Setting, measure
from tracker.fitting.outline import LOG_SIZE, NO_SUN, NORMAL, RAY, WEIGHTS, X, Y, slopes
from tracker.fitting.search import MOVE, SEEN, VARIANCE
from tracker.fitting.solver import Terms, solve
from tracker.fitting.view import View
from tracker.shape.mesh import Mesh
from tracker.shape.pdm import limit_weights

ROUNDS = 2
HELD, FREE = 1e9, 1e-2  # the information that keeps a direction still, and that which only keeps it finite


def fit_as_printed(
    mesh: Mesh, mean: np.ndarray, covariance: np.ndarray, view: View, setting: Setting, care: Care
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """`fit_frame` with no prior and no joint step. The heading stays as the trajectory gave it."""
    size, rays = len(mean), care.rays
    parameters, axes = mean.copy(), np.eye(size)
    scale = axes[LOG_SIZE:WEIGHTS].sum(0) / np.sqrt(3)
    # The report's modes hold a vehicle's proportions; here those are the sizes, less their common scale.
    placing = np.diag(axes[X] + axes[Y]) + np.outer(scale, scale)
    shaping = np.diag(axes[LOG_SIZE:].sum(0)) - np.outer(scale, scale)
    rows, spare = np.zeros((1, 2 * rays, size)), np.empty(rays)
    for free in (placing, shaping) * ROUNDS:
        outline, found, share = measure(mesh, parameters, covariance, view, setting, care, rows[0, :rays])
        normal, ray = outline[:, NORMAL:RAY].copy(), outline[:, RAY : RAY + 2]
        by_normal = rows[0, :rays] * np.sqrt(share / found[:, VARIANCE, None])
        for direction, block in ((ray, rows[0, :rays]), (ray[:, ::-1] * [1, -1], rows[0, rays:])):
            outline[:, NORMAL:RAY] = direction
            slopes(mesh, parameters, setting.lens, NO_SUN, outline, block, spare)
        moves = np.append(found[:, MOVE] / np.maximum((normal * ray).sum(1), 0.3), np.zeros(rays))
        variances = np.tile(np.where(np.isfinite(found[:, VARIANCE]), 1.0, np.inf), 2)
        terms = Terms(rows, moves[None], variances[None], np.ones(1))
        damping = HELD * (axes - free) + FREE * free @ np.linalg.inv(covariance) @ free + 1e-6 * axes
        parameters += solve(terms, damping, np.zeros((1, size)), True)[0][0]
        limit_weights(parameters[WEIGHTS:], mesh.radius)
    seen = found[:, SEEN].sum()
    agreement = (found[:, MOVE] ** 2 < 2 * found[:, VARIANCE])[np.isfinite(found[:, VARIANCE])].sum() / max(seen, 1)
    return parameters, np.linalg.inv(np.linalg.inv(covariance) + by_normal.T @ by_normal), seen / rays, agreement
