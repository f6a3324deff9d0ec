"""Sharpen a camera on the scene's straight edges: those along the road, square across it, and upright.

Vehicles' outlines fix where the road vanishes, but only roughly what is square to it. Kerbs, joints, stop lines, poles
and walls say that well. Each edge may belong to one of the three directions or to none, and is weighed by the chance.
"""

from typing import NamedTuple

import cv2
import numpy as np

from tracker.calibrate.mount import LOG_HEIGHT, MOUNT, NUDGE, mounted
from tracker.fitting.refit import Gaussian
from tracker.geometry.camera import Camera, resize_pixels

LARGEST_SIDE_PX = 1280
SHORTEST_PX, LEAST_CONTRAST = 18.0, 11.0
MOST_EDGES = 400
END_SD_PX, CROOKED_SD = 0.2, np.radians(0.12)
# What all edges of one direction may share: the road's bearing beside the traffic's, the slant of lines across it,
# and how far true upright leans from square to a road that climbs and sheds rain.
SHARED_SDS = np.radians([0.4, 0.4, 1.2, 1.2])
SHARES = np.array([0.3, 0.15, 0.15])  # of edges that run along, across and upright
WIDENINGS = np.radians([1.0, 0.7, 0.5, 0.3, 0.2, 0.1, 0.0, 0.0])
STARTS_SDS = (0.0, -1.5, 1.5)
INDEPENDENT_EDGES = 60.0
SUPPORTING_EDGES = (1.2, 3.0)  # for a direction to count at all, and in full: one stray edge always fits some camera
SAME_BEARING = np.radians(2.0)
CONTRADICTS_SDS = 4.5  # edges that move the camera further are not what they were taken for


class Edges(NamedTuple):
    ends: np.ndarray  # (n, 2, 2) pixels
    sds: np.ndarray  # of each one's direction, in radians


def find_edges(luma: np.ndarray) -> Edges:
    scale = min(1.0, LARGEST_SIDE_PX / max(luma.shape))
    small = cv2.resize(luma, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    found = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, 0.8, 0.6, 1.0).detect(small)[0]
    ends = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2).astype(float)
    along = ends[:, 1] - ends[:, 0]
    lengths_px = np.linalg.norm(along, axis=1)
    # A picture's own borders, captions and compression blocks lie exactly along its rows and columns.
    wanted = (lengths_px > SHORTEST_PX) & (np.abs(along).min(1) > 0.3)
    ends, along, lengths_px = ends[wanted], along[wanted], lengths_px[wanted]
    if not len(ends):
        return Edges(ends, lengths_px)
    points = ends[:, :1] + along[:, None] * np.linspace(0.1, 0.9, 9)[:, None]
    aside = (along[:, ::-1] * [1, -1] / lengths_px[:, None])[:, None]
    sides = [cv2.remap(small, (points + aside * px).astype(np.float32), None, cv2.INTER_LINEAR) for px in (-1.2, 1.2)]  # type: ignore[call-overload]
    steps = np.abs(sides[0].astype(float) - sides[1])
    contrasts = steps.mean(1) - 2 * steps.std(1)  # a streak in grass or asphalt comes and goes
    chosen = np.argsort(-lengths_px * (contrasts > LEAST_CONTRAST), kind="stable")[:MOST_EDGES]
    chosen = chosen[contrasts[chosen] > LEAST_CONTRAST]
    sds = np.hypot(np.sqrt(2) * END_SD_PX / lengths_px[chosen], CROOKED_SD)
    return Edges(resize_pixels(ends[chosen], small.shape[::-1], luma.shape[::-1]), sds)


def sharpened(mount: Gaussian, camera: Camera, edges: Edges, ways_px: np.ndarray) -> Gaussian:
    """`ways_px` (n, 2, 2) are the two ends of stretches that vehicles drove straight."""
    if len(edges.sds) < 4:
        return mount
    problem = _Problem(mount, camera, edges, _commonest(camera, ways_px))
    weakest = mount.covariance[0] / np.sqrt(mount.covariance[0, 0])
    fits = [problem.fit(mount.mean + sds * weakest) for sds in STARTS_SDS]
    best = max(fits, key=lambda fit: fit[0])[1]
    moved = best.mean - mount.mean
    return best if moved @ np.linalg.solve(mount.covariance, moved) < CONTRADICTS_SDS**2 else mount


class _Problem:
    def __init__(self, mount: Gaussian, camera: Camera, edges: Edges, ways_px: np.ndarray) -> None:
        self._camera, self._edges, self._ways_px = camera, edges, ways_px
        self._mean = np.concatenate([mount.mean, np.zeros(len(SHARED_SDS))])
        self._information = np.diag(np.concatenate([np.zeros(MOUNT), SHARED_SDS**-2.0]))
        self._information[:MOUNT, :MOUNT] = np.linalg.inv(mount.covariance)
        self._shares = SHARES * [len(ways_px) > 0, len(ways_px) > 0, 1]
        self._worth = min(1.0, INDEPENDENT_EDGES / len(edges.sds))

    def fit(self, start: np.ndarray) -> tuple[float, Gaussian]:
        """The log of the posterior density at the nearest best, and the mount there."""
        values = np.concatenate([start, self._mean[MOUNT:]])
        for widening in WIDENINGS:
            misses, clutter = self._misses(values)
            slopes = np.zeros((*misses.shape, len(values)))
            for k in set(range(len(values))) - {LOG_HEIGHT}:
                slopes[..., k] = (self._misses(values + NUDGE * np.eye(len(values))[k])[0] - misses) / NUDGE
            variances = (self._edges.sds**2 + widening**2)[:, None]
            spread = 1 + misses**2 / (3 * variances)  # Student's, with three degrees of freedom
            odds = self._shares * 2 / (np.pi * np.sqrt(3 * variances) * spread**2) / clutter
            totals = odds.sum(1) + 1 - self._shares.sum()
            chances = odds / totals[:, None]
            support = np.interp(chances.sum(0), SUPPORTING_EDGES, [0.0, 1.0])
            weights = self._worth * support * chances * 4 / (3 * variances * spread)
            normal = self._information + np.einsum("ea,eai,eaj->ij", weights, slopes, slopes, optimize=True)
            way = self._mean - values
            score = self._worth * np.log(totals).sum() - way @ self._information @ way / 2
            values = values + np.linalg.solve(
                normal, self._information @ way - np.einsum("ea,eai->i", weights * misses, slopes)
            )
        return float(score), Gaussian(values[:MOUNT], np.linalg.inv(normal)[:MOUNT, :MOUNT])

    def _misses(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The angle at which each edge is seen to miss each direction, and how densely chance edges lie there."""
        camera = mounted(self._camera, values[:MOUNT])
        turn, slant, *lean = values[MOUNT:]
        bearing = _bearing(camera, self._ways_px) + turn
        across = bearing + np.pi / 2 + slant
        axes = np.array([[np.cos(bearing), np.sin(bearing), 0], [np.cos(across), np.sin(across), 0], [*lean, 1]])
        normals, sights = _planes(camera, self._edges.ends)
        misses = _slants(normals, sights, axes)
        # Marks that lie any way on the ground all look nearly level from afar.
        crowding = (normals[:, :2] ** 2).sum(1) / (np.abs(sights[:, 2]) + 1e-3)
        return misses, np.maximum(1.0, 0.5 / (crowding + 1e-3))[:, None] / np.pi


def slants(camera: Camera, ends_px: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The angle at which each segment (n, 2, 2) is seen to miss each of its world directions (n, k, 3)."""
    return _slants(*_planes(camera, ends_px), axes)


def _planes(camera: Camera, ends_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normal of the plane through the lens and each segment, and the way to the segment's middle."""
    rays = _unit(camera.rays(ends_px))
    return _unit(np.cross(rays[:, 0], rays[:, 1])), _unit(rays.sum(1))


def _slants(normals: np.ndarray, sights: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return np.arctan((axes @ normals[..., None]) / (axes @ np.cross(normals, sights)[..., None] + 1e-12))[..., 0]


def _bearings(camera: Camera, ways_px: np.ndarray) -> np.ndarray:
    """As unit complex numbers of four times the angle, so that ways that are opposite or square agree."""
    rays = camera.rays(ways_px)
    normals = np.cross(rays[:, 0], rays[:, 1])
    return np.exp(4j * np.arctan2(normals[:, 1], normals[:, 0]))


def _bearing(camera: Camera, ways_px: np.ndarray) -> float:
    return float(np.angle(_bearings(camera, ways_px).sum()) / 4)


def _commonest(camera: Camera, ways_px: np.ndarray) -> np.ndarray:
    """The ways that share the commonest bearing; none if there is no such bearing, as on a bend."""
    bearings = _bearings(camera, ways_px)
    alike = np.abs(np.angle(bearings[:, None] / bearings)) < 4 * SAME_BEARING
    return ways_px[alike[alike.sum(1).argmax()]] if len(ways_px) and alike.sum(1).max() > 1 else ways_px[:0]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
