"""A person's corrections to a log. Each is a row of its own that can be undone, and no measurement changes."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from tracker.calibrate.scene import Line
from tracker.errors import InputError
from tracker.log.amend import CLASS, CROSSING, JOIN, REMOVE, VEHICLE, Amender
from tracker.log.reader import Log
from tracker.log.schema import BUSY_S, writing
from tracker.tracking.records import CLASSES

LONGEST_BREAK_S = 300.0  # between two tracks that are joined
LEEWAY_S = 30.0  # how long before or after its track a vehicle may have crossed a line


class Correction(NamedTuple):
    correction_id: int
    kind: str
    vehicle_id: int
    other_id: int | None
    detail: dict[str, Any]
    made: str
    undone: str | None
    applies: bool  # false too if its vehicle or its line is no longer in the log


def read_corrections(log: Log) -> list[Correction]:
    """Oldest first, with those that were undone."""
    rows = log.query("SELECT correction_id, kind, subject_id, other_id, detail, made, undone, applies FROM corrections")
    return [Correction(*row[:4], json.loads(row[4]), *row[5:7], bool(row[7])) for row in rows]  # type: ignore[call-arg]


def corrections_stamp(log: Log) -> tuple[int, int]:
    """It differs after each correction and each undoing."""
    return next(log.query("SELECT count(*), count(undone) FROM corrections"))


def set_class(folder: str | Path, vehicle_id: int, vehicle_class: str) -> int:
    """Like the three below, it gives the correction's id."""
    with changing(folder) as (log, database):
        return _record(log, database, CLASS, [vehicle_id], {"class": _class_named(vehicle_class)})


def remove_vehicle(folder: str | Path, vehicle_id: int) -> int:
    with changing(folder) as (log, database):
        return _record(log, database, REMOVE, [vehicle_id], {})


def join_vehicles(folder: str | Path, vehicle_id: int, other_id: int) -> int:
    """They count as one vehicle under the lower id, with the size and speed of the one measured for longer."""
    with changing(folder) as (log, database):
        if vehicle_id == other_id:
            raise InputError("Choose two different vehicles to join.")
        earlier, later = sorted(_seen_s(log, number) for number in (vehicle_id, other_id))
        if later[0] - earlier[1] > LONGEST_BREAK_S:
            raise InputError(f"Those two were seen over {LONGEST_BREAK_S / 60:g} minutes apart, too long to bridge.")
        return _record(log, database, JOIN, [vehicle_id, other_id], {})


def add_crossing(
    folder: str | Path,
    line: str,
    direction: str,
    time_s: float,
    vehicle_id: int | None = None,
    vehicle_class: str = "car",
) -> int:
    """With no `vehicle_id` it adds a vehicle of that class too, whose id is the correction's with a minus sign."""
    with changing(folder) as (log, database):
        found = line_named(log, line)
        if direction not in (found.forward, found.backward):
            raise InputError(f"The directions at {line!r} are {found.forward!r} and {found.backward!r}.")
        detail = line_detail(log, found) | {"forward": direction == found.forward, "time_s": time_s}
        if not log.value("SELECT 1 FROM sources WHERE frames AND ? BETWEEN start_s AND read_to_s", time_s):
            raise InputError("That time is outside the footage that has been read.")
        if vehicle_id is None:
            return _record(log, database, VEHICLE, [], detail | {"class": _class_named(vehicle_class)})
        first_s, last_s = _seen_s(log, vehicle_id)
        if not first_s - LEEWAY_S <= time_s <= last_s + LEEWAY_S:
            raise InputError(f"Vehicle {vehicle_id} was in view from {first_s:.1f} to {last_s:.1f} s, and not then.")
        counted = "SELECT 1 FROM crossings WHERE vehicle_id = ? AND line = ? AND direction = ?"
        if log.value(counted, vehicle_id, line, direction):
            raise InputError(f"Vehicle {vehicle_id} is counted at that line in that direction already.")
        return _record(log, database, CROSSING, [vehicle_id], detail)


def undo_correction(folder: str | Path, correction_id: int) -> None:
    """It stays on record, marked as undone."""
    with changing(folder) as (log, database):
        standing = "SELECT subject_id, other_id FROM corrections WHERE correction_id = ? AND undone IS NULL"
        if not (named := next(log.query(standing, correction_id), None)):
            raise InputError(f"There is no correction {correction_id} to undo.")
        database.execute("UPDATE corrections SET undone = ? WHERE correction_id = ?", (_now(), correction_id))
        Amender(database).amend(number for number in named if number is not None)


@contextmanager
def changing(folder: str | Path) -> Iterator[tuple[Log, sqlite3.Connection]]:
    """A log as it stands, and one transaction on it, between two of a running writer's."""
    with Log(folder) as log:
        path = log.path
    with writing(path), closing(sqlite3.connect(path, BUSY_S)) as database, database:
        database.execute("BEGIN IMMEDIATE")
        with Log(path) as log:
            yield log, database


def line_named(log: Log, name: str) -> Line:
    if found := next((line for line in log.scene.lines if line.name == name), None):
        return found
    raise InputError(f"The run has no counting line named {name!r}.")


def line_detail(log: Log, line: Line) -> dict[str, Any]:
    """What is needed to find a line, and a time, after the scene or the footage has changed."""
    return {"line": line.name, "pixels": line.pixels, "origin": log.value("SELECT digest FROM clips ORDER BY start_s")}


def _record(log: Log, database: sqlite3.Connection, kind: str, vehicle_ids: list[int], detail: dict[str, Any]) -> int:
    starts_s = {}
    for number in vehicle_ids:
        _seen_s(log, number)
        starts_s[number] = log.value("SELECT first_seen_s FROM observations WHERE vehicle_id = ?", number)
    correction_id = log.value("SELECT coalesce(max(correction_id), 0) + 1 FROM corrections")
    subject_id, other_id = [*(vehicle_ids or [-correction_id]), None][:2]
    row = correction_id, kind, subject_id, other_id, json.dumps(detail | {"first_seen_s": starts_s}), _now()
    database.execute("INSERT INTO corrections VALUES (?, ?, ?, ?, ?, ?, NULL, 0)", row)
    Amender(database).amend(vehicle_ids or [-correction_id])
    return correction_id


def _seen_s(log: Log, vehicle_id: int) -> tuple[float, float]:
    span_s = next(log.query("SELECT first_seen_s, last_seen_s FROM vehicles WHERE vehicle_id = ?", vehicle_id), None)
    if span_s is None:
        raise InputError(f"The run has no vehicle {vehicle_id}; it may have been removed, or joined to another.")
    if vehicle_id < 0:
        raise InputError("That vehicle was added by hand. To change it, undo that and add it again.")
    return span_s


def _class_named(name: str) -> str:
    if name not in CLASSES:
        raise InputError(f"The classes are {', '.join(CLASSES)}; there is none named {name!r}.")
    return name


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
