"""From control points and axles to a mesh that stands on its wheels.

A shape vector is the spline's control points, then two points for each axle: where the left tyre's outer edge meets
the road, and the top front inner corner of the box round that tyre. The mesh is linear in them.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from tracker.shape.spline import AROUND, CONTROL_POINTS, SPANS, basis, closed_faces


class Detail(NamedTuple):
    per_span: int
    tyre_sides: int


COARSE = Detail(1, 8)
FINE = Detail(2, 16)


class Mesh(NamedTuple):
    """A family's surface as the kernels take it, at unit length, width and height."""

    mean: np.ndarray  # (3, vertices)
    modes: np.ndarray  # (modes, 3, vertices)
    moves: np.ndarray  # the same as (vertices, 3, modes)
    faces: np.ndarray  # (faces, 4)
    edges: np.ndarray  # (edges, 4): its two vertices, then the face on each side
    body_vertices: int  # the rest are wheels
    radius: float  # of the weights' hyper-ellipsoid


def mesh_of(mean: np.ndarray, modes: np.ndarray, axles: int, detail: Detail, radius: float) -> Mesh:
    mean, modes, moves = (np.ascontiguousarray(each, np.float32) for each in (mean, modes, modes.T))
    return Mesh(mean, modes, moves, faces(axles, detail), edges(axles, detail), body_vertex_count(detail), radius)


def vertices(shape: np.ndarray, detail: Detail) -> np.ndarray:
    """The body's vertices, then each wheel's, for shapes of (..., points, 3)."""
    parts = [_body_basis(detail) @ shape[..., :CONTROL_POINTS, :]]
    angle = np.linspace(0, 2 * np.pi, detail.tyre_sides, endpoint=False)
    for axle in range(CONTROL_POINTS, shape.shape[-2], 2):
        (x, outer, _), (front, inner, top) = (np.moveaxis(shape[..., k, :, None], -2, 0) for k in (axle, axle + 1))
        rim, hub = (x + (front - x) * np.sin(angle), top * (1 - np.cos(angle)) / 2), (x, top / 2)
        for first, second in ((inner, outer), (-outer, -inner)):
            for (along, up), side in ((hub, first), (rim, first), (rim, second), (hub, second)):
                parts.append(np.stack(np.broadcast_arrays(along, side, up), -1))
    return np.concatenate(parts, -2)


def body_vertex_count(detail: Detail) -> int:
    return len(_body_basis(detail))


@cache
def faces(axles: int, detail: Detail) -> np.ndarray:
    body = closed_faces(SPANS * detail.per_span, AROUND * detail.per_span)
    wheel = closed_faces(2, detail.tyre_sides)
    starts = body_vertex_count(detail) + np.arange(2 * axles) * (wheel.max() + 1)
    return np.vstack([body, *(wheel + start for start in starts)]).astype(np.int32)


@cache
def edges(axles: int, detail: Detail) -> np.ndarray:
    left_of = {
        (a, b): index
        for index, face in enumerate(faces(axles, detail).tolist())
        for a, b in zip(face, face[1:] + face[:1], strict=True)
    }
    return np.array([(a, b, face, left_of[b, a]) for (a, b), face in left_of.items() if a < b], np.int32)


@cache
def _body_basis(detail: Detail) -> np.ndarray:
    # A corner is made of two control points together, so its apex lies half way between knots.
    along = (np.arange(SPANS * detail.per_span) + 0.5) / detail.per_span
    around = (0.5 + np.arange(AROUND * detail.per_span) / detail.per_span) % AROUND
    return basis(along, around)
