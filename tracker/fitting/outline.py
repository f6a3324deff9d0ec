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
def shaped(mesh: Mesh, weights: np.ndarray) -> np.ndarray:
    """The vertices at unit size, as (3, vertices)."""
    unit = mesh.mean.copy()
    flat = unit.reshape(-1)
    for mode in range(len(mesh.modes)):
        weight, change = np.float32(weights[mode]), mesh.modes[mode].reshape(-1)
        for k in range(len(flat)):
            flat[k] += weight * change[k]
    return unit


@brief
def posed(mesh: Mesh, parameters: np.ndarray) -> np.ndarray:
    """The vertices in the world, as (3, vertices)."""
    unit, (length, width, height) = shaped(mesh, parameters[WEIGHTS:]), size_of(parameters)
    x, y, cos, sin = parameters[X], parameters[Y], np.cos(parameters[HEADING]), np.sin(parameters[HEADING])
    world = np.empty(unit.shape)
    for k in range(unit.shape[1]):
        ahead, left = unit[0, k] * length, unit[1, k] * width
        world[0, k], world[1, k] = x + cos * ahead - sin * left, y + sin * ahead + cos * left
        world[2, k] = unit[2, k] * height
    return world


@part
def size_of(parameters: np.ndarray) -> tuple[float, float, float]:
    return np.exp(parameters[LOG_SIZE]), np.exp(parameters[LOG_SIZE + 1]), np.exp(parameters[LOG_SIZE + 2])


@brief
def trace(mesh: Mesh, world: np.ndarray, lens: np.ndarray, sun: np.ndarray, rays: int) -> np.ndarray:
    """Where each ray last leaves the silhouette; with a sun, the silhouette of the shadow.

    Rays are spread evenly after squashing the silhouette round, so that a long bus gets points along its side.
    """
    outline, work = np.zeros((rays, COLUMNS)), np.empty((4, world.shape[1]))
    u, v, across, down, sectors = work[0], work[1], work[2], work[3], np.empty(world.shape[1], np.int32)
    (upright, sun_x, sun_y), x, y, z = _throw(sun), world[0], world[1], world[2]
    for k in range(len(u)):
        u[k], v[k] = project(lens, x[k] + sun_x * z[k], y[k] + sun_y * z[k], upright * z[k])
    centre_u, centre_v, per_wide, skew, per_tall = _spread(u, v, lens[SIZE], lens[SIZE + 1])
    for k in range(len(u)):
        right = (u[k] - centre_u) * per_wide
        across[k], down[k] = right, (v[k] - centre_v - skew * right) * per_tall
    for k in range(len(u)):
        sectors[k] = np.int32(np.ceil(_turn(across[k], down[k]) * rays))  # the next ray round
    is_crossed = np.empty(len(mesh.edges), np.bool_)
    _find_crossed(mesh.faces, mesh.edges, u, v, sectors, np.empty(len(mesh.faces), np.bool_), is_crossed)
    _cast_rays(mesh.edges, is_crossed, across, down, sectors, outline)
    for ray in range(rays):
        a, b, along = np.uintp(outline[ray, FIRST]), np.uintp(outline[ray, SECOND]), outline[ray, ALONG]
        at_u, at_v = u[a] + along * (u[b] - u[a]), v[a] + along * (v[b] - v[a])
        outline[ray, U], outline[ray, V] = at_u, at_v
        outline[ray, NORMAL], outline[ray, NORMAL + 1] = _unit(v[b] - v[a], u[a] - u[b])
        outline[ray, RAY], outline[ray, RAY + 1] = _unit(at_u - centre_u, at_v - centre_v)
        for axis in range(3):
            outline[ray, WORLD + axis] = world[axis, a] + along * (world[axis, b] - world[axis, a])
    return outline


@brief
def outline_of(mesh: Mesh, parameters: np.ndarray, lens: np.ndarray, rays: int) -> np.ndarray:
    return trace(mesh, posed(mesh, parameters), lens, np.zeros(0), rays)


@part
def _find_crossed(
    faces: np.ndarray, edges: np.ndarray, u: np.ndarray, v: np.ndarray, sectors: np.ndarray, facing: np.ndarray,
    is_crossed: np.ndarray,
) -> None:  # fmt: skip
    """Mark the edges between a front and a back face that some ray crosses."""
    for k in range(len(faces)):
        a, b, c, d = np.uint32(faces[k, 0]), np.uint32(faces[k, 1]), np.uint32(faces[k, 2]), np.uint32(faces[k, 3])
        facing[k] = (u[c] - u[a]) * (v[d] - v[b]) < (v[c] - v[a]) * (u[d] - u[b])
    for k in range(len(edges)):
        a, b, c, d = np.uint32(edges[k, 0]), np.uint32(edges[k, 1]), np.uint32(edges[k, 2]), np.uint32(edges[k, 3])
        is_crossed[k] = (facing[c] != facing[d]) & (sectors[a] != sectors[b])


@part
def _cast_rays(
    edges: np.ndarray, is_crossed: np.ndarray, across: np.ndarray, down: np.ndarray, sectors: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    """Find each ray's farthest edge. Meanwhile its squashed direction stands in RAY, and its reach in U."""
    rays = len(out)
    for ray in range(rays):
        out[ray, RAY], out[ray, RAY + 1] = _direction(ray / rays)
    for k in range(len(edges)):
        if not is_crossed[k]:
            continue
        first, second = np.uint32(edges[k, 0]), np.uint32(edges[k, 1])
        area = across[first] * down[second] - down[first] * across[second]
        a, b = (first, second) if area > 0 else (second, first)
        ax, ay, dx, dy, area = across[a], down[a], across[b] - across[a], down[b] - down[a], abs(area)
        span = sectors[b] - sectors[a] + rays * (sectors[b] < sectors[a])
        if not (area > 1e-12 and span <= rays / 2 + 1):
            continue
        for step in range(int(sectors[a]), int(sectors[a] + span)):
            point = out[np.uintp(step - rays if step >= rays else step)]
            width = point[RAY] * dy - point[RAY + 1] * dx
            if area > point[U] * width and width > 0:
                point[U], point[FIRST], point[SECOND] = area / width, a, b
                point[ALONG] = (ax * point[RAY + 1] - ay * point[RAY]) / width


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
    length, width, height = size_of(parameters)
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
        first, second, by_weight = mesh.moves[a], mesh.moves[b], row[WEIGHTS:]
        by_ahead, by_left, by_up, rest = by_ahead * length, by_left * width, by_z * height, 1 - along
        for mode in range(first.shape[1]):
            at_first = by_ahead * first[0, mode] + by_left * first[1, mode] + by_up * first[2, mode]
            at_second = by_ahead * second[0, mode] + by_left * second[1, mode] + by_up * second[2, mode]
            by_weight[mode] = rest * at_first + along * at_second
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
def copy_table(source: np.ndarray, target: np.ndarray) -> None:
    """As many columns as the target has. Assigning a slice would take seconds to compile."""
    for i in range(len(target)):
        for j in range(target.shape[1]):
            target[i, j] = source[i, j]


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
    """The points' centre and what undoes the Cholesky factor of their covariance, favouring those in the picture."""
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
    return su, sv, 1 / wide, skew, 1 / np.sqrt(max(svv / total - sv * sv - skew * skew, 1e-6))


@part
def _turn(x: float, y: float) -> float:
    """A cheap stand-in for the angle, from 0 to 1: the distance round a square."""
    is_steep = abs(y) > abs(x)
    along, out = (-x if is_steep else y), (y if is_steep else x)
    return (along / out + (3.0 if is_steep else 1.0) + (0.0 if out > 0 else 4.0)) / 8


@part
def _direction(turn: float) -> tuple[float, float]:
    side = int(turn * 4)
    along = turn * 8 - 2 * side - 1
    sign = 1.0 if side < 2 else -1.0
    return (sign, sign * along) if side % 2 == 0 else (-sign * along, sign)


@part
def _unit(x: float, y: float) -> tuple[float, float]:
    scale = 1 / max(np.sqrt(x * x + y * y), 1e-12)
    return x * scale, y * scale
