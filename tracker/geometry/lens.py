"""The camera as compiled code takes it, and look-ups between pixels."""

import numpy as np

from tracker.compiled import inlined, part
from tracker.geometry.camera import Camera

# Places in a lens array, after the 3 x 4 matrix that takes the world to the camera.
FOCAL, CENTRE, DISTORTION, FOLD, SIZE, EYE = 12, 14, 16, 21, 22, 24

# A lorry passing under the camera reaches behind it; those points are held just in front, far off the picture.
NEAREST_M = 0.25
UNDISTORT_ROUNDS = 12
_STEP_BITS = 20
_STEPS = 1 << _STEP_BITS


def lens_of(camera: Camera) -> np.ndarray:
    return np.concatenate(
        [
            np.column_stack([camera.rotation_matrix, camera.translation]).ravel(),
            np.diag(camera.intrinsics)[:2],
            camera.principal_point,
            camera.distortion,
            [camera.fold_radius_squared],
            camera.image_size,
            camera.position_m,
        ]
    )


@inlined
def project(lens: np.ndarray, x: float, y: float, z: float) -> tuple[float, float]:
    """The pixel of one world point: `Camera.image_from_world` for use inside kernels."""
    per_depth = 1.0 / max(lens[8] * x + lens[9] * y + lens[10] * z + lens[11], NEAREST_M)
    a = (lens[0] * x + lens[1] * y + lens[2] * z + lens[3]) * per_depth
    b = (lens[4] * x + lens[5] * y + lens[6] * z + lens[7]) * per_depth
    u, v = _distorted(lens, a, b)
    return lens[FOCAL] * u + lens[CENTRE], lens[FOCAL + 1] * v + lens[CENTRE + 1]


@part
def _distorted(lens: np.ndarray, a: float, b: float) -> tuple[float, float]:
    r2 = min(a * a + b * b, lens[FOLD])
    radial = 1 + r2 * (lens[DISTORTION] + r2 * (lens[DISTORTION + 1] + r2 * lens[DISTORTION + 4]))
    p1, p2 = lens[DISTORTION + 2], lens[DISTORTION + 3]
    return a * radial + 2 * p1 * a * b + p2 * (r2 + 2 * a * a), b * radial + p1 * (r2 + 2 * b * b) + 2 * p2 * a * b


@inlined
def pixels_per_metre(lens: np.ndarray, x: float, y: float, z: float) -> float:
    """Across the line of sight, at a world point."""
    return lens[FOCAL] / max(lens[8] * x + lens[9] * y + lens[10] * z + lens[11], NEAREST_M)


@inlined
def ground_point(lens: np.ndarray, u: float, v: float, z: float) -> tuple[float, float]:
    """Where a pixel's ray meets the level `z`, or NaN: `Camera.ground_from_image` for use inside kernels."""
    seen_a, seen_b = (u - lens[CENTRE]) / lens[FOCAL], (v - lens[CENTRE + 1]) / lens[FOCAL + 1]
    a, b = seen_a, seen_b
    for _ in range(UNDISTORT_ROUNDS):
        bent_a, bent_b = _distorted(lens, a, b)
        a, b = a + seen_a - bent_a, b + seen_b - bent_b
    dx, dy, dz = (
        lens[0] * a + lens[4] * b + lens[8],
        lens[1] * a + lens[5] * b + lens[9],
        lens[2] * a + lens[6] * b + lens[10],
    )
    reach = (z - lens[EYE + 2]) / dz
    return (lens[EYE] + reach * dx, lens[EYE + 1] + reach * dy) if 0 < reach < np.inf else (np.nan, np.nan)


@inlined
def sample(plane: np.ndarray, u: float, v: float) -> float:
    """Bilinear look-up in a plane of integers; beyond it its border continues."""
    return blend(plane, straddle(u, plane.shape[1]), straddle(v, plane.shape[0]))


@inlined
def straddle(place: float, extent: int) -> tuple[np.uintp, np.int64]:
    """The pixel at or before a place, and how far on toward the next it is, in whole steps: integers are quicker."""
    steps = np.int64(min(place if place > 0 else 0.0, extent - 1.001) * _STEPS)
    return np.uintp(steps >> _STEP_BITS), steps & (_STEPS - 1)


@inlined
def blend(plane: np.ndarray, across: tuple[np.uintp, np.int64], down: tuple[np.uintp, np.int64]) -> float:
    (column, right), (row, low), one = across, down, np.uintp(1)
    a, b = np.int64(plane[row, column]), np.int64(plane[row, column + one])
    c, d = np.int64(plane[row + one, column]), np.int64(plane[row + one, column + one])
    top, bottom = a * _STEPS + (b - a) * right, c * _STEPS + (d - c) * right
    return (top * _STEPS + (bottom - top) * low) * (1 / _STEPS**2)


@inlined
def sample_line(
    first: np.ndarray, second: np.ndarray, line: tuple[float, float, float, float], out: np.ndarray, other: np.ndarray
) -> None:
    """`sample` two planes of bytes, from a pixel on by equal steps. One sum does for both, each in half its bits."""
    u, v, du, dv = _whole(line[0]), _whole(line[1]), _whole(line[2]), _whole(line[3])
    last_u, last_v, one = (first.shape[1] - 1) * _STEPS - 1, (first.shape[0] - 1) * _STEPS - 1, np.uintp(1)
    for k in range(len(out)):
        at_u, at_v = min(max(u + k * du, 0), last_u), min(max(v + k * dv, 0), last_v)
        column, row = np.uintp(at_u >> _STEP_BITS), np.uintp(at_v >> _STEP_BITS)
        right, low = at_u >> (_STEP_BITS - 10) & 1023, at_v >> (_STEP_BITS - 10) & 1023
        a, b = _paired(first, second, row, column), _paired(first, second, row, column + one)
        c, d = _paired(first, second, row + one, column), _paired(first, second, row + one, column + one)
        top, bottom = (a << 10) + (b - a) * right, (c << 10) + (d - c) * right
        both = (top << 10) + (bottom - top) * low
        out[k], other[k] = (both & 0xFFFFFFFF) / 2**20, (both >> 32) / 2**20


@part
def _whole(pixels: float) -> int:
    return int(pixels * _STEPS)


@part
def _paired(first: np.ndarray, second: np.ndarray, row: np.uintp, column: np.uintp) -> np.int64:
    return np.int64(first[row, column]) | np.int64(second[row, column]) << 32
