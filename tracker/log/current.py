"""What a live run tells others as each vehicle is logged: a record, and rows at the end of its CSV files."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tracker.log.corrections import corrections_stamp
from tracker.log.export import export_csv, table_files, write_csv
from tracker.log.reader import Log
from tracker.log.tables import table

Record = dict[str, Any]


def read_records(log: Log, camera: str) -> dict[int, Record]:
    """By id: each vehicle's row of vehicles.csv, with its camera's name and its rows of crossings.csv."""
    crossings = defaultdict(list)
    for row in table(log, "crossings").as_dicts():
        crossings[row.pop("vehicle_id")].append(row)
    rows = table(log, "vehicles").as_dicts()
    return {row["vehicle_id"]: {"camera": camera, **row, "crossings": crossings[row["vehicle_id"]]} for row in rows}


class CurrentTables:
    """Adding rows takes the same time however long the log. Files that may be torn or stale are written afresh."""

    def __init__(self, log_path: Path, tracks: bool, people: bool = False) -> None:
        self._log_path, self._tracks = log_path, tracks
        self._paths = [log_path.with_name(name) for name in table_files(tracks, people) if name != "not_observed.csv"]
        self._sizes: list[int] | None = None  # as we left them
        self._stamp = (0, 0)  # of the corrections that they hold

    def mark_stale(self) -> None:
        self._sizes = None

    def update(self, vehicle_ids: Sequence[int], gaps_changed: bool) -> None:
        sizes, self._sizes = self._sizes, None  # until this has gone well
        with Log(self._log_path) as log:
            stamp, self._stamp = self._stamp, corrections_stamp(log)
        if sizes != self._measure() or stamp != self._stamp:
            with Log(self._log_path) as log:
                export_csv(log, self._log_path.parent, tracks=self._tracks, overwrite=True)
        elif vehicle_ids or gaps_changed:
            with Log(self._log_path, only=vehicle_ids) as log:
                for path in self._paths if vehicle_ids else ():
                    write_csv(path, table(log, path.stem), append=True)
                if gaps_changed:
                    write_csv(self._log_path.with_name("not_observed.csv"), table(log, "not_observed"))
        self._sizes = self._measure()

    def _measure(self) -> list[int]:
        return [path.stat().st_size if path.exists() else -1 for path in self._paths]
