"""A pinhole camera with lens distortion above the ground plane z = 0, in OpenCV's conventions."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

Triple = tuple[float, float, float]

# The order of `Camera.parameters` and of the rows of its covariance.
NUDGE = 0.01  # of a deviation
PARAMETER_NAMES = ("focal_px", "k1", "rx", "ry", "rz", "tx", "ty", "tz")


@dataclass(frozen=True)
class Camera:
    """World points are in metres from `origin_m`, so that map-grid coordinates keep their precision."""

    image_size: tuple[int, int]
    focal_px: float
    principal_point: tuple[float, float]
    rotation: Triple
    translation: Triple
    distortion: tuple[float, float, float, float, float] = (0.0, 0.0, 0.0, 0.0, 0.0)
    pixel_aspect: float = 1.0
    origin_m: tuple[float, float] = (0.0, 0.0)
    covariance: np.ndarray | None = field(default=None, compare=False)  # None means exact
    metric: bool = True  # False for a provisional camera, whose metres are never reported
    moved: bool = False  # of a later view, which shares neither pixels nor ground with the scene's

    def __post_init__(self) -> None:
        # Lists and arrays would keep it from being compared or hashed.
        for name in ("image_size", "principal_point", "rotation", "translation", "distortion", "origin_m"):
            object.__setattr__(self, name, tuple(getattr(self, name)))

    @classmethod
    def looking(
        cls,
        image_size: tuple[int, int],
        focal_px: float,
        position_m: Triple,
        tilt_deg: float,
        heading_deg: float = 90.0,
        roll_deg: float = 0.0,
    ) -> Self:
        """A camera tilted down from the horizontal, facing `heading_deg` anticlockwise from +x."""
        tilt, heading = np.radians([tilt_deg, heading_deg])
        ahead = np.array([np.cos(heading) * np.cos(tilt), np.sin(heading) * np.cos(tilt), -np.sin(tilt)])
        right = np.array([np.sin(heading), -np.cos(heading), 0.0])
        rolled = cv2.Rodrigues(np.array([0.0, 0.0, np.radians(roll_deg)]))[0]
        matrix = rolled @ np.array([right, np.cross(ahead, right), ahead])
        centre = ((image_size[0] - 1) / 2, (image_size[1] - 1) / 2)
        return cls(image_size, focal_px, centre, _triple(cv2.Rodrigues(matrix)[0]), _triple(-matrix @ position_m))

    @cached_property
    def rotation_matrix(self) -> np.ndarray:
        return cv2.Rodrigues(np.array(self.rotation, float))[0]

    @cached_property
    def position_m(self) -> np.ndarray:
        return -self.rotation_matrix.T @ np.array(self.translation)

    @cached_property
    def intrinsics(self) -> np.ndarray:
        u, v = self.principal_point
        return np.array([[self.focal_px, 0, u], [0, self.focal_px * self.pixel_aspect, v], [0, 0, 1]], float)

    @property
    def parameters(self) -> np.ndarray:
        """What calibration estimates, in the order of PARAMETER_NAMES."""
        return np.array([self.focal_px, self.distortion[0], *self.rotation, *self.translation])

    def with_parameters(self, values: np.ndarray) -> Self:
        return replace(
            self,
            focal_px=float(values[0]),
            distortion=(float(values[1]), *self.distortion[1:]),
            rotation=_triple(values[2:5]),
            translation=_triple(values[5:8]),
        )

    @cached_property
    def nudged(self) -> list[Self]:
        """Itself, moved by NUDGE along each axis of its doubt."""
        if self.covariance is None:
            return []
        variances, axes = np.linalg.eigh(self.covariance)
        return [self.with_parameters(self.parameters + NUDGE * step) for step in (axes * np.sqrt(variances.clip(0))).T]

    def resized(self, image_size: tuple[int, int]) -> Self:
        """The same view stored with another number of pixels."""
        across, down = image_size[0] / self.image_size[0], image_size[1] / self.image_size[1]
        u, v = resize_pixels(self.principal_point, self.image_size, image_size)
        gain = np.array([across, *np.ones(len(PARAMETER_NAMES) - 1)])
        return replace(
            self,
            image_size=image_size,
            focal_px=self.focal_px * across,
            pixel_aspect=self.pixel_aspect * down / across,
            principal_point=(float(u), float(v)),
            covariance=None if self.covariance is None else self.covariance * np.outer(gain, gain),
        )

    def image_from_world(self, points_m: ArrayLike) -> np.ndarray:
        """Pixels (..., 2) of world points (..., 3); NaN for those behind the camera."""
        seen = np.asarray(points_m, float) @ self.rotation_matrix.T + self.translation
        depth = np.where(seen[..., 2] > 1e-6, seen[..., 2], np.nan)
        x, y = seen[..., 0] / depth, seen[..., 1] / depth
        p1, p2 = self.distortion[2:4]
        r2 = np.minimum(x * x + y * y, self.fold_radius_squared)
        radial = self._radial_gain(r2)
        u = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
        v = y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
        return np.stack([u, v], -1) * np.diag(self.intrinsics)[:2] + self.principal_point

    def image_from_ground(self, points_m: ArrayLike) -> np.ndarray:
        flat = np.asarray(points_m, float)
        return self.image_from_world(np.concatenate([flat, np.zeros_like(flat[..., :1])], -1))

    def rays(self, pixels: ArrayLike) -> np.ndarray:
        """The world direction (..., 3) that each pixel looks in, not normalised."""
        pixels = np.asarray(pixels, float)
        bent = (pixels - self.principal_point) / np.diag(self.intrinsics)[:2]
        if any(self.distortion) and bent.size:
            until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-9)
            lens = np.array(self.distortion)
            solved = cv2.undistortPoints(bent.reshape(-1, 1, 2), np.eye(3), lens, criteria=until).reshape(pixels.shape)
            # OpenCV's iteration has no answer past the fold, where `image_from_world` only scales.
            held = bent / self._radial_gain(self.fold_radius_squared)
            bent = np.where((held * held).sum(-1, keepdims=True) > self.fold_radius_squared, held, solved)
        return np.concatenate([bent, np.ones_like(bent[..., :1])], -1) @ self.rotation_matrix

    def ground_from_image(self, pixels: ArrayLike, height_m: float = 0.0) -> np.ndarray:
        """Where each pixel's ray meets the level plane at `height_m`, as (..., 2); NaN if it never does."""
        rays = self.rays(pixels)
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = (height_m - self.position_m[2]) / rays[..., 2:]
        return self.position_m[:2] + np.where(np.isfinite(reach) & (reach > 0), reach, np.nan) * rays[..., :2]

    @cached_property
    def fold_radius_squared(self) -> float:
        """Beyond this the distortion polynomial would fold far points back into the picture, so it is held."""
        k1, k2, _, _, k3 = self.distortion
        roots = np.roots([1, 3 * k1, 5 * k2, 7 * k3])  # in 1 / r², so that a tiny coefficient cannot overflow
        return float(1 / roots[np.isreal(roots)].real.max(initial=1e-6))

    def _radial_gain(self, r2: float | np.ndarray) -> float | np.ndarray:
        k1, k2, _, _, k3 = self.distortion
        return 1 + r2 * (k1 + r2 * (k2 + r2 * k3))


def resize_pixels(pixels: ArrayLike, old_size: tuple[int, int], new_size: tuple[int, int]) -> np.ndarray:
    """The same places in a picture of another size; the first pixel's centre is (0, 0) in both."""
    return (np.asarray(pixels, float) + 0.5) * np.divide(new_size, old_size) - 0.5


def _triple(values: np.ndarray) -> Triple:
    x, y, z = map(float, np.ravel(values))
    return x, y, z
