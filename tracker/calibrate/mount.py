"""The five numbers that traffic can say about a camera. It stands above (0, 0) and faces +y."""

from dataclasses import replace

import numpy as np

from tracker.geometry.camera import Camera

LOG_FOCAL, TILT, ROLL, K1, LOG_HEIGHT = range(5)  # the focal length is in picture widths, the angles in radians
MOUNT = 5
NUDGE = 1e-5  # of each, for slopes


def mount_of(camera: Camera) -> np.ndarray:
    up = camera.rotation_matrix[:, 2]
    return np.array(
        [
            np.log(camera.focal_px / camera.image_size[0]),
            -np.arcsin(up[2].clip(-1, 1)),
            np.arctan2(up[0], -up[1]),
            camera.distortion[0],
            np.log(camera.position_m[2]),
        ]
    )


def mounted(like: Camera, mount: np.ndarray, place: np.ndarray | None = None) -> Camera:
    """A camera for the pictures of `like`. `place` puts it elsewhere: x, y and the heading in radians."""
    x_m, y_m, heading = (0.0, 0.0, np.pi / 2) if place is None else place
    focal_px, position_m = like.image_size[0] * float(np.exp(mount[LOG_FOCAL])), (x_m, y_m, np.exp(mount[LOG_HEIGHT]))
    camera = Camera.looking(like.image_size, focal_px, position_m, *np.degrees([mount[TILT], heading, mount[ROLL]]))
    return replace(
        like,
        focal_px=focal_px,
        rotation=camera.rotation,
        translation=camera.translation,
        distortion=(float(mount[K1]), *like.distortion[1:]),
        covariance=None,
    )


def place_of(camera: Camera) -> np.ndarray:
    # The picture's rightward axis, with the roll taken out, is level even for a camera that looks straight down.
    roll = mount_of(camera)[ROLL]
    right = np.cos(roll) * camera.rotation_matrix[0] + np.sin(roll) * camera.rotation_matrix[1]
    return np.array([*camera.position_m[:2], np.arctan2(right[0], -right[1])])
