"""A vehicle's left mirrors its right, so a lamp and its twin lie square across its way, whatever its shape.

An outline says what is square only through the model's corners, and rounder or sharper cars bend that by degrees.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import softmax

from tracker.calibrate.mount import NUDGE
from tracker.calibrate.straight_edges import slants
from tracker.fitting.outline import HEADING, POSE, posed
from tracker.fitting.view import View
from tracker.geometry.camera import Camera
from tracker.shape.mesh import FINE
from tracker.shape.model import Family

LEAST_FACING = 0.25  # the cosine at which both patches must be seen
SHORTEST_PX, STEP_PX = 14.0, 0.7  # of a pair, and between a patch's samples; in the view's own pixels
HALF_PATCH, HALF_SEARCH = 7, 11  # samples
MOST_TRIED, MOST_PAIRS = 120, 28  # in each view
LEAST_CONTRAST, LEAST_LIKENESS = 8.0, 0.85
LIKENESS_SD = 0.02
# A patch that can slide along a bumper has no one twin, and the bumper's curve would tilt the pair.
VAGUEST_STEPS = 2.0
MATCH_SD_PX = 0.3
INDEPENDENT_PAIRS = 8.0  # in a view, as patches overlap
LEAN_SD = np.radians(0.6)  # that all the pairs of a vehicle share, as from its load or the camber
MIRROR = np.array([1.0, -1.0, 1.0])


class Twins(NamedTuple):
    views: np.ndarray  # the number of each pair's
    pixels: np.ndarray  # (pairs, 2, 2) in the working picture
    sds: np.ndarray  # of each pair's direction there, in radians


NO_TWINS = Twins(np.zeros(0, int), np.zeros((0, 2, 2)), np.zeros(0))


def find_twins(camera: Camera, family: Family, shape: np.ndarray, poses: np.ndarray, views: Sequence[View]) -> Twins:
    mesh = family.mesh(FINE, len(shape) - 3)
    corners = posed(mesh, np.r_[np.zeros(POSE), shape]).T[mesh.faces[mesh.faces.max(1) < mesh.body_vertices]]
    corners = corners[corners[..., 1].min(1) > 0]
    normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    rows = [
        (number, *pair)
        for number, (view, pose) in enumerate(zip(views, poses, strict=True))
        for pair in _pairs_in(view, camera, pose, corners.mean(1), normals)
    ]
    table = np.reshape(rows, (-1, 6))
    return Twins(table[:, 0].astype(int), table[:, 1:5].reshape(-1, 2, 2), table[:, 5])


def twin_terms(twins: Twins, cameras: Sequence[Camera], headings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The information and the pull on each view's heading, then on each nudge that makes the later `cameras`."""

    def misses_by(camera: Camera, turn: float = 0.0) -> np.ndarray:
        turns = headings[twins.views, None] + turn
        return slants(camera, twins.pixels, np.dstack([-np.sin(turns), np.cos(turns), 0 * turns]))[:, 0]

    misses = misses_by(cameras[0])
    by_heading, *by_camera = ([misses_by(cameras[0], NUDGE), *map(misses_by, cameras[1:])] - misses) / NUDGE
    slopes = np.column_stack([by_heading[:, None] * np.eye(len(headings))[twins.views], *by_camera])
    shares = np.minimum(1.0, INDEPENDENT_PAIRS / np.bincount(twins.views)[twins.views])
    weights = shares / (twins.sds**2 + (misses - np.median(misses)) ** 2 / 2)
    # The lean is eliminated.
    weighted = weights * (slopes.T - (weights @ slopes)[:, None] / (weights.sum() + LEAN_SD**-2))
    return weighted @ slopes, -weighted @ misses


def _pairs_in(
    view: View, camera: Camera, pose: np.ndarray, places: np.ndarray, normals: np.ndarray
) -> list[list[float]]:
    """`places` and `normals` are of the body's left half. Each row is two pixels and a deviation."""
    turn = cv2.Rodrigues(np.array([0.0, 0.0, pose[HEADING]]))[0]
    origin, zoom = np.append(pose[:2], 0.0), np.reshape(view.zoom, (2, 2))
    sights = np.array([(camera.position_m - origin) @ turn * side - places for side in (1, MIRROR)])
    shows = np.flatnonzero(((sights * normals).sum(-1) > LEAST_FACING * np.linalg.norm(sights, axis=-1)).all(0))
    shows = shows[:: len(shows) // MOST_TRIED + 1]
    places, normals = places[shows], normals[shows]
    across = [0, 1, 0] - normals[:, 1:2] * normals
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    frames = places[:, None] + 0.01 * np.stack([0 * across, across, np.cross(normals, across)], 1)
    seen = camera.image_from_world(np.array([frames, frames * MIRROR]) @ turn.T + origin) * zoom[:, 0] + zoom[:, 1]
    middles, axes = seen[:, :, 0], seen[:, :, 1:] - seen[:, :, :1]  # by side and pair
    steps_cm = STEP_PX / np.linalg.norm(axes, axis=-1).mean(0)
    axes = axes * steps_cm[..., None]
    reach_px = (HALF_PATCH + HALF_SEARCH) * STEP_PX
    inside = ((middles > reach_px) & (middles < np.array(view.luma.shape[::-1]) - reach_px)).all((0, 2))
    tried = np.flatnonzero(inside & (np.linalg.norm(middles[1] - middles[0], axis=1) > SHORTEST_PX))
    if not len(tried):
        return []
    patches = _sampled(view.luma, middles[0, tried], axes[0, tried], HALF_PATCH)
    contrasts = np.abs(np.diff(patches, axis=1)).sum(1).mean(1)
    best = np.argsort(-contrasts, kind="stable")[:MOST_PAIRS]
    best = best[patches[best].std((1, 2)) > LEAST_CONTRAST]
    if not len(chosen := tried[best]):
        return []
    middles, axes = middles[:, chosen], axes[1, chosen]
    windows = _sampled(view.luma, middles[1], axes, HALF_PATCH + HALF_SEARCH)
    likeness = np.array(
        [cv2.matchTemplate(*pair, cv2.TM_CCOEFF_NORMED) for pair in zip(windows, patches[best], strict=True)]
    )
    likeness, grid = likeness.reshape(len(chosen), -1), _grid(HALF_SEARCH).reshape(-1, 2)
    odds = softmax(likeness / LIKENESS_SD, axis=1)
    candidates = middles[1, :, None] + grid @ axes
    twins = np.einsum("pc,pci->pi", odds, candidates)
    spans = (twins - middles[0]) @ [1, 1j]
    aside = (((candidates - twins[:, None]) @ [1, 1j]) * (spans.conj() / np.abs(spans))[:, None]).imag
    sds = np.sqrt((odds * aside**2).sum(1) + MATCH_SD_PX**2) / np.abs(spans)
    is_sharp = odds @ grid[:, 0] ** 2 - (odds @ grid[:, 0]) ** 2 < VAGUEST_STEPS**2
    found = is_sharp & (likeness.max(1) > LEAST_LIKENESS) & (np.abs(odds @ grid).max(1) < HALF_SEARCH - VAGUEST_STEPS)
    pixels = (np.stack([middles[0], twins], 1) - zoom[:, 1]) / zoom[:, 0]
    return np.column_stack([pixels.reshape(-1, 4), sds])[found].tolist()


def _grid(half: int) -> np.ndarray:
    return np.stack(np.meshgrid(*[np.arange(-half, half + 1.0)] * 2), -1)


def _sampled(luma: np.ndarray, middles: np.ndarray, axes: np.ndarray, half: int) -> np.ndarray:
    pixels = (middles[:, None] + _grid(half).reshape(-1, 2) @ axes).astype(np.float32)
    values = cv2.remap(luma, pixels[..., 0], pixels[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(-1, 2 * half + 1, 2 * half + 1).astype(np.float32)
