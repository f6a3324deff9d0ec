"""Keeps a run's CSV files up with its corrections, without making a click wait for them."""

import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

from tracker.errors import InputError
from tracker.log.export import export_csv
from tracker.log.reader import Log
from tracker.log.schema import BUSY_S, LOG_NAME, writing
from tracker.pipeline.folder import locked

QUIET_S = 1.5  # corrections come in bursts


class Upkeep:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.turn = threading.RLock()  # whoever else locks the folder holds this first, so as to wait and not fail
        self.problem: str | None = None
        self._timer: threading.Timer | None = None
        self._asked = self._done = 0
        self._set_wal = False

    @property
    def is_due(self) -> bool:
        return self._done < self._asked

    def before_change(self) -> None:
        """In write-ahead mode a correction need not wait for a report or a table that is being written."""
        with writing(self._folder / LOG_NAME):
            self._set_journal("WAL", wait_s=BUSY_S)
        self._set_wal = True

    def after_change(self) -> None:
        self._asked += 1
        self._later()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        with self.turn:
            self._write()
            # As a run leaves it: one file, which opens on read-only media.
            if self._set_wal and (self._folder / LOG_NAME).is_file() and not self._is_taken():
                with suppress(sqlite3.OperationalError):
                    self._set_journal("DELETE", wait_s=0.0)

    def _later(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(QUIET_S, self._try)
        self._timer.daemon = True
        self._timer.start()

    def _try(self) -> None:
        if self.turn.acquire(blocking=False):
            try:
                self._write()
            finally:
                self.turn.release()
        if self.is_due and not self.problem:
            self._later()

    def _write(self) -> None:
        """Not while a run has the folder: it writes the files itself."""
        asked = self._asked
        try:
            if self.is_due and not self._is_taken():
                with locked(self._folder), Log(self._folder) as log:
                    export_csv(log, self._folder, tracks=(self._folder / "tracks.csv").exists(), overwrite=True)
                self._done, self.problem = asked, None
        except InputError as error:
            self.problem = f"{error} The corrections are safe in the log, and downloads have them."

    def _is_taken(self) -> bool:
        with suppress(InputError), locked(self._folder):
            return False
        return True

    def _set_journal(self, mode: str, wait_s: float) -> None:
        with closing(sqlite3.connect(self._folder / LOG_NAME, wait_s)) as database:
            database.execute(f"PRAGMA journal_mode = {mode}")
