"""What a live run tells others as each vehicle is logged: a record, and rows at the end of its CSV files."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tracker.log.corrections import corrections_stamp
from tracker.log.export import export_csv, table_files, write_csv
from tracker.log.reader import Log
from tracker.log.tables import table

Record = dict[str, Any]
SHORT_WAIT_S = 0.05  # enough to rewrite the files of a short log


def read_records(log: Log, camera: str) -> dict[int, Record]:
    """By id: each vehicle's row of vehicles.csv, with its camera's name and its rows of crossings.csv."""
    crossings = defaultdict(list)
    for row in table(log, "crossings").as_dicts():
        crossings[row.pop("vehicle_id")].append(row)
    rows = table(log, "vehicles").as_dicts()
    return {row["vehicle_id"]: {"camera": camera, **row, "crossings": crossings[row["vehicle_id"]]} for row in rows}


class CurrentTables:
    """Adding rows takes the same time however long the log. Files that may be torn or stale are written afresh.

    That takes seconds for a long log, so another thread does it, and rows that come meanwhile are added afterwards.
    """

    def __init__(self, log_path: Path, tracks: bool, people: bool = False) -> None:
        self._log_path, self._tracks = log_path, tracks
        self._paths = [log_path.with_name(name) for name in table_files(tracks, people) if name != "not_observed.csv"]
        self._sizes: list[int] | None = None  # as we left them
        self._stamp = (0, 0)  # of the corrections that they hold
        self._is_stale = False
        self._due_ids: list[int] = []
        self._gaps_due = False
        self._rewriting: Future[list[int]] | None = None
        self._failure: BaseException | None = None  # of the last rewriting

    def mark_stale(self) -> None:
        self._is_stale = True

    def update(self, vehicle_ids: Sequence[int], gaps_changed: bool, wait: bool = True) -> None:
        """Unless it is to `wait`, it may leave the files behind the log until a later call."""
        self._due_ids += vehicle_ids
        self._gaps_due |= gaps_changed
        if self._is_rewriting(None if wait else 0.0):
            return
        with Log(self._log_path) as log:
            stamp = corrections_stamp(log)
        if self._is_stale or self._sizes != self._measure() or stamp != self._stamp:
            self._begin_rewriting(stamp)
            self._is_rewriting(None if wait else SHORT_WAIT_S)
        elif self._due_ids or self._gaps_due:
            self._add_rows()

    def _add_rows(self) -> None:
        self._sizes = None  # until this has gone well
        with Log(self._log_path, only=self._due_ids) as log:
            for path in self._paths if self._due_ids else ():
                write_csv(path, table(log, path.stem), append=True)
            if self._gaps_due:
                write_csv(self._log_path.with_name("not_observed.csv"), table(log, "not_observed"))
        self._due_ids, self._gaps_due, self._sizes = [], False, self._measure()

    def _begin_rewriting(self, stamp: tuple[int, int]) -> None:
        def rewrite(log: Log) -> list[int]:
            with log:
                export_csv(log, self._log_path.parent, tracks=self._tracks, overwrite=True)
            return self._measure()

        self._due_ids, self._gaps_due, self._sizes, self._stamp, self._is_stale = [], False, None, stamp, False
        thread = ThreadPoolExecutor(1, "tables")
        # The log is opened before this returns, so it has exactly the vehicles that are no longer due.
        self._rewriting = thread.submit(rewrite, thread.submit(Log, self._log_path).result())
        thread.shutdown(wait=False)

    def _is_rewriting(self, wait_s: float | None) -> bool:
        """Raises what went wrong with the last rewriting, until one has gone well."""
        if self._rewriting and futures.wait([self._rewriting], wait_s).done:
            ended, self._rewriting = self._rewriting, None
            self._failure = ended.exception()
            self._sizes = ended.result()
        if self._rewriting and self._failure:
            raise self._failure.with_traceback(None)
        return self._rewriting is not None

    def _measure(self) -> list[int]:
        return [path.stat().st_size if path.exists() else -1 for path in self._paths]
