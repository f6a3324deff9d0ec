"""The log as flat tables: one definition of each column, for CSV files and for the library."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tracker.errors import InputError
from tracker.log.clock import Clock
from tracker.log.people import people_crossings
from tracker.log.reader import Log
from tracker.log.units import Units, units_named

DIMENSIONS = ("length", "width", "height")
_LINES_CROSSED = "SELECT line FROM crossings WHERE crossings.vehicle_id = vehicles.vehicle_id ORDER BY time_s"
_TIMES_CROSSED = "SELECT count(*) FROM crossings WHERE crossings.vehicle_id = vehicles.vehicle_id"


class Table(NamedTuple):
    header: list[str]
    rows: Iterator[Any]  # tuples, with None where a value is unknown

    def as_dicts(self) -> list[dict[str, Any]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]


def table(log: Log, name: str, units: str | None = None) -> Table:
    """One of TABLES, in the run's own units unless others are named."""
    if name not in TABLES:
        raise InputError(f"The tables are {', '.join(TABLES)}; there is none named {name!r}.")
    return TABLES[name](log, units_named(units or log.settings["units"]))


def _vehicles(log: Log, units: Units) -> Table:
    columns = {
        **_plain("vehicle_id", "class", "body_style", "first_frame", "last_frame"),
        **_seconds("first_seen_s", "last_seen_s"),
        **_plain("measured_from_frame", "measured_to_frame"),
        f"speed_{units.speed}": _measured("speed_ms", units.per_ms),
        **{f"{name}_{units.length}": _measured(f"{name}_m", units.per_m) for name in DIMENSIONS},
        f"speed_sd_{units.speed}": _measured("speed_sd_ms", units.per_ms),
        **{f"{name}_sd_{units.length}": _measured(f"{name}_sd_m", units.per_m) for name in DIMENSIONS},
        "entry_line": f"({_LINES_CROSSED})",
        "exit_line": f"CASE WHEN ({_TIMES_CROSSED}) > 1 THEN ({_LINES_CROSSED} DESC) END",
        "confidence": "round(confidence, 2)",
        **_plain("colour", "towing", "unexplained", "family", "timed_by_lamps", "corrected"),
    }
    if "gallery" in log.settings:
        columns |= {"identity": "identity", "identity_distance": "round(identity_distance, 3)"}
    source = "vehicles LEFT JOIN identities USING (vehicle_id) ORDER BY vehicle_id"
    return _with_clock(log, _select(log, columns, source), "first_seen_s")


def _crossings(log: Log, units: Units) -> Table:
    columns = {
        **_plain("vehicle_id", "line", "direction"),
        **_seconds("time_s"),
        f"speed_{units.speed}": _measured("crossings.speed_ms", units.per_ms),
        "class": "class",
        f"speed_sd_{units.speed}": _measured("crossings.speed_sd_ms", units.per_ms),
    }
    source = "crossings JOIN vehicles USING (vehicle_id) ORDER BY time_s, vehicle_id"
    return _with_clock(log, _select(log, columns, source), "time_s")


def _people(log: Log, _: Units) -> Table:
    rows = ((number, each.line, each.direction, round(each.time_s, 4)) for number, each in people_crossings(log))
    return _with_clock(log, Table(["person_id", "line", "direction", "time_s"], rows), "time_s")


def _not_observed(log: Log, _: Units) -> Table:
    return _select(log, _seconds("start_s", "end_s") | _plain("reason"), "not_observed ORDER BY start_s")


def _tracks(log: Log, units: Units) -> Table:
    def rows() -> Iterator[Any]:
        for vehicle, camera, _ in log.vehicles():
            path = vehicle.path
            place = (path.position_m + camera.origin_m) * units.per_m
            heading_deg = np.degrees(path.heading_rad).round(2) % 360
            measured = [*place.T.round(3), heading_deg.round(2), (path.speed_ms * units.per_ms).round(2)]
            known = [column if camera.metric else np.full_like(column, np.nan) for column in measured]
            ids = np.full(len(path.frame), vehicle.vehicle_id)
            columns = [path.frame, path.time_s.round(4), ids, *known, *path.box_px.T]
            yield from zip(*(np.where(np.isnan(c), np.array(None), c).tolist() for c in columns), strict=True)

    ground = [f"x_{units.length}", f"y_{units.length}", "heading_deg", f"speed_{units.speed}"]
    return Table(["frame", "time_s", "vehicle_id", *ground, "left", "top", "right", "bottom"], rows())


def _with_clock(log: Log, content: Table, seconds: str) -> Table:
    """Adds a column for the local time of the column `seconds`, and for a live camera one for UTC too."""
    index, clocks = content.header.index(seconds), {"local_time": log.clock}
    if log.settings.get("kind") == "live":
        clocks["utc_time"] = Clock(log.clock.local(0.0), "UTC")
    rows = ((*row, *(clock.iso(row[index]) for clock in clocks.values())) for row in content.rows)
    return Table([*content.header, *clocks], rows)


def _plain(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def _seconds(*names: str) -> dict[str, str]:
    return {name: f"round({name}, 4)" for name in names}


def _measured(column: str, factor: float) -> str:
    return f"CASE WHEN metric THEN round({column} * {factor!r}, 3) END"


def _select(log: Log, columns: dict[str, str], source: str) -> Table:
    return Table(list(columns), log.query(f"SELECT {', '.join(columns.values())} FROM {source}"))


TABLES: dict[str, Callable[[Log, Units], Table]] = {
    "vehicles": _vehicles,
    "crossings": _crossings,
    "not_observed": _not_observed,
    "tracks": _tracks,
    "people": _people,
}
