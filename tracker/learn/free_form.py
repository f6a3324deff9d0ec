"""A surface with no learned modes: a rounded box whose control points move freely, but smoothly and symmetrically."""

from functools import cache

import numpy as np
from scipy.linalg import block_diag

from tracker.shape.mesh import FINE, Mesh, mesh_of, vertices
from tracker.shape.model import Family
from tracker.shape.pdm import PointModel
from tracker.shape.resample import COLUMNS, MIRROR, ROWS, evenly_spaced, fit_spline
from tracker.shape.spline import AROUND, CONTROL_POINTS, RINGS

AXLES = 2
BOX_SQUARENESS = 6.0  # the exponent of a superellipsoid
CLEARANCE = 0.6  # in tyre radii
ACROSS_REACH, ACROSS_FREEDOM = 2.0, 0.6  # from side to side a body changes more slowly, and less

LOOSE_SIZE_M, LOOSE_SIZE_SD, LOOSE_MODES = np.array([3.6, 1.7, 2.0]), 0.25, 12
LOOSE_FREEDOM_M, LOOSE_REACH_M = np.array([0.18, 0.12, 0.48]), 1.2


def rounded_box(size_m: np.ndarray, wheels: np.ndarray) -> np.ndarray:
    """A shape vector, of which `wheels` is the end."""
    along, around = np.meshgrid(np.linspace(0, np.pi, ROWS), np.linspace(0, np.pi, COLUMNS), indexing="ij")
    ball = np.stack([-np.cos(along), np.sin(along) * np.sin(around), np.sin(along) * np.cos(around)], -1)
    box = ball / np.linalg.norm(ball, BOX_SQUARENESS, axis=-1, keepdims=True)
    floor_m = CLEARANCE * wheels[1, 2] / 2
    grid = box * (size_m - (0, 0, floor_m)) / 2 + (0, 0, (size_m[2] + floor_m) / 2)
    return np.vstack([fit_spline(evenly_spaced(grid)), wheels])


@cache
def freedoms() -> np.ndarray:
    """(freedoms, points, 3): each moves one control point and its mirror image by a metre along one axis; then each
    axle along the body, and its tyres outward."""
    rings = 1 + np.arange(RINGS * AROUND).reshape(RINGS, AROUND)
    twins = np.concatenate([[0], rings[:, -np.arange(AROUND)].ravel(), [CONTROL_POINTS - 1]])
    moves = []
    for point, twin in enumerate(twins):
        for axis in range(3):
            if point < twin or (point == twin and axis != 1):
                moves.append(np.zeros((CONTROL_POINTS + 2 * AXLES, 3)))
                moves[-1][[point, twin], axis] = 1, MIRROR[axis]
    for axle, axis in np.ndindex(AXLES, 2):
        moves.append(np.zeros_like(moves[0]))
        moves[-1][CONTROL_POINTS + 2 * axle :][:2, axis] = 1
    return np.array(moves)


def free_mesh(shape: np.ndarray) -> Mesh:
    """`shape` at its own size, with the freedoms for modes."""
    mean = np.ascontiguousarray(vertices(shape, FINE).T, np.float32)
    return mesh_of(mean, _mesh_modes(), AXLES, FINE, np.inf)


def smoothness(shape: np.ndarray, reach_m: float) -> np.ndarray:
    """The covariance of freedoms that move by about a metre: points within reach of each other move alike."""
    points, axes = _moved()
    places = shape[points] / (1, ACROSS_REACH, 1)
    apart = np.sqrt(3) * np.linalg.norm(places[:, None] - places, axis=-1) / reach_m
    on_body = points < CONTROL_POINTS
    # An axle slides by itself, but its tyres stay with the body's side.
    together = (axes[:, None] == axes) & ((on_body[:, None] == on_body) | (axes == 1))
    # Nothing crosses the plane of symmetry, so moves across fade toward it.
    gain = np.where(axes == 1, ACROSS_FREEDOM * shape[points, 1] / shape[:, 1].max(), 1)
    return ((1 + apart) * np.exp(-apart) * together + 0.01 * np.eye(len(points))) * np.outer(gain, gain)


def loose_family() -> Family:
    """A box of no particular size that bends in its smoothest ways, to track a kind that no family knows yet."""
    length_m, width_m, height_m = LOOSE_SIZE_M
    tyre = np.array([(0, width_m / 2, 0), (height_m / 6, 0.38 * width_m, height_m / 3)])
    box = rounded_box(LOOSE_SIZE_M, np.vstack([tyre + (end * 0.3 * length_m, 0, 0) for end in (-1, 1)]))
    # Only the upper body bends: were the floor as free, nothing would say how far away the vehicle is.
    points, axes = _moved()
    freedom_m = LOOSE_FREEDOM_M[axes] * (box[points, 2] / height_m).clip(0.1, 1) * (points < CONTROL_POINTS)
    directions, variances, _ = np.linalg.svd(smoothness(box, LOOSE_REACH_M) * np.outer(freedom_m, freedom_m))
    modes = np.tensordot((directions * np.sqrt(variances)).T[:LOOSE_MODES], freedoms(), 1)
    model = PointModel(box / LOOSE_SIZE_M, modes / LOOSE_SIZE_M, variances[:LOOSE_MODES] / variances.sum())
    mean = np.append(np.log(LOOSE_SIZE_M), np.zeros(LOOSE_MODES))
    covariance = block_diag(LOOSE_SIZE_SD**2 * (1 + np.eye(3)) / 2, np.eye(LOOSE_MODES))
    return Family("loose", model, np.array(["unknown"]), np.array([""]), np.ones(1), mean[None], covariance[None])


@cache
def _mesh_modes() -> np.ndarray:
    return np.ascontiguousarray([vertices(move, FINE).T for move in freedoms()], np.float32)


def _moved() -> tuple[np.ndarray, ...]:
    """The point and the axis of each freedom."""
    return np.unravel_index(freedoms().reshape(len(freedoms()), -1).argmax(1), freedoms().shape[1:])
