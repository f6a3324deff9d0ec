"""Project a posed shape and find its outline, or its shadow's, along rays from its centre.

A vehicle's `parameters` are x, y and heading, the logarithms of its length, width and height, then its weights.
A `sun` is the ground offset (x, y) of the shadow of a point one metre up, then how far the shadow's rim lies outside
the exact one, in metres. Under an overcast sky the offset is zero, and the shadow is the dark patch beneath.
"""

import numpy as np

from tracker.compiled import brief, inlined, leaf, part
from tracker.geometry.lens import SIZE, project
from tracker.shape.mesh import Mesh

X, Y, HEADING, LOG_SIZE, WEIGHTS = 0, 1, 2, 3, 6
POSE = 3

# Columns of an outline: the pixel, the outward normal, the ray's direction, the mesh edge and how far along it,
# and the point of the body in the world.
U, V, NORMAL, RAY, FIRST, SECOND, ALONG, WORLD = 0, 1, 2, 4, 6, 7, 8, 9
COLUMNS = 12

SPREAD_POINTS = 70  # about this many vertices tell how a silhouette is spread
SUN_PARAMETERS = 3
NO_SUN = np.zeros(0)  # asks for the body itself


@brief
def posed(mesh: Mesh, parameters: np.ndarray) -> np.ndarray:
    """The vertices in the world, as (3, vertices)."""
    count = mesh.mean.shape[1]
    unit = mesh.mean.copy().reshape(-1)
    for mode in range(len(mesh.modes)):
        weight, change = np.float32(parameters[WEIGHTS + mode]), mesh.modes[mode].reshape(-1)
        for k in range(3 * count):
            unit[k] += weight * change[k]
    length, width, height = (
        np.exp(parameters[LOG_SIZE]),
        np.exp(parameters[LOG_SIZE + 1]),
        np.exp(parameters[LOG_SIZE + 2]),
    )
    cos, sin = np.cos(parameters[HEADING]), np.sin(parameters[HEADING])
    world = np.empty((3, count))
    for k in range(count):
        ahead, left = unit[k] * length, unit[count + k] * width
        world[0, k] = parameters[X] + cos * ahead - sin * left
        world[1, k] = parameters[Y] + sin * ahead + cos * left
        world[2, k] = unit[2 * count + k] * height
    return world


@brief
def trace(mesh: Mesh, world: np.ndarray, lens: np.ndarray, sun: np.ndarray, rays: int) -> np.ndarray:
    """Where each ray last leaves the silhouette; with a sun, the silhouette of the shadow."""
    outline, pixels = np.zeros((rays, COLUMNS)), np.empty((2, world.shape[1]))
    _cast_rays(
        mesh, world, lens, sun, outline, pixels[0], pixels[1], np.empty(len(mesh.faces), np.bool_), np.zeros(rays)
    )
    return outline


@brief
def outline_of(mesh: Mesh, parameters: np.ndarray, lens: np.ndarray, rays: int) -> np.ndarray:
    return trace(mesh, posed(mesh, parameters), lens, np.zeros(0), rays)


@part
def _cast_rays(
    mesh: Mesh, world: np.ndarray, lens: np.ndarray, sun: np.ndarray, outline: np.ndarray,
    u: np.ndarray, v: np.ndarray, facing: np.ndarray, reach: np.ndarray,
) -> None:  # fmt: skip
    upright, sun_x, sun_y = _throw(sun)
    rays, x, y, z = len(outline), world[0], world[1], world[2]
    for k in range(len(u)):
        u[k], v[k] = project(lens, x[k] + sun_x * z[k], y[k] + sun_y * z[k], upright * z[k])
    centre_u, centre_v, wide, skew, tall = _spread(u, v, lens[SIZE], lens[SIZE + 1])
    for k in range(len(facing)):
        a, b, c, d = (
            np.uintp(mesh.faces[k, 0]),
            np.uintp(mesh.faces[k, 1]),
            np.uintp(mesh.faces[k, 2]),
            np.uintp(mesh.faces[k, 3]),
        )
        facing[k] = (u[c] - u[a]) * (v[d] - v[b]) < (v[c] - v[a]) * (u[d] - u[b])
    # Rays are spread evenly after squashing the silhouette round, so that a long bus gets points along its side.
    for k in range(len(mesh.edges)):
        if facing[np.uintp(mesh.edges[k, 2])] == facing[np.uintp(mesh.edges[k, 3])]:
            continue
        a, b = np.uintp(mesh.edges[k, 0]), np.uintp(mesh.edges[k, 1])
        ax, bx = (u[a] - centre_u) / wide, (u[b] - centre_u) / wide
        ay, by = (v[a] - centre_v - skew * ax) / tall, (v[b] - centre_v - skew * bx) / tall
        if ax * by < ay * bx:
            a, b, ax, ay, bx, by = b, a, bx, by, ax, ay
        area = ax * by - ay * bx
        if not area > 1e-12:
            continue
        start, end = _turn(ax, ay) * rays, _turn(bx, by) * rays
        for step in range(int(np.ceil(start)), int(end + (rays if end < start - 1 else 0)) + 1):
            ray = step - rays if step >= rays else step
            dx, dy = _direction(ray / rays)
            across = dx * (by - ay) - dy * (bx - ax)
            if area > reach[ray] * across and across > 0:
                reach[ray] = area / across
                outline[ray, FIRST], outline[ray, SECOND] = a, b
                outline[ray, ALONG] = (ax * dy - ay * dx) / across
    for ray in range(rays):
        point = outline[ray]
        a, b, along = np.uintp(point[FIRST]), np.uintp(point[SECOND]), point[ALONG]
        point[U], point[V] = u[a] + along * (u[b] - u[a]), v[a] + along * (v[b] - v[a])
        point[NORMAL], point[NORMAL + 1] = _unit(v[b] - v[a], u[a] - u[b])
        point[RAY], point[RAY + 1] = _unit(point[U] - centre_u, point[V] - centre_v)
        for axis in range(3):
            point[WORLD + axis] = world[axis, a] + along * (world[axis, b] - world[axis, a])


@leaf
def slopes(
    mesh: Mesh,
    parameters: np.ndarray,
    lens: np.ndarray,
    sun: np.ndarray,
    outline: np.ndarray,
    rows: np.ndarray,
    ground_px: np.ndarray,
) -> None:
    """Fill `rows` with how far each outline point moves along its normal for a unit of each parameter, then of the
    sun's if there is room. `ground_px` gets the most that it moves for a metre over the ground."""
    upright, sun_x, sun_y = _throw(sun)
    length, width, height = (
        np.exp(parameters[LOG_SIZE]),
        np.exp(parameters[LOG_SIZE + 1]),
        np.exp(parameters[LOG_SIZE + 2]),
    )
    cos, sin, nudge = np.cos(parameters[HEADING]), np.sin(parameters[HEADING]), 1e-4
    for k in range(len(outline)):
        point, row = outline[k], rows[k]
        z = point[WORLD + 2]
        x, y = point[WORLD] + sun_x * z, point[WORLD + 1] + sun_y * z
        nu, nv = point[NORMAL] / nudge, point[NORMAL + 1] / nudge
        u, v = project(lens, x, y, upright * z)
        u1, v1 = project(lens, x + nudge, y, upright * z)
        u2, v2 = project(lens, x, y + nudge, upright * z)
        u3, v3 = project(lens, x + sun_x * nudge, y + sun_y * nudge, upright * (z + nudge))
        by_x, by_y, by_z = nu * (u1 - u) + nv * (v1 - v), nu * (u2 - u) + nv * (v2 - v), nu * (u3 - u) + nv * (v3 - v)
        dx, dy = point[WORLD] - parameters[X], point[WORLD + 1] - parameters[Y]
        by_ahead, by_left = cos * by_x + sin * by_y, cos * by_y - sin * by_x
        row[X], row[Y], row[HEADING] = by_x, by_y, by_y * dx - by_x * dy
        row[LOG_SIZE], row[LOG_SIZE + 1] = by_ahead * (cos * dx + sin * dy), by_left * (cos * dy - sin * dx)
        row[LOG_SIZE + 2] = by_z * z
        a, b, along = np.uintp(point[FIRST]), np.uintp(point[SECOND]), point[ALONG]
        for mode in range(len(mesh.modes)):
            total = 0.0
            for axis, gain in ((0, by_ahead * length), (1, by_left * width), (2, by_z * height)):
                total += gain * ((1 - along) * mesh.modes[mode, axis, a] + along * mesh.modes[mode, axis, b])
            row[WEIGHTS + mode] = total
        ground_px[k] = np.sqrt(by_x * by_x + by_y * by_y)
        if len(row) > len(parameters):
            row[-3], row[-2], row[-1] = (1 - upright) * by_x * z, (1 - upright) * by_y * z, (1 - upright) * ground_px[k]


@leaf
def encloses(outline: np.ndarray, u: float, v: float) -> bool:
    inside = False
    for k in range(len(outline)):
        u0, v0, u1, v1 = outline[k - 1, U], outline[k - 1, V], outline[k, U], outline[k, V]
        if (v0 > v) != (v1 > v) and u < u0 + (v - v0) * (u1 - u0) / (v1 - v0):
            inside = not inside
    return inside


@part
def _throw(sun: np.ndarray) -> tuple[float, float, float]:
    return (0.0, sun[0], sun[1]) if len(sun) else (1.0, 0.0, 0.0)


@inlined
def bounds(outline: np.ndarray) -> tuple[float, float, float, float]:
    left = right = outline[0, U]
    top = bottom = outline[0, V]
    for k in range(1, len(outline)):
        left, right = min(left, outline[k, U]), max(right, outline[k, U])
        top, bottom = min(top, outline[k, V]), max(bottom, outline[k, V])
    return left, top, right, bottom


@part
def _spread(u: np.ndarray, v: np.ndarray, width: float, height: float) -> tuple[float, float, float, float, float]:
    """The points' centre and the Cholesky factor of their covariance, favouring those in the picture."""
    total = su = sv = suu = suv = svv = 0.0
    for k in range(0, len(u), len(u) // SPREAD_POINTS | 1):
        outside = (max(0.0, -u[k], u[k] - width) + max(0.0, -v[k], v[k] - height)) * (4 / height)
        weight = 1 / (1 + outside * outside) ** 2
        total += weight
        su += weight * u[k]
        sv += weight * v[k]
        suu += weight * u[k] * u[k]
        suv += weight * u[k] * v[k]
        svv += weight * v[k] * v[k]
    su, sv = su / total, sv / total
    wide = np.sqrt(max(suu / total - su * su, 1e-6))
    skew = (suv / total - su * sv) / wide
    return su, sv, wide, skew, np.sqrt(max(svv / total - sv * sv - skew * skew, 1e-6))


@part
def _turn(x: float, y: float) -> float:
    """A cheap stand-in for the angle, from 0 to 1: the distance round a square."""
    if abs(x) >= abs(y):
        return (y / x + (1 if x > 0 else 5)) / 8
    return (-x / y + (3 if y > 0 else 7)) / 8


@part
def _direction(turn: float) -> tuple[float, float]:
    side = int(turn * 4)
    along = turn * 8 - 2 * side - 1
    sign = 1.0 if side < 2 else -1.0
    return (sign, sign * along) if side % 2 == 0 else (-sign * along, sign)


@part
def _unit(x: float, y: float) -> tuple[float, float]:
    length = max(np.sqrt(x * x + y * y), 1e-12)
    return x / length, y / length
