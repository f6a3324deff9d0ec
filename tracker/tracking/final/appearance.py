"""A vehicle's colours, laid on its fitted surface, so that they can be compared across viewpoints.

The surface is divided into cells by where a point lies in the vehicle's box and which way it faces; left and right
share theirs. An appearance has a row for each cell, with its Y, U and V and how much of it was seen; then
one for the road, which is taken to be grey.
"""

from functools import lru_cache
from statistics import median

import numpy as np

from tracker.compiled import inlined
from tracker.fitting.outline import posed
from tracker.fitting.view import FRONT, View
from tracker.geometry.lens import EYE, project, sample
from tracker.shape.mesh import FINE
from tracker.shape.model import Family
from tracker.tracking.final.fit import FinalFit

# Changing the cells changes what logs and galleries mean.
SIDE_COLUMNS, SIDE_ROWS, TOP_CELLS, END_ROWS = 4, 3, 6, 3
SIDE = slice(0, SIDE_COLUMNS * SIDE_ROWS)
TOP = slice(SIDE.stop, SIDE.stop + TOP_CELLS)
NOSE = slice(TOP.stop, TOP.stop + END_ROWS)
TAIL = slice(NOSE.stop, NOSE.stop + END_ROWS)
CELLS = TAIL.stop
ROAD_ROW, SEEN = CELLS, 3
UNSEEN_APPEARANCE = np.zeros((CELLS + 1, 4))

VIEWS = 8
LOWEST = 0.15  # of the height: below are wheels and shadow
GRAZING = 0.25  # the cosine under which a small error of pose puts the road on the body


def appearance(final: FinalFit) -> np.ndarray:
    corners, normals, cells, shares = _patches(final.family)
    mesh = final.family.mesh(FINE, len(final.shape.mean) - 3)
    points = posed(mesh, np.concatenate([np.zeros(3), final.shape.mean])).T
    centres = (points[corners[:, 0]] + points[corners[:, 2]]) / 2
    sums, roads, lens = np.zeros((CELLS + 1, 4)), [], final.setting.lens
    chosen = sorted({round(k * (len(final.close_ups) - 1) / (VIEWS - 1)) for k in range(VIEWS)})
    for k in chosen:
        close_up = final.close_ups[k]
        _gather(centres, normals, cells, shares, final.fit.poses[k], lens, close_up.view, close_up.planes, sums)
        roads.append(_road_luma(close_up.view, lens, final.fit.poses[k]))
    sums[:, :SEEN] /= sums[:, SEEN:] + 1e-9
    sums[:, SEEN] /= len(chosen)
    sums[ROAD_ROW] = median(roads), 128, 128, 1
    return sums


def _road_luma(view: View, lens: np.ndarray, pose: np.ndarray) -> float:
    """Of the empty road where the vehicle stands."""
    u, v = project(lens, pose[0], pose[1], 0.0)
    return sample(view.backdrop, u * view.zoom[0] + view.zoom[1], v * view.zoom[2] + view.zoom[3])


@lru_cache(maxsize=64)
def _patches(family: Family) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Of the mean body's faces: their corners, normals and cells, and the share of its cell that each is."""
    mesh = family.mesh(FINE, len(family.mean) - 3)
    corners = mesh.faces[mesh.faces.max(1) < mesh.body_vertices]
    quads = mesh.mean.T[corners].astype(float)
    normals = np.cross(*((quads[:, 2:] - quads[:, :2]) * np.exp(family.mean[:3])).swapaxes(0, 1))
    areas = np.linalg.norm(normals, axis=1) + 1e-12
    normals /= areas[:, None]
    along, _, up = (quads.mean(1) + (0.5, 0, 0)).T

    def band(share: np.ndarray, count: int) -> np.ndarray:
        return (share * count).astype(int).clip(0, count - 1)

    rise = (up - LOWEST) / (1 - LOWEST)
    # Windscreens count with the top, where they are found however much they slope.
    facing = np.argmax([np.abs(normals[:, 1]), 1.3 * normals[:, 2], normals[:, 0] * (along > 0.85), -normals[:, 0]], 0)
    cells = np.choose(
        facing,
        [
            SIDE.start + band(rise, SIDE_ROWS) * SIDE_COLUMNS + band(along, SIDE_COLUMNS),
            TOP.start + band(along, TOP_CELLS),
            NOSE.start + band(rise, END_ROWS),
            TAIL.start + band(rise, END_ROWS),
        ],
    )
    kept = (rise > 0) & (normals[:, 2] > -0.5)
    cells, areas = cells[kept], areas[kept]
    return corners[kept], normals[kept], cells, areas / np.bincount(cells, areas)[cells]


@inlined
def _gather(
    centres: np.ndarray, normals: np.ndarray, cells: np.ndarray, shares: np.ndarray, pose: np.ndarray,
    lens: np.ndarray, view: View, planes: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """Add one view's colours to `sums`, each weighed by how squarely its patch faces the camera."""
    cos, sin = np.cos(pose[2]), np.sin(pose[2])
    for k in range(len(centres)):
        x = pose[0] + cos * centres[k, 0] - sin * centres[k, 1]
        y = pose[1] + sin * centres[k, 0] + cos * centres[k, 1]
        dx, dy, dz = lens[EYE] - x, lens[EYE + 1] - y, lens[EYE + 2] - centres[k, 2]
        toward = normals[k, 0] * (cos * dx + sin * dy) + normals[k, 1] * (cos * dy - sin * dx) + normals[k, 2] * dz
        weight = shares[k] * (toward / np.sqrt(dx * dx + dy * dy + dz * dz) - GRAZING)
        u, v = project(lens, x, y, centres[k, 2])
        column, row = u - view.corner[0] + 0.5, v - view.corner[1] + 0.5
        if not (weight > 0 and 0 <= column < planes.shape[2] and 0 <= row < planes.shape[1]):
            continue
        if view.cover[FRONT, int(row), int(column)] == view.slot:
            for plane in range(3):
                sums[cells[k], plane] += weight * planes[plane, int(row), int(column)]
            sums[cells[k], SEEN] += weight
