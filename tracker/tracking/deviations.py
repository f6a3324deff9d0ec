"""How far a vehicle's figures may be off, through its path and through the camera."""

import numpy as np

from tracker.geometry.camera import Camera
from tracker.tracking.final_fit import FinalFit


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
    ends = positions_m[[0, -1]]
    way = ends[1] - ends[0] if np.linalg.norm(ends[1] - ends[0]) > 1 else np.array([1.0, 0.0])
    middle, unit = positions_m[len(positions_m) // 2], way / np.linalg.norm(way)
    across = np.array([-unit[1], unit[0]])
    pairs = [[ends[0], ends[0] + way], middle + np.outer([-0.5, 0.5], unit), middle + np.outer([-0.5, 0.5], across)]
    pixels = camera.image_from_ground(pairs)

    def log_lengths(seen_by: Camera) -> np.ndarray:
        ground = seen_by.ground_from_image(pixels)
        # An upright length grows with its distance, and shrinks with the focal length.
        upright = np.linalg.norm(np.append(ground[1].mean(0), 0) - seen_by.position_m) / seen_by.focal_px
        return np.log([*np.linalg.norm(ground[:, 1] - ground[:, 0], axis=1), upright])

    variances, axes = np.linalg.eigh(camera.covariance)
    nudges = 0.01 * (axes * np.sqrt(variances.clip(0))).T
    changes = [log_lengths(camera.with_parameters(camera.parameters + nudge)) for nudge in nudges] - log_lengths(camera)
    sds = np.nan_to_num(np.linalg.norm(changes, axis=0) / 0.01, nan=1.0)
    return float(sds[0]), sds[1:]
