"""Where a path passes the counting lines."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tracker.calibrate.scene import Line
from tracker.geometry.camera import Camera
from tracker.tracking.records import Trajectory

# A vehicle is on a line until its centre is clear of it by both of these; wavering within them counts once.
CLEAR_M = 0.5
CLEAR_PX = 2.0
LINE_PIECES = 32


class Crossing(NamedTuple):
    line: str
    direction: str
    time_s: float
    speed_ms: float
    speed_sd_ms: float


class Passes(NamedTuple):
    """Each lies `share` of the way from `row` of the positions to the next."""

    row: np.ndarray
    share: np.ndarray
    forward: np.ndarray

    def blend(self, values: np.ndarray) -> np.ndarray:
        return values[self.row] + self.share * (values[self.row + 1] - values[self.row])


def line_curve(line: Line, camera: Camera) -> np.ndarray:
    """Pixels along a line, which is straight on the road and so is bent by the lens."""
    first, second = camera.rays(line.pixels)
    return camera.image_from_world(camera.position_m + np.linspace(first, second, LINE_PIECES + 1))


def find_crossings(path: Trajectory, lines: Iterable[Line], camera: Camera) -> list[Crossing]:
    """Each time that the footprint's centre passes a line, in order of time. A moved camera sees no lines."""
    found = []
    for line in () if camera.moved else lines:
        passes = find_passes(path.position_m, np.array([0, len(path.position_m)]), line, camera)
        values = (passes.blend(column).tolist() for column in (path.time_s, path.speed_ms, path.speed_sd_ms))
        for forward, time_s, speed, speed_sd in zip(passes.forward, *values, strict=True):
            found.append(Crossing(line.name, line.forward if forward else line.backward, time_s, abs(speed), speed_sd))
    return sorted(found, key=lambda crossing: crossing.time_s)


def find_passes(position_m: np.ndarray, bounds: np.ndarray, line: Line, camera: Camera) -> Passes:
    """The crossings of many paths at once. Path i has the rows from `bounds[i]` up to `bounds[i + 1]`.

    A line is taken as the wedge between the rays through its two ends. That cuts the road in a straight segment
    whatever the lens does, and needs neither end to lie below the horizon.
    """
    sight = np.column_stack([position_m, np.zeros(len(position_m))]) - camera.position_m
    clear_of_view_m = CLEAR_PX / camera.focal_px * np.linalg.norm(sight, axis=1)
    normal, between_ends = _wedge(tuple(map(tuple, line.pixels)), camera)
    past = sight @ normal  # rises for a vehicle that has the first point on its left
    margin = np.maximum(CLEAR_M * np.hypot(*normal[:2]), clear_of_view_m * np.linalg.norm(normal))
    row, move = _steps_across(past >= 0, np.abs(past) > margin, bounds)
    share = past[row] / (past[row] - past[row + 1])
    where = sight[row] + share[:, None] * (sight[row + 1] - sight[row])
    inside = np.flatnonzero((where @ between_ends.T >= 0).all(1))
    chosen = inside[np.unique(move[inside], return_index=True)[1]]
    return Passes(row[chosen], share[chosen], past[row[chosen] + 1] >= 0)


@lru_cache(maxsize=256)
def _wedge(pixels: tuple[tuple[float, ...], ...], camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """The normal of its plane, and the inward ones of its two sides."""
    first, second = camera.rays(pixels)
    normal = np.cross(second, first)
    return normal, np.cross([normal, first], [second, normal])


def _steps_across(beyond: np.ndarray, clear: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps that cross the way that their path is moving, from clear on one side to clear on the other.

    With each comes a number that the steps of one such move share.
    """
    clear_rows = np.flatnonzero(clear)
    if not len(clear_rows):
        return clear_rows, clear_rows
    row = np.flatnonzero(beyond[1:] != beyond[:-1])
    path = bounds.searchsorted(row, "right") - 1
    following = clear_rows.searchsorted(row, "right")
    before, after = np.append(-1, clear_rows)[following], np.append(clear_rows, len(clear))[following]
    has_before, has_after = before >= bounds[path], after < bounds[path + 1]
    # A path that begins or ends on the line is taken to come from, or be bound for, the other side.
    leaves = ~has_before | (beyond[before] == beyond[row])
    arrives = ~has_after | (beyond[after % len(clear)] == beyond[row + 1])
    counts = (row + 1 < bounds[path + 1]) & (has_before | has_after) & leaves & arrives
    return row[counts], (following + path)[counts]
