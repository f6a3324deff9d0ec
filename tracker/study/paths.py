"""Every vehicle of a log with the sketch of its path, in a few flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from tracker.geometry.camera import Camera
from tracker.log.reader import Log
from tracker.log.sketch import SKETCH_COLUMNS, SKETCH_TYPE

REVERSING_MS = 0.5
PIECE_ROWS = 20_000
_COLUMNS = {
    **{"vehicle_id": int, "class": str, "first_seen_s": float, "last_seen_s": float, "length_m": float},
    **{"width_m": float, "camera_id": int, "metric": bool, "timed_by_lamps": bool},
}


@dataclass(frozen=True)
class Paths:
    """Vehicle i, in order of appearance, has the rows from `bounds[i]` up to `bounds[i + 1]`."""

    bounds: np.ndarray
    time_s: np.ndarray
    position_m: np.ndarray
    heading_rad: np.ndarray
    speed_ms: np.ndarray

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def owner(self) -> np.ndarray:
        """Each row's vehicle."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.bounds))

    @cached_property
    def odometer_m(self) -> np.ndarray:
        """Distance driven. Like `_timer_s`, it keeps rising from one vehicle to the next, to search all at once."""
        return self._running(np.hypot(*np.diff(self.position_m, axis=0).T))

    @cached_property
    def driven_m(self) -> np.ndarray:
        return self.odometer_m[self.bounds[1:] - 1] - self.odometer_m[self.bounds[:-1]]

    def row_at(self, vehicle: np.ndarray, time_s: np.ndarray) -> np.ndarray:
        """The fractional row at which each vehicle was at each time."""
        first = self.bounds[vehicle]
        return self._find(self._timer_s, vehicle, self._timer_s[first] + time_s - self.time_s[first])

    def spread(self, vehicle: np.ndarray, count: int) -> np.ndarray:
        """Fractional rows (vehicles, count) at even distances along each path, from end to end."""
        along_m = self.driven_m[vehicle, None] * np.linspace(0, 1, count)
        return self._find(self.odometer_m, vehicle[:, None], self.odometer_m[self.bounds[vehicle], None] + along_m)

    def earlier(self, vehicle: np.ndarray, row: np.ndarray, distance_m: float) -> np.ndarray:
        """The rows that lie this far back along each path, or at its start."""
        return self._find(self.odometer_m, vehicle, self.at(self.odometer_m, row) - distance_m)

    def at(self, values: np.ndarray, row: np.ndarray) -> np.ndarray:
        """One of the columns, at fractional rows."""
        below = row.astype(int)
        share = (row - below).reshape(row.shape + (1,) * (values.ndim - 1))
        return values[below] + share * (values[np.minimum(below + 1, len(values) - 1)] - values[below])

    def facing(self, row: np.ndarray) -> np.ndarray:
        """Unit vectors (..., 2) the way that the vehicle is going: along its nose, unless it is reversing."""
        heading = self.at(self.heading_rad, row) + np.pi * (self.at(self.speed_ms, row) < -REVERSING_MS)
        return np.stack([np.cos(heading), np.sin(heading)], -1)

    @cached_property
    def _timer_s(self) -> np.ndarray:
        return self._running(np.diff(self.time_s))

    def _running(self, steps: np.ndarray) -> np.ndarray:
        steps[self.bounds[1:-1] - 1] = 1
        total = np.zeros(len(steps) + 1)
        np.cumsum(steps, dtype=float, out=total[1:])
        return total

    def _find(self, rising: np.ndarray, vehicle: np.ndarray, value: np.ndarray) -> np.ndarray:
        first, last = self.bounds[vehicle], self.bounds[vehicle + 1] - 1
        below = np.clip(rising.searchsorted(value, "right") - 1, first, last)
        step = rising[np.minimum(below + 1, last)] - rising[below]
        return below + np.clip((value - rising[below]) / np.where(step > 0, step, np.inf), 0, 1)


def frame_of(rows: Iterator[Any], columns: dict[str, Any]) -> pd.DataFrame:
    """A table of these types, built a piece at a time because rows take far more memory than columns."""
    pieces: list[pd.DataFrame] = []
    while not pieces or len(pieces[-1]):
        pieces.append(pd.DataFrame(list(islice(rows, PIECE_ROWS)), columns=list(columns)).astype(columns))
    return pd.concat(pieces, ignore_index=True)


def sample(vehicles: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` of them, evenly through the list."""
    return vehicles[:: max(1, -(-len(vehicles) // limit))]


def load_vehicles(log: Log, camera: Camera | None) -> tuple[pd.DataFrame, Paths]:
    """The vehicles, and their paths on the ground of `camera`. Sizes are NaN where they were not measured."""
    sketches, nowhere = bytearray(), bytes(SKETCH_COLUMNS * np.dtype(SKETCH_TYPE).itemsize)

    def without_sketch(row: tuple[Any, ...]) -> tuple[Any, ...]:
        sketches.extend(row[-1] or nowhere)
        return *row[:-1], len(sketches) // len(nowhere)

    source = "vehicles LEFT JOIN sketches USING (measurement_id) LEFT JOIN corrected_paths USING (vehicle_id)"
    columns = f"{', '.join(_COLUMNS)}, coalesce(corrected_sketch, sketch)"
    moved = ", ".join(str(number) for number, each in log.cameras.items() if each.moved)  # they saw other ground
    rows = log.query(
        f"SELECT {columns} FROM {source} WHERE camera_id NOT IN ({moved}) ORDER BY first_seen_s, vehicle_id"
    )
    vehicles = frame_of(map(without_sketch, rows), {**_COLUMNS, "end": int})
    vehicles.loc[~vehicles.metric | vehicles.pop("timed_by_lamps"), ["length_m", "width_m"]] = np.nan
    bounds = np.append(0, vehicles.pop("end"))
    counts, table = np.diff(bounds), np.frombuffer(sketches, SKETCH_TYPE).reshape(-1, SKETCH_COLUMNS)
    time_s = np.repeat(vehicles.first_seen_s.to_numpy(), counts)
    time_s += table[:, 0]
    paths = Paths(bounds, time_s, table[:, 1:3], table[:, 3], table[:, 4])
    if camera and any(log.cameras.get(number, camera) != camera for number in vehicles.camera_id.unique()):
        for camera_id, own in pd.Series(paths.owner).groupby(np.repeat(vehicles.camera_id.to_numpy(), counts)):
            _move_to(camera, log.cameras[camera_id], paths, own.index.to_numpy())
    return vehicles, paths


def _move_to(camera: Camera, old: Camera, paths: Paths, rows: np.ndarray) -> None:
    """Put rows that an earlier camera measured where `camera` would have seen them."""
    place_m, heading = paths.position_m[rows], paths.heading_rad[rows]
    ahead_m = place_m + 0.1 * np.column_stack([np.cos(heading), np.sin(heading)])
    moved_m, ahead_m = (camera.ground_from_image(old.image_from_ground(each)) for each in (place_m, ahead_m))
    turn = np.angle((ahead_m - moved_m) @ [1, 1j] * np.exp(-1j * heading))
    known = np.isfinite(turn)
    paths.position_m[rows[known]] = moved_m[known]
    paths.heading_rad[rows[known]] += np.unwrap(turn[known])
