"""Reads a run's log."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from tracker.calibrate.scene import Scene, parse_scene
from tracker.errors import InputError
from tracker.geometry.camera import Camera
from tracker.log.clock import Clock
from tracker.log.packing import unpack_camera, unpack_floats, unpack_outlines, unpack_path
from tracker.log.schema import APPLICATION_ID, FORMAT_VERSION, LOG_NAME
from tracker.tracking.records import Trajectory, Vehicle

if TYPE_CHECKING:
    from tracker.shape.model import ShapeModel

_parsed_scene = lru_cache(maxsize=4)(parse_scene)  # a live run opens its log for every vehicle


class LoggedVehicle(NamedTuple):
    """A vehicle with what it was measured by. Its metres are real only if `camera.metric`."""

    vehicle: Vehicle
    camera: Camera
    model: "ShapeModel"


class Log:
    """A log as it stood when it was opened, whether or not its run has ended. Use it in a `with` statement."""

    def __init__(self, path: str | Path, only: Iterable[int] | None = None, corrected: bool = True) -> None:
        """Open a run's folder, or the log file itself. With `only`, it seems to hold just the vehicles of those ids.

        Unless `corrected`, its vehicles are as they were measured, whatever a person has said of them since.
        """
        self.path = Path(path, LOG_NAME) if Path(path).is_dir() else Path(path)
        if not self.path.is_file():
            raise InputError(f"There is no log at {self.path}. Name a folder that `roadshape run` wrote.")
        self._models: dict[str, ShapeModel] = {}
        with self._reading():
            self._database = sqlite3.connect(self.path)
        try:
            self._begin(only, corrected)
        except InputError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def query(self, sql: str, *parameters: Any) -> Iterator[Any]:
        """The rows of a SELECT, as tuples."""
        with self._reading():
            for row in self._database.execute(sql, parameters):  # noqa: UP028 (`yield from` would touch a closed cursor)
                yield row

    def value(self, sql: str, *parameters: Any) -> Any:
        """The first value that a SELECT gives, or None."""
        return next(self.query(sql, *parameters), [None])[0]

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {name: json.loads(text) for name, text in self.query("SELECT name, json FROM settings")}

    @cached_property
    def scene_toml(self) -> str:
        return self.value("SELECT toml FROM scenes ORDER BY scene_id DESC")

    @cached_property
    def scene(self) -> Scene:
        return _parsed_scene(self.scene_toml)

    @cached_property
    def clock(self) -> Clock:
        stored = Clock.from_setting(self.settings["clock"]) if "clock" in self.settings else Clock()
        return replace(stored, zone=self.scene.site.time_zone or stored.zone)

    @cached_property
    def cameras(self) -> dict[int, Camera]:
        """By id, oldest first."""
        rows = self.query("SELECT camera_id, json FROM cameras ORDER BY camera_id")
        return {camera_id: unpack_camera(text) for camera_id, text in rows}

    @cached_property
    def camera(self) -> Camera | None:
        """The latest of the scene's own view."""
        return next((each for each in reversed(self.cameras.values()) if not each.moved), None)

    def model(self, digest: str) -> "ShapeModel":
        if digest not in self._models:
            from tracker.shape.model import ShapeModel  # it brings numba, which reading tables has no need of

            self._models[digest] = ShapeModel.from_bytes(self.value("SELECT data FROM models WHERE digest = ?", digest))
        return self._models[digest]

    def vehicles(self, after_measurement: int = 0) -> Iterator[LoggedVehicle]:
        """Every vehicle with its path and shape, in order of appearance, read one at a time."""
        with self._reading():
            cursor = self._database.cursor()
            cursor.row_factory = sqlite3.Row  # type: ignore[assignment]
            for row in cursor.execute(
                "SELECT * FROM vehicles JOIN observed_arrays USING (vehicle_id) "
                "JOIN measured_arrays USING (measurement_id) LEFT JOIN appearances USING (vehicle_id) "
                "LEFT JOIN corrected_paths USING (vehicle_id) "
                "WHERE measurement_id > ? ORDER BY first_seen_s, vehicle_id",
                (after_measurement,),
            ):
                yield LoggedVehicle(_vehicle(row), self.cameras[row["camera_id"]], self.model(row["model_digest"]))

    def paths_after(self, time_s: float) -> list[Trajectory]:
        """Of the vehicles and people that were last seen after that time."""
        rows = self.query(
            "SELECT pixel_path, ground_path FROM measured_vehicles JOIN observed_arrays USING (vehicle_id) "
            "JOIN measured_arrays USING (measurement_id) WHERE last_seen_s > ?1 "
            "UNION ALL SELECT pixel_path, ground_path FROM people WHERE last_seen_s > ?1",
            time_s,
        )
        return [unpack_path(*row) for row in rows]

    def _begin(self, only: Iterable[int] | None, corrected: bool) -> None:
        with self._reading():
            if only is not None or not corrected:
                chosen = "* FROM main.vehicles" if corrected else "*, 0 AS corrected FROM measured_vehicles"
                where = "" if only is None else f"WHERE vehicle_id IN ({','.join(str(int(n)) for n in only)})"
                self._database.executescript(
                    f"PRAGMA temp_store = MEMORY; CREATE TEMP VIEW vehicles AS SELECT {chosen} {where};"
                    f"CREATE TEMP VIEW people AS SELECT * FROM main.people {where};"
                )
            self._database.executescript("PRAGMA query_only = ON; BEGIN;")
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{self.path} is not a Roadshape log.")
        if (version := self.value("PRAGMA user_version")) > FORMAT_VERSION:
            raise InputError(f"{self.path} has format {version}, from a later Roadshape. Upgrade to read it.")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, zlib.error) as error:
            raise InputError(f"Cannot read {self.path}: {error}.") from error


def _vehicle(row: sqlite3.Row) -> Vehicle:
    def numbers(*names: str) -> np.ndarray:
        return np.array([row[name] for name in names], float)  # SQLite stores NaN as NULL

    covariance = unpack_floats(row["covariance"])
    joined = "joined_" if row["corrected"] and row["joined_pixel_path"] else ""
    side = round(covariance.size**0.5)
    confidence, speed_ms, speed_sd_ms = numbers("confidence", "speed_ms", "speed_sd_ms").tolist()
    return Vehicle(
        vehicle_id=row["vehicle_id"],
        vehicle_class=row["class"],
        body_style=row["body_style"],
        confidence=confidence,
        towing=bool(row["towing"]),
        colour=row["colour"],
        unexplained=bool(row["unexplained"]),
        family=row["family"],
        timed_by_lamps=bool(row["timed_by_lamps"]),
        size_m=numbers("length_m", "width_m", "height_m"),
        size_sd_m=numbers("length_sd_m", "width_sd_m", "height_sd_m"),
        weights=unpack_floats(row["weights"]),
        covariance=covariance.reshape(side, side),
        path=unpack_path(row[f"{joined}pixel_path"], row[f"{joined}ground_path"]),
        measured_frames=(row["measured_from_frame"], row["measured_to_frame"]),
        speed_ms=speed_ms,
        speed_sd_ms=speed_sd_ms,
        outlines=unpack_outlines(row["outline_frames"], row["outline_points"]),
        appearance=row["appearance"] and unpack_floats(row["appearance"]).reshape(-1, 4),
    )
