"""A log as a traffic study. Each part is worked out when it is first asked for."""

from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tracker.calibrate.scene import Line
from tracker.errors import InputError
from tracker.log.reader import Log
from tracker.log.units import UNITS, units_named
from tracker.study import safety, speeds
from tracker.study.counts import count_table, peak_hours
from tracker.study.intervals import DAY_S, HOUR_S, MINUTE_S, QUARTER_S, Intervals, make_intervals, wall_seconds
from tracker.study.lanes import assign_lanes
from tracker.study.legs import TURNS, Leg, drives_on_the_right, find_legs, turn_name
from tracker.study.movements import BY_PATH, SEEN, find_movements
from tracker.study.passages import STREAM, add_headways, crossings_at, length_bands, logged_crossings, place_crossings
from tracker.study.paths import load_vehicles
from tracker.study.period import Period
from tracker.study.placed_line import place_line
from tracker.study.review import describe_review
from tracker.study.spans import Spans, observed_time

BOTH, JUNCTION = "both", "whole junction"
MOVEMENT = ["from_leg", "to_leg", "turn"]


class Study:
    """Reads all that it needs at once, so the log may then be closed.

    Its own tables are in metres and seconds on the log's axis; `tracker.study.tables.study_table` gives them in the
    user's units and clock time.
    """

    def __init__(
        self, log: Log, period: Period | None = None, interval_min: int = 15, units: str | None = None
    ) -> None:
        if interval_min < 1 or DAY_S % (interval_min * MINUTE_S):
            raise InputError(f"--interval is minutes that divide a day, such as 5, 15 or 60; not {interval_min}.")
        self.period, self.interval_min = period or Period(), interval_min
        self.scene, self.clock, site = log.scene, log.clock, log.scene.site
        self.name = site.name or log.path.resolve().parent.name
        self.units_name = units or ("imperial" if site.speed_limit_mph else log.settings["units"])
        self.units = units_named(self.units_name)
        limits = {"metric": site.speed_limit_kmh, "imperial": site.speed_limit_mph}
        self.limit_ms = next((limit / UNITS[name].per_ms for name, limit in limits.items() if limit), None)
        self.camera = log.camera or log.scene.camera
        self.still: bytes | None = log.value("SELECT jpeg FROM stills")
        self.sources = list(log.query("SELECT path, width, height FROM sources ORDER BY start_s"))
        self.gaps = list(log.query("SELECT start_s, end_s, reason FROM not_observed ORDER BY start_s"))

        self._watched = observed_time(log)
        extent = "SELECT coalesce(min(start_s), 0), coalesce(max(read_to_s), 0) FROM sources"
        first_s, last_s = next(log.query(extent))
        self.chosen = self.period.spans(self.clock, first_s, last_s)
        self.extent = Spans.of([first_s, last_s]) & self.chosen
        self.observed = self._watched & self.chosen
        if self.period and not self.extent.total_s:
            raise InputError(f"No footage lies in {self.period}. {self.clock.describe(first_s, last_s)}")
        self.all_vehicles, self.paths = load_vehicles(log, self.camera)
        self._crossings = logged_crossings(log)
        self.review = list(describe_review(log))

    @classmethod
    def of(
        cls,
        folder: str | Path,
        *,
        dates: str | None = None,
        weekdays: str | None = None,
        hours: str | None = None,
        interval_min: int = 15,
        units: str | None = None,
    ) -> Self:
        """The study of a run's folder, with the options of `roadshape report`."""
        with Log(folder) as log:
            return cls(log, Period.parse(dates, weekdays, hours), interval_min, units)

    @property
    def metric(self) -> bool:
        return bool(self.camera and self.camera.metric)

    @cached_property
    def vehicles(self) -> pd.DataFrame:
        """Those that appeared in the period; the index is their number in `paths`."""
        return self.all_vehicles[self.chosen.contains(self.all_vehicles.first_seen_s)]

    @cached_property
    def placed_line(self) -> Line | None:
        return place_line(self.paths, self.camera) if self.camera and not self.scene.lines else None

    @cached_property
    def lines(self) -> list[Line]:
        return [self.placed_line] if self.placed_line else self.scene.lines

    @cached_property
    def intervals(self) -> Intervals:
        return self.intervals_of(self.interval_min * MINUTE_S)

    def intervals_of(self, length_s: int) -> Intervals:
        return make_intervals(self.clock, length_s, self.extent, self.observed)

    @cached_property
    def passages(self) -> pd.DataFrame:
        return self._in_period(self._all_passages)

    @cached_property
    def counts(self) -> pd.DataFrame:
        ways = [(line.name, way) for line in self.lines for way in (line.forward, line.backward)]
        used = self._all_passages[[*STREAM, "lane"]].drop_duplicates().sort_values("lane")
        groups = pd.DataFrame(ways, columns=STREAM, dtype=object).merge(used, how="left").fillna("1")
        return count_table(self.passages, groups, self.intervals)

    @cached_property
    def peak_hours(self) -> pd.DataFrame:
        rows = self.passages[[*STREAM, "time_s", "class"]]
        flows = {(line, BOTH): own for line, own in rows.groupby("line")} | dict(list(rows.groupby(STREAM)))
        if self.legs:
            flows[JUNCTION, BOTH] = self.counted_movements
        quarters = self.intervals_of(QUARTER_S)
        tables = {key: peak_hours(rows, quarters, self.clock) for key, rows in flows.items()}
        tables = tables or {("", ""): peak_hours(self.passages, quarters, self.clock)}
        table = pd.concat(tables, names=STREAM).reset_index(STREAM)
        return table.sort_values(STREAM, kind="stable", ignore_index=True)

    @cached_property
    def legs(self) -> list[Leg]:
        return find_legs(self.scene, self.camera, self._all_passages) if self.camera else []

    @cached_property
    def drives_on_the_right(self) -> bool:
        return drives_on_the_right(self.legs, self._all_passages)

    @cached_property
    def movements(self) -> pd.DataFrame:
        """A row for every vehicle, if the lines make a junction."""
        if not self.legs:
            return pd.DataFrame(columns=["vehicle_id", "class", "time_s", *MOVEMENT, "basis", "speed_ms"])
        return self._in_period(find_movements(self.all_vehicles, self._all_passages, self.paths, self.legs))

    @cached_property
    def counted_movements(self) -> pd.DataFrame:
        return self.movements[self.movements.basis.isin([SEEN, BY_PATH])]

    @cached_property
    def ways_through(self) -> pd.DataFrame:
        """Every movement that the legs allow, with the direction of its approach."""
        ways = [(a.bound, a.name, b.name, turn_name(a, b, self.legs)) for a in self.legs for b in self.legs]
        order = [leg.name for leg in self.legs]
        ways.sort(key=lambda way: (order.index(way[1]), TURNS.index(way[3])))
        return pd.DataFrame(ways, columns=["approach", *MOVEMENT], dtype=object)

    @cached_property
    def turning_counts(self) -> pd.DataFrame:
        rows, ways = self.counted_movements, self.ways_through
        table = count_table(rows, ways[MOVEMENT], self.intervals)
        table.insert(3, "approach", np.tile(ways.approach, len(self.intervals)))
        guessed = count_table(rows[rows.basis == BY_PATH], ways[MOVEMENT], self.intervals)
        return table.assign(by_path=guessed.total)

    @cached_property
    def turning_totals(self) -> pd.DataFrame:
        moves = self.counted_movements
        groups = moves.assign(by_path=moves.basis == BY_PATH).astype({"speed_ms": float}).groupby(MOVEMENT)
        columns = {"total": groups.size(), "by_path": groups.by_path.sum(), "mean_ms": groups.speed_ms.mean()}
        columns |= {f"p{percent}_ms": groups.speed_ms.quantile(percent / 100) for percent in speeds.PERCENTILES}
        found = pd.DataFrame(columns).reset_index().astype(dict.fromkeys(MOVEMENT, object))
        table = self.ways_through.merge(found, how="left").fillna({"total": 0, "by_path": 0})
        return table.astype({"total": int, "by_path": int})

    @cached_property
    def speeds(self) -> pd.DataFrame:
        passages, splits = self.passages, ["lane"]
        if self.clock.known:
            wall_s = wall_seconds(self.clock, passages.time_s)
            hour = pd.Categorical.from_codes(wall_s % DAY_S // HOUR_S, [f"{hour:02}:00" for hour in range(24)])
            day = pd.Categorical(wall_s // DAY_S).rename_categories(lambda day: str(np.datetime64(int(day), "D")))
            passages, splits = passages.assign(hour=hour, day=day), [*splits, "hour", "day"]
        return speeds.speed_table(passages, splits, self.limit_ms, self.units)

    @cached_property
    def headline(self) -> pd.DataFrame:
        return speeds.headline_speeds(self.passages, self.camera)

    @cached_property
    def headways(self) -> pd.DataFrame:
        return speeds.headway_table(self.passages)

    @cached_property
    def conflicts(self) -> pd.DataFrame:
        return self._in_period(safety.conflict_table(self.all_vehicles, self.paths, self.camera))

    @cached_property
    def wrong_way(self) -> pd.DataFrame:
        return self._in_period(safety.wrong_way_table(self.all_vehicles, self.paths, self._all_passages, self.lines))

    @cached_property
    def stops(self) -> pd.DataFrame:
        return self._in_period(safety.stop_table(self.all_vehicles, self.paths))

    @cached_property
    def _all_passages(self) -> pd.DataFrame:
        """Lanes and headways come from the whole log, so that they do not depend on the period."""
        crossings = self._crossings
        if self.placed_line and self.camera:
            crossings = crossings_at(self.placed_line, self.all_vehicles, self.paths, self.camera)
        passages = place_crossings(crossings, self.all_vehicles, self.paths)
        passages["lane"] = assign_lanes(passages, self.scene.lanes, self.camera)
        passages["length_band"] = length_bands(passages.length_m, self.scene.site.length_bands_m, self.units)
        add_headways(passages, self._watched)
        return passages

    def _in_period(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[self.chosen.contains(rows.time_s)] if self.period else rows
