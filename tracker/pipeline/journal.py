"""A live camera's log. Each vehicle is on the disk before anyone is told of it, and a full disk loses none."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from tracker.calibrate.scene import Scene
from tracker.errors import InputError
from tracker.geometry.camera import Camera
from tracker.log.current import CurrentTables, Record, read_records
from tracker.log.mqtt import Publisher
from tracker.log.people import PEOPLE_NAME, is_person
from tracker.log.reader import Log
from tracker.log.schema import SEAM_S
from tracker.log.writer import LogWriter, SourceState
from tracker.pipeline.folder import RunFolder
from tracker.tracking.records import Vehicle
from tracker.video.recording import Gap

HEARTBEAT_S = 5.0  # the log learns this often how far the camera has been watched
ID_HOLDERS = ("observations", "people")
MOST_UNWRITTEN = 5000  # vehicles held in memory while the disk is full; then the run ends


class Journal:
    """Takes times as Unix times."""

    def __init__(
        self,
        writer: LogWriter,
        folder: RunFolder,
        names: tuple[str, str],
        publisher: Publisher | None,
        on_vehicle: Callable[[Record], None] | None,
        say: Callable[[str], None],
    ) -> None:
        """`names` are the camera's own and its address."""
        self._writer, self._log_path, (self._name, self._address) = writer, folder.log_path, names
        self._publisher, self._on_vehicle, self._say = publisher, on_vehicle, say
        writer.outlast_power_cuts()
        with Log(folder.log_path) as log:
            self._epoch_s, self._picture = log.clock.epoch_s, log.settings["picture"]
            self.vehicles = log.value("SELECT count(*) FROM observations")
            self.highest_id = max(log.value(f"SELECT max(vehicle_id) FROM {name}") or 0 for name in ID_HOLDERS)
            self.next_frame = log.value("SELECT max(first_frame + frames) FROM sources") or 0
        self.tables = CurrentTables(folder.log_path, "tracks.csv" in folder.outputs, PEOPLE_NAME in folder.outputs)
        self.problems: dict[str, str] = {}  # by what could not be written
        self._writes: list[Callable[[], object]] = []
        self._unwritten_ids: list[int] = []
        self._unwritten_people = 0  # how many of those
        self._gap: Gap | None = None  # the one that is open
        self._gaps_changed, self._due_s, self._sent_to, self._may_have_unsent = True, 0.0, 0, True
        self._read_to_s = 0.0
        self._begin_source(time.time())

    def observe(self, unix_s: float) -> None:
        """A frame has been tracked."""
        self._reach(unix_s)
        self._close_gap()
        self.next_frame += 1

    def miss(self, unix_s: float, reason: str) -> None:
        """Nothing has been observed since the last call."""
        if self._gap and self._gap.reason != reason:
            self._close_gap()
        since_s = self._read_to_s
        self._gap = self._gap or Gap(since_s, since_s, reason)
        self._reach(unix_s)

    def add_gap(self, gap: Gap) -> None:
        """Time within what was tracked that was not observed after all."""
        logged = replace(gap, start_s=gap.start_s - self._epoch_s, end_s=gap.end_s - self._epoch_s)
        self._writes.append(partial(self._writer.add_gaps, [logged]))
        self._gaps_changed = True

    def add(self, vehicle: Vehicle, camera: Camera, zero_unix_s: float) -> None:
        """All its times move by one amount, so whatever the clock has done meanwhile, no speed changes."""
        path = replace(vehicle.path, time_s=vehicle.path.time_s + (zero_unix_s - self._epoch_s))
        self._writes.append(partial(self._writer.add_vehicle, replace(vehicle, path=path, picture=None), camera))
        self._unwritten_people += is_person(vehicle)
        if self._publisher and not is_person(vehicle):
            self._writes.append(partial(self._writer.add_to_outbox, vehicle.vehicle_id))
        self._unwritten_ids.append(vehicle.vehicle_id)
        self.highest_id = max(self.highest_id, vehicle.vehicle_id)

    def use_camera(self, camera: Camera) -> None:
        self._writes.append(partial(self._writer.use_camera, camera, self._read_to_s))

    def use_scene(self, scene: Scene) -> None:
        self._writes.append(partial(self._writer.use_scene, scene))
        self._commit("reading")

    def redo(self, rows: list[tuple[Vehicle, Camera, str]], is_last: bool) -> None:
        """Logged vehicles as a better camera measures them, each with its model's digest."""

        def write() -> None:
            for vehicle, camera, digest in rows:
                self._writer.add_measurement(vehicle, camera, self._writer.use_camera(camera, self._read_to_s), digest)

        self._writes.append(write)
        if is_last:
            self.tables.mark_stale()
        self._commit("reading")

    def keep_up(self) -> None:
        """Write and send what is due. Call it often."""
        if time.monotonic() >= self._due_s or (self._unwritten_ids and "log" not in self.problems):
            self._commit("reading")
        if len(self._unwritten_ids) > MOST_UNWRITTEN:
            raise InputError(f"{self.problems['log']} The last {len(self._unwritten_ids)} vehicles are lost.")
        self._send()

    def close(self) -> None:
        self._close_gap()
        self._commit("stopped")
        self._send()
        if self._publisher:
            self._publisher.close()
            self._send()
            self._commit("stopped")
        self._writer.close()
        if self._unwritten_ids:
            raise InputError(f"{self.problems['log']} The last {len(self._unwritten_ids)} vehicles are lost.")

    @contextmanager
    def surviving(self, what: str) -> Iterator[None]:
        """Report a failure to write when it begins and when it ends, and carry on."""
        try:
            yield
        except InputError as error:
            if what not in self.problems:
                self._say(f"{error} Tracking goes on, and writing will be tried again.")
            self.problems[what] = str(error)
        else:
            if self.problems.pop(what, None):
                self._say(f"The {what} can be written again.")

    def _reach(self, unix_s: float) -> None:
        if abs(time.time() - time.monotonic() - self._boot_unix_s) > SEAM_S:
            self._say("This computer's clock has been set; times follow it from here.")
            reason = self._gap and self._gap.reason
            self._close_gap()
            self._writes.append(partial(self._writer.advance, self._frames, self._read_to_s, "done"))
            self._begin_source(unix_s)
            self._gap = Gap(self._read_to_s, self._read_to_s, reason) if reason else None
        self._read_to_s = max(self._read_to_s, unix_s - self._epoch_s)

    @property
    def _frames(self) -> int:
        return self.next_frame - self._first_frame

    def _begin_source(self, unix_s: float) -> None:
        self._boot_unix_s, self._first_frame = time.time() - time.monotonic(), self.next_frame
        self._read_to_s = start_s = unix_s - self._epoch_s
        width, height, aspect = self._picture
        source = self._address, (width, height), aspect, None, None, start_s, self._first_frame
        self._writes += [
            partial(self._writer.finish_sources_after, start_s),
            partial(self._writer.begin_source, *source),
        ]
        self._gaps_changed = True

    def _close_gap(self) -> None:
        if self._gap:
            if self._read_to_s > self._gap.start_s:
                self._writes.append(partial(self._writer.put_gap, replace(self._gap, end_s=self._read_to_s)))
            self._gap, self._gaps_changed, self._due_s = None, True, 0.0

    def _commit(self, state: SourceState) -> None:
        self._due_s, written = time.monotonic() + HEARTBEAT_S, []
        with self.surviving("log"):
            with self._writer.transaction():
                for write in self._writes:
                    write()
                if self._gap and self._read_to_s > self._gap.start_s:
                    self._writer.put_gap(replace(self._gap, end_s=self._read_to_s))
                self._writer.advance(self._frames, self._read_to_s, state)
            written, self._unwritten_ids, self._writes = self._unwritten_ids, [], []
        if "log" in self.problems:
            return
        self.vehicles, self._unwritten_people = self.vehicles + len(written) - self._unwritten_people, 0
        self._may_have_unsent |= bool(written)
        self._send()
        if written and self._on_vehicle:
            with Log(self._log_path, only=written) as log:
                records = read_records(log, self._name)
            for record in records.values():
                self._on_vehicle(record)
        with self.surviving("tables"):
            is_last = state != "reading"
            self.tables.update(written, self._gaps_changed or bool(self._gap) or is_last, wait=is_last)
            self._gaps_changed = False

    def _send(self) -> None:
        """The log is the queue, so what a broker has missed outlasts this process."""
        if not self._publisher:
            return
        if delivered := self._publisher.take_delivered():
            self._writes.append(partial(self._writer.clear_outbox, delivered))
        if self._may_have_unsent and (room := self._publisher.room):
            waiting = self._writer.outbox(self._sent_to, room)
            self._may_have_unsent = len(waiting) == room
            if waiting:
                with Log(self._log_path, only=[vehicle_id for _, vehicle_id in waiting], corrected=False) as log:
                    records = read_records(log, self._name)
                for self._sent_to, vehicle_id in waiting:
                    self._publisher.send_vehicle(self._sent_to, records[vehicle_id])
