"""Works out what the standing corrections make of the measurements. All that it writes can be derived again."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from tracker.calibrate.scene import Line, Scene, parse_scene
from tracker.geometry.camera import Camera
from tracker.log.crossings import Crossing, find_crossings
from tracker.log.joining import joined_path
from tracker.log.packing import pack_path, unpack_camera, unpack_path
from tracker.log.sketch import SKETCH_TYPE, pack_sketch
from tracker.tracking.records import Trajectory

CLASS, REMOVE, JOIN, CROSSING, VEHICLE = "class", "remove", "join", "crossing", "vehicle"
# A resumed run tracks its last stretch again. An id is still the same vehicle if it begins this nearly alike.
SAME_START_S = 0.5
STAND_IN_S, STAND_IN_M = 0.1, 1.0  # the path of a vehicle that was added, which only says where and which way

Row = dict[str, Any]

_parsed = lru_cache(maxsize=4)(parse_scene)


def line_meant(detail: Row, lines: Iterable[Line]) -> Line | None:
    """A line is still the same one if it has been moved, or else renamed."""
    pixels = tuple(map(tuple, detail["pixels"]))
    alike = [line for line in lines if line.name == detail["line"] or line.pixels == pixels]
    return min(alike, key=lambda line: line.name != detail["line"], default=None)


class Amender:
    """Works within its caller's transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def amend_all(self) -> None:
        """After the lines or the footage have changed."""
        rows = self._database.execute("SELECT subject_id FROM corrections UNION SELECT other_id FROM corrections")
        self.amend(number for (number,) in rows.fetchall() if number is not None)

    def amend(self, vehicle_ids: Iterable[int]) -> None:
        """After these vehicles, or the corrections that name them, have changed."""
        done: set[int] = set()
        for vehicle_id in vehicle_ids:
            if vehicle_id in done or not self._naming(vehicle_id):
                continue
            parts, corrections = self._group(vehicle_id)
            done |= {vehicle_id, *parts}
            for number in {vehicle_id, *parts}:
                for table in ("amendments", "corrected_vehicles", "corrected_paths", "crossings"):
                    self._database.execute(f"DELETE FROM {table} WHERE vehicle_id = ?", (number,))
                self._database.execute("UPDATE corrections SET applies = 0 WHERE subject_id = ?", (number,))
            if parts:
                self._correct(parts, corrections)
            else:
                for correction in self._naming(vehicle_id):
                    if correction["kind"] == VEHICLE and not correction["undone"]:
                        self._add_vehicle(correction)

    def _naming(self, vehicle_id: int) -> list[Row]:
        rows = self._rows("SELECT * FROM corrections WHERE subject_id = ?1 OR other_id = ?1", vehicle_id)
        return [row | json.loads(row["detail"]) for row in rows]

    def _group(self, vehicle_id: int) -> tuple[dict[int, Row], list[Row]]:
        """The tracks that are joined to this one, and the corrections that stand for any of them, oldest first."""
        parts: dict[int, Row] = {}
        standing, waiting = {}, [vehicle_id]
        while waiting:
            if (number := waiting.pop()) in parts or not (row := self._measured(number)):
                continue
            parts[number] = row
            for each in self._naming(number):
                named = {int(key): seen_s for key, seen_s in each["first_seen_s"].items()}
                if not each["undone"] and all(self._is_still(*item) for item in named.items()):
                    standing[each["correction_id"]] = each
                    waiting += named
        return parts, [standing[number] for number in sorted(standing)]

    def _correct(self, parts: dict[int, Row], corrections: list[Row]) -> None:
        lead_id, is_removed = min(parts), any(each["kind"] == REMOVE for each in corrections)
        best = max(parts.values(), key=lambda p: (p["metric"], p["measured_to_frame"] - p["measured_from_frame"]))
        camera = self._camera(best["camera_id"])
        paths = [(self._path(part), self._camera(part["camera_id"])) for part in parts.values()]
        path = joined_path(paths, camera) if len(parts) > 1 else paths[0][0]
        crossings, row = find_crossings(path, self._scene.lines, camera), best | {"vehicle_id": lead_id}
        for each in corrections:
            if each["kind"] == CLASS:
                style = best["body_style"] if each["class"] == best["class"] else ""
                row |= {"class": each["class"], "body_style": style, "confidence": 1.0}
            elif each["kind"] == CROSSING:
                added = self._crossing(each)
                if added is None or any(added[:2] == found[:2] for found in crossings):
                    continue  # its line has gone, or has moved to where the vehicle is counted anyway
                crossings.append(added)
            self._mark(each)
        if corrections:
            for number in parts:
                self._insert("amendments", number, None if is_removed else lead_id)
        if is_removed:
            return
        for crossing in crossings:
            self._insert("crossings", lead_id, *crossing)
        if len(parts) > 1:
            row |= dict(zip(("first_frame", "last_frame"), path.frame[[0, -1]].tolist(), strict=True))
            row |= dict(zip(("first_seen_s", "last_seen_s"), path.time_s[[0, -1]].tolist(), strict=True))
            self._insert("corrected_paths", lead_id, *pack_path(path), pack_sketch(path))
        if corrections:
            self._insert("corrected_vehicles", *row.values())

    def _add_vehicle(self, correction: Row) -> None:
        """One that was never tracked. It has a class and a crossing, and no speed or size."""
        crossing, line = self._crossing(correction), line_meant(correction, self._scene.lines)
        latest = "SELECT max(camera_id) FROM cameras WHERE json_extract(json, '$.moved') IS NOT 1"
        camera_id = self._database.execute(latest).fetchone()[0]
        camera = self._camera(camera_id) if camera_id else self._scene.camera
        if crossing is None or line is None or camera is None:
            return
        place_m, heading_rad = self._place(line, crossing, camera)
        row = {"vehicle_id": correction["subject_id"], "camera_id": camera_id or 1, "class": correction["class"]}
        row |= {"first_seen_s": crossing.time_s - STAND_IN_S / 2, "last_seen_s": crossing.time_s + STAND_IN_S / 2}
        row |= {"body_style": "", "colour": "", "family": "", "confidence": 1.0, "metric": 0, "unexplained": 0}
        row["timed_by_lamps"] = 0
        columns = ", ".join(row)
        self._database.execute(f"INSERT INTO corrected_vehicles ({columns}) VALUES (:{', :'.join(row)})", row)
        half_m = STAND_IN_M / 2 * np.array([np.cos(heading_rad), np.sin(heading_rad)])
        ends = [(0.0, place_m - half_m), (STAND_IN_S, place_m + half_m)]
        sketch = np.array([[time_s, *end_m, heading_rad, STAND_IN_M / STAND_IN_S] for time_s, end_m in ends])
        self._insert("corrected_paths", row["vehicle_id"], None, None, sketch.astype(SKETCH_TYPE).tobytes())
        self._insert("crossings", row["vehicle_id"], *crossing)
        self._mark(correction)

    def _place(self, line: Line, crossing: Crossing, camera: Camera) -> tuple[np.ndarray, float]:
        """Where other traffic crosses that way, so that a study finds no lane of its own for the vehicle."""
        first, second = camera.rays(line.pixels)
        forward = np.cross(second, first)[:2] * (1 if crossing.direction == line.forward else -1)
        pixel = np.mean(line.pixels, 0)
        other = "SELECT vehicle_id, time_s FROM crossings WHERE line = ? AND direction = ? AND vehicle_id > 0 LIMIT 1"
        for number, time_s in self._database.execute(other, crossing[:2]).fetchall():
            if part := self._measured(number):
                path = self._path(part)
                pixel = path.ground_px[np.abs(path.time_s - time_s).argmin()]
        return np.nan_to_num(camera.ground_from_image(pixel)), float(np.arctan2(forward[1], forward[0]))

    def _crossing(self, correction: Row) -> Crossing | None:
        if (line := line_meant(correction, self._scene.lines)) is None:
            return None
        # Times count from the first file, and an earlier one may have been added since.
        moved = self._database.execute("SELECT zero_s FROM clips WHERE digest = ?", (correction["origin"],)).fetchone()
        direction = line.forward if correction["forward"] else line.backward
        return Crossing(line.name, direction, correction["time_s"] + (moved[0] if moved else 0.0), np.nan, np.nan)

    @cached_property
    def _scene(self) -> Scene:
        return _parsed(self._database.execute("SELECT toml FROM scenes ORDER BY scene_id DESC").fetchone()[0])

    def _is_still(self, vehicle_id: int, first_seen_s: float) -> bool:
        row = self._measured(vehicle_id)
        return row is not None and abs(row["first_seen_s"] - first_seen_s) <= SAME_START_S

    def _measured(self, vehicle_id: int) -> Row | None:
        return next(self._rows("SELECT * FROM measured_vehicles WHERE vehicle_id = ?", vehicle_id), None)

    def _path(self, part: Row) -> Trajectory:
        both = "SELECT pixel_path, ground_path FROM observed_arrays, measured_arrays"
        chosen = "WHERE vehicle_id = :vehicle_id AND measurement_id = :measurement_id"
        return unpack_path(*self._database.execute(f"{both} {chosen}", part).fetchone())

    def _camera(self, camera_id: int) -> Camera:
        return unpack_camera(next(self._rows("SELECT json FROM cameras WHERE camera_id = ?", camera_id))["json"])

    def _mark(self, correction: Row) -> None:
        self._database.execute("UPDATE corrections SET applies = 1 WHERE correction_id = :correction_id", correction)

    def _rows(self, sql: str, *parameters: Any) -> Iterator[Row]:
        cursor = self._database.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        return (dict(zip(names, row, strict=True)) for row in cursor.fetchall())

    def _insert(self, table: str, *values: Any) -> None:
        self._database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values)
