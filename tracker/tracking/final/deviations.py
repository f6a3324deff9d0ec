"""How far a vehicle's figures may be off, through its path and through the camera."""

import numpy as np

from tracker.geometry.camera import NUDGE, Camera
from tracker.geometry.lens import EYE, FOCAL, ground_point, lens_of, project
from tracker.tracking.final.fit import FinalFit


def path_doubt(final: FinalFit, camera: Camera) -> tuple[float, float]:
    """The relative deviation of the path's scale, which follows from the shape's; and its two ends', in metres."""
    away = final.fit.poses[:, :2] - camera.position_m[:2]
    stretch = np.einsum("vi,vis->s", away, final.fit.pose_by_shape[:, :2]) / (away**2).sum()
    ends = np.linalg.inv(final.fit.pose_information[[0, -1]])[:, :2, :2]
    return float(np.sqrt(stretch @ final.shape.covariance @ stretch)), float(np.sqrt(np.trace(ends.sum(0))))


def camera_doubt(camera: Camera, positions_m: np.ndarray, size_m: np.ndarray) -> tuple[float, np.ndarray]:
    """The relative deviations of a speed and of each size that come from the camera's own."""
    if camera.covariance is None:
        return 0.0, np.zeros(3)
    start, middle, end = (complex(*positions_m[row]) for row in (0, len(positions_m) // 2, -1))
    way = end - start if abs(end - start) > 1 else 1.0
    half, lenses = way / abs(way) / 2, np.array([lens_of(each) for each in (camera, *camera.nudged)])
    places = start, start + way, middle - half, middle + half, middle - 1j * half, middle + 1j * half
    pixels = [project(lenses[0], place.real, place.imag, 0.0) for place in places]
    ground = np.array([[complex(*ground_point(lens, u, v, 0.0)) for u, v in pixels] for lens in lenses])
    away = ground[:, 2:4].mean(1) - lenses[:, EYE] - 1j * lenses[:, EYE + 1]
    # An upright length grows with its distance, and shrinks with the focal length.
    upright = np.hypot(np.abs(away), lenses[:, EYE + 2]) / lenses[:, FOCAL]
    logs = np.log(np.column_stack([np.abs(ground[:, 1::2] - ground[:, ::2]), upright]))
    sds = np.nan_to_num(np.linalg.norm(logs[1:] - logs[0], axis=0) / NUDGE, nan=1.0)
    return float(sds[0]), sds[1:]
