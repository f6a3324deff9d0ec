"""Project every vehicle into the picture: who owns each pixel, who hides whom, and where shadows fall."""

from typing import NamedTuple

import numpy as np

from tracker.compiled import as_variable, inlined, kernel, leaf, part
from tracker.fitting.outline import COLUMNS, HEADING, LOG_SIZE, U, V, X, Y, bounds, copy_table, posed, trace
from tracker.fitting.view import BEHIND, FRONT, SHADE, SLOTS
from tracker.geometry.lens import EYE, project
from tracker.shape.mesh import Mesh
from tracker.tracking.motion import FITTED

COVER_RAYS, SHADOW_RAYS = 32, 16
PATCH_MARGIN_M = 0.45
TOUCHING_PX = 2.0
# Rows of a figure, each of two numbers: three polygons of pixels, the corners of the body's box, then its footprint
# as a centre, the cosine and sine of its heading, and half its length and width.
SHADOW, PATCH, BOX, FOOTPRINT = (
    COVER_RAYS,
    COVER_RAYS + SHADOW_RAYS,
    COVER_RAYS + SHADOW_RAYS + 4,
    COVER_RAYS + SHADOW_RAYS + 6,
)
FIGURE_ROWS = FOOTPRINT + 3

Footprint = tuple[float, float, float, float, float, float]


class Relations(NamedTuple):
    """A row for each vehicle."""

    nearer: np.ndarray  # by slot: whether that vehicle hides this one. Slot k + 1 is vehicle k.
    gaps_m: np.ndarray  # to each footprint; infinite to its own
    touching: np.ndarray  # whether their boxes meet in the picture


@kernel
def draw(
    meshes: list[Mesh], kinds: np.ndarray, states: np.ndarray, lens: np.ndarray, sun: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each vehicle's outline and its figure."""
    outlines, figures = np.empty((len(states), COVER_RAYS, COLUMNS)), np.empty((len(states), FIGURE_ROWS, 2))
    for k in range(len(states)):
        mesh, parameters = meshes[kinds[k]], states[k, FITTED:]
        world = posed(mesh, parameters)
        copy_table(trace(mesh, world, lens, sun[:0], as_variable(COVER_RAYS)), outlines[k])
        shadow = trace(mesh, world, lens, sun, as_variable(SHADOW_RAYS))
        _fill_figure(outlines[k], shadow, footprint_of(parameters), lens, figures[k])
    return outlines, figures


@part
def _fill_figure(
    outline: np.ndarray, shadow: np.ndarray, footprint: Footprint, lens: np.ndarray, figure: np.ndarray
) -> None:
    copy_table(outline, figure[:SHADOW])
    copy_table(shadow, figure[SHADOW:PATCH])
    x, y, cos, sin, half_length, half_width = footprint
    for k in range(4):
        ahead = (half_length + PATCH_MARGIN_M) * (1 if k < 2 else -1)
        left = (half_width + PATCH_MARGIN_M) * (1 if k % 3 else -1)
        corner = figure[PATCH + k]
        corner[U], corner[V] = project(lens, x + cos * ahead - sin * left, y + sin * ahead + cos * left, 0.0)
    figure[BOX, U], figure[BOX, V], figure[BOX + 1, U], figure[BOX + 1, V] = bounds(outline)
    for k in range(len(footprint)):
        figure[FOOTPRINT + k // 2, k % 2] = footprint[k]


@inlined
def footprint_of(parameters: np.ndarray) -> Footprint:
    heading, length, width = parameters[HEADING], np.exp(parameters[LOG_SIZE]), np.exp(parameters[LOG_SIZE + 1])
    return parameters[X], parameters[Y], np.cos(heading), np.sin(heading), length / 2, width / 2


@part
def _footprint_in(figure: np.ndarray) -> Footprint:
    rows = figure[FOOTPRINT:]
    return rows[0, 0], rows[0, 1], rows[1, 0], rows[1, 1], rows[2, 0], rows[2, 1]


@leaf
def separation(first: Footprint, second: Footprint, eye_x: float, eye_y: float) -> tuple[float, bool]:
    """The gap between two footprints (negative if they overlap), and whether the first is on the eye's side of it."""
    widest, first_is_nearer = -np.inf, False
    for cos, sin in ((first[2], first[3]), (-first[3], first[2]), (second[2], second[3]), (-second[3], second[2])):
        at_first, at_second = cos * first[0] + sin * first[1], cos * second[0] + sin * second[1]
        side = 1.0 if at_first > at_second else -1.0
        edge_first = at_first - side * _half_extent(first, cos, sin)
        edge_second = at_second + side * _half_extent(second, cos, sin)
        if side * (edge_first - edge_second) > widest:
            widest = side * (edge_first - edge_second)
            first_is_nearer = side * (cos * eye_x + sin * eye_y - (edge_first + edge_second) / 2) > 0
    return widest, first_is_nearer


@part
def _half_extent(footprint: Footprint, cos: float, sin: float) -> float:
    _, _, own_cos, own_sin, half_length, half_width = footprint
    return half_length * abs(own_cos * cos + own_sin * sin) + half_width * abs(own_sin * cos - own_cos * sin)


@inlined
def relate(
    parameters: np.ndarray, figures: np.ndarray, lens: np.ndarray, nearer: np.ndarray, gaps_m: np.ndarray
) -> None:
    """Fill in one row of Relations for a vehicle that is not among the figures."""
    own = footprint_of(parameters)
    for k in range(len(figures)):
        gaps_m[k], nearer[k + 1] = separation(_footprint_in(figures[k]), own, lens[EYE], lens[EYE + 1])


@kernel
def spans(polygon: np.ndarray, height: int, width: int) -> tuple[int, np.ndarray]:
    """The polygon's first row within the picture, and the first and past-the-last column of each of its rows."""
    _, top, _, bottom = bounds(polygon)
    first, last = int(np.ceil(min(max(top, 0), height))), int(np.floor(max(min(bottom, height - 1), -1)))
    columns = np.empty((max(last - first + 1, 0), 2), np.int64)
    for row in range(len(columns)):
        columns[row, 0], columns[row, 1] = width, 0
    for k in range(len(polygon)):
        u0, v0, u1, v1 = polygon[k - 1, U], polygon[k - 1, V], polygon[k, U], polygon[k, V]
        slope = (u1 - u0) / (v1 - v0) if abs(v1 - v0) > 1e-9 else 0.0
        for row in range(int(np.ceil(max(min(v0, v1), first))), int(np.floor(min(max(v0, v1), last))) + 1):
            column = int(np.ceil(min(max(u0 + slope * (row - v0), 0), width)))
            columns[row - first, 0] = min(columns[row - first, 0], column)
            columns[row - first, 1] = max(columns[row - first, 1], column)
    return first, columns


@kernel
def paint(figures: np.ndarray, lens: np.ndarray, cover: np.ndarray) -> Relations:
    """Add the vehicles and their shadows to the cover."""
    count, (_, height, width) = len(figures), cover.shape
    nearer, gaps_m, touching = (
        np.zeros((count, SLOTS), np.bool_),
        np.empty((count, count)),
        np.zeros((count, count), np.bool_),
    )
    for k in range(count):
        figure, gaps_m[k, k] = figures[k], np.inf
        for j in range(k):
            gap_m, is_nearer = separation(_footprint_in(figures[j]), _footprint_in(figure), lens[EYE], lens[EYE + 1])
            gaps_m[k, j], gaps_m[j, k], nearer[k, j + 1], nearer[j, k + 1] = gap_m, gap_m, is_nearer, not is_nearer
            touching[k, j] = touching[j, k] = _boxes_meet(figures, j, k) and _boxes_meet(figures, k, j)
        first, columns = spans(figure[:SHADOW], height, width)
        _body(first, columns, k + 1, nearer[k], cover)
        first, columns = spans(figure[PATCH:BOX], height, width)
        _shade(first, columns, cover[SHADE], np.uint8(1), np.uint8(0))
        first, columns = spans(figure[SHADOW:PATCH], height, width)
        _shade(first, columns, cover[SHADE], np.uint8(0), np.uint8(2))
    return Relations(nearer, gaps_m, touching)


@part
def _boxes_meet(figures: np.ndarray, first: int, second: int) -> bool:
    return (
        figures[first, BOX, U] < figures[second, BOX + 1, U] + TOUCHING_PX
        and figures[first, BOX, V] < figures[second, BOX + 1, V] + TOUCHING_PX
    )


@part
def _body(first: int, columns: np.ndarray, slot: int, nearer: np.ndarray, cover: np.ndarray) -> None:
    for row in range(len(columns)):
        start, end = columns[row, 0], columns[row, 1]
        front, behind = cover[FRONT, first + row, start:end], cover[BEHIND, first + row, start:end]
        for k in range(len(front)):
            if front[k] == 0:
                front[k] = slot
            elif not nearer[front[k]]:
                front[k], behind[k] = slot, front[k]
            elif not nearer[behind[k]]:
                behind[k] = slot


@part
def _shade(first: int, columns: np.ndarray, shade: np.ndarray, flag: np.uint8, count: np.uint8) -> None:
    for row in range(len(columns)):
        line = shade[first + row, columns[row, 0] : columns[row, 1]]
        for k in range(len(line)):
            line[k] = (line[k] | flag) + count
