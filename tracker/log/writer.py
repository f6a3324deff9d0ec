"""Writes a run's log, a vehicle at a time."""

import errno
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import cv2
import numpy as np

from tracker.calibrate.scene import Line, Scene, parse_scene
from tracker.geometry.camera import Camera
from tracker.log.amend import Amender
from tracker.log.crossings import find_crossings
from tracker.log.export import replacing_path
from tracker.log.packing import pack_camera, pack_floats, pack_measured, pack_outlines, pack_path, pack_seen
from tracker.log.people import is_person
from tracker.log.progress import Checkpoint, clip_row, storable
from tracker.log.schema import BUSY_S, SCHEMA, software_version, writing
from tracker.log.sketch import pack_sketch
from tracker.shape.model import ShapeModel
from tracker.tracking.records import Vehicle
from tracker.video.footage import Part
from tracker.video.recording import Gap

if TYPE_CHECKING:
    from tracker.recognise.gallery import Gallery, Identity

SourceState = Literal["reading", "stopped", "done", "skipped"]
TOUCHING_S = 0.002
STILL_SIDE_PX = 960  # enough to recognise the site by


class LogWriter:
    """A log can be read while it is written, and what a `transaction` adds survives the process's death."""

    def __init__(self, path: Path, scene: Scene, model: ShapeModel, settings: Mapping[str, Any]) -> None:
        """Begin a new log."""
        with writing(path):
            if path.exists():
                raise FileExistsError(errno.EEXIST, "it exists already")
        # Made under another name, since half a log would only stand in the next run's way.
        with replacing_path(path) as partial:
            remove_log(partial)
            with closing(sqlite3.connect(partial)) as self._database:
                self._database.executescript("PRAGMA journal_mode = MEMORY;" + SCHEMA)
                with self._database:
                    self._insert("scenes", None, scene.to_toml())
                    self._insert("models", model.digest, model.to_bytes())
                    self.set({"version": software_version(), **settings})
            remove_log(path)
        self._open(path, model)

    @classmethod
    def reopen(cls, path: Path, model: ShapeModel) -> Self:
        """Carry on in a log that was begun with `model`."""
        writer = cls.__new__(cls)
        writer._open(path, model)
        return writer

    def _open(self, path: Path, model: ShapeModel) -> None:
        self._path, self._model, self._model_digest = path, model, model.digest
        self._gallery: Gallery | None = None
        self._source_id = self._scene_id = 0
        self._lines: list[Line] = []
        self._packed: tuple[Camera, str] | None = None
        with writing(path):
            self._database = sqlite3.connect(path, BUSY_S)
            self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")

    def outlast_power_cuts(self) -> None:
        """Have each transaction wait for the disk. A recording can be read again, but a live camera cannot."""
        self._database.execute("PRAGMA synchronous = FULL")

    def set(self, settings: Mapping[str, Any]) -> None:
        rows = ((name, json.dumps(value)) for name, value in settings.items())
        self._database.executemany("REPLACE INTO settings VALUES (?, ?)", rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Everything added inside is kept together, or not at all."""
        with writing(self._path), self._database:
            yield

    def begin_source(
        self,
        path: Path | str,
        size: tuple[int, int],
        pixel_aspect: float,
        frame_rate: float | None,
        end_s: float | None,
        start_s: float = 0.0,
        first_frame: int = 0,
        state: SourceState = "reading",
    ) -> None:
        """All sources share one time axis, on which this one runs from `start_s` to about `end_s`."""
        name = path if isinstance(path, str) else storable(path)
        row = (name, *size, float(pixel_aspect), frame_rate, first_frame, start_s, end_s, 0, start_s, state)
        self._source_id = self._insert("sources", None, *row)

    def advance(self, frames: int, read_to_s: float, state: SourceState = "reading") -> None:
        """Record how far the source has been read. Until it is done, the rest counts as not observed."""
        update = "UPDATE sources SET frames = ?, read_to_s = ?, state = ? WHERE source_id = ?"
        self._database.execute(update, (frames, read_to_s, state, self._source_id))

    def add_frames(self, source_id: int, first_frame: int, count: int, read_to_s: float) -> None:
        """Record more frames of one of several sources, which becomes the current one."""
        self._source_id = source_id
        self._database.execute(
            "UPDATE sources SET first_frame = iif(frames, first_frame, ?), frames = frames + ?, read_to_s = ? "
            "WHERE source_id = ?",
            (first_frame, count, read_to_s, source_id),
        )

    def finish_sources(self, source_ids: Iterable[int]) -> None:
        self._database.executemany("UPDATE sources SET state = 'done' WHERE source_id = ?", zip(source_ids))

    def finish_sources_after(self, time_s: float) -> None:
        """The clock has gone back to `time_s`, so what follows those sources' ends is not time unobserved."""
        self._database.execute("UPDATE sources SET state = 'done' WHERE read_to_s >= ?", (time_s,))

    def stop_sources(self) -> None:
        self._database.execute("UPDATE sources SET state = 'stopped' WHERE state = 'reading'")

    def add_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._insert("checkpoints", *checkpoint)

    def rewind(self, checkpoint: Checkpoint) -> None:
        """Forget all that came after a checkpoint, so that it can be tracked again."""
        later = "SELECT measurement_id FROM measurements WHERE vehicle_id > :vehicle_id"
        for statement in (
            *(f"DELETE FROM {name} WHERE measurement_id IN ({later})" for name in self._keyed_by("measurement_id")),
            *(f"DELETE FROM {name} WHERE vehicle_id > :vehicle_id" for name in self._keyed_by("vehicle_id")),
            "DELETE FROM checkpoints WHERE end_s > :end_s",
            "DELETE FROM gaps WHERE start_s >= :end_s",
            *(f"DELETE FROM {name} WHERE NOT EXISTS (SELECT 1 FROM checkpoints)" for name in ("cameras", "stills")),
            "DELETE FROM sources WHERE start_s >= :end_s",
            "UPDATE sources SET frames = :next_frame - first_frame, read_to_s = :read_to_s "
            "WHERE read_to_s > :read_to_s AND frames",
        ):
            self._database.execute(statement, checkpoint._asdict())

    def list_parts(
        self, parts: Sequence[Part], done_to_s: float, size: tuple[int, int], aspect: float, frame_rate: float | None
    ) -> None:
        """Make the log's clips and sources those of `parts`, keeping what has been read of them."""
        self._database.execute("DELETE FROM clips")
        for clip in dict.fromkeys(part.clip for part in parts):
            self._insert("clips", *clip_row(clip))
        self._database.execute("DELETE FROM sources WHERE source_id > ?", (len(parts),))
        for part in parts:
            is_done = part.end_s - part.clip.step_s / 2 <= done_to_s
            state: SourceState = "skipped" if not part.chosen else "done" if is_done else "reading"
            update = "UPDATE sources SET path = ?, end_s = ?, state = ? WHERE source_id = ?"
            if not self._database.execute(update, (storable(part.clip.path), part.end_s, state, part.number)).rowcount:
                self.begin_source(part.clip.path, size, aspect, frame_rate, part.end_s, part.start_s, state=state)
        self._source_id = 1
        self.amend_all()

    def has_still(self) -> bool:
        return bool(self._database.execute("SELECT 1 FROM stills").fetchone())

    def keep_still(self, bgr: np.ndarray) -> None:
        """Keep a small picture of the site for the report, unless the log has one."""
        if not self.has_still():
            scale = min(1.0, STILL_SIDE_PX / max(bgr.shape))
            small = cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            self._insert("stills", self._source_id, cv2.imencode(".jpg", small)[1].tobytes())

    def add_gaps(self, gaps: Iterable[Gap]) -> None:
        """A gap that carries on from the last one lengthens it."""
        lengthen = (
            "UPDATE gaps SET end_s = max(end_s, :end_s) WHERE rowid = (SELECT max(rowid) FROM gaps) "
            f"AND reason = :reason AND :start_s BETWEEN start_s AND end_s + {TOUCHING_S}"
        )
        for gap in gaps:
            if not self._database.execute(lengthen, vars(gap)).rowcount:
                self._insert("gaps", self._source_id, gap.start_s, gap.end_s, gap.reason)

    def use_scene(self, scene: Scene) -> None:
        """Make this the log's scene. Earlier ones stay on record."""
        if (text := scene.to_toml()) != self._database.execute(
            "SELECT toml FROM scenes ORDER BY scene_id DESC"
        ).fetchone()[0]:
            self._insert("scenes", None, text)

    def put_gap(self, gap: Gap) -> None:
        """Add a gap, or lengthen the one with its start."""
        self._database.execute("DELETE FROM gaps WHERE start_s = ? AND reason = ?", (gap.start_s, gap.reason))
        self.add_gaps([gap])

    def add_to_outbox(self, vehicle_id: int) -> None:
        self._insert("outbox", None, int(vehicle_id))

    def outbox(self, after: int, count: int) -> list[tuple[int, int]]:
        """The outbox's next rows: each one's id, and its vehicle's."""
        return self._database.execute("SELECT * FROM outbox WHERE outbox_id > ? LIMIT ?", (after, count)).fetchall()

    def clear_outbox(self, outbox_ids: Iterable[int]) -> None:
        self._database.executemany("DELETE FROM outbox WHERE outbox_id = ?", zip(outbox_ids))

    def use_camera(self, camera: Camera, from_s: float) -> int:
        """The camera's id; a camera that differs from the last one is recorded as holding from `from_s`."""
        if not self._packed or self._packed[0] is not camera:
            self._packed = camera, pack_camera(camera)
        text = self._packed[1]
        last = self._database.execute("SELECT camera_id, json FROM cameras ORDER BY camera_id DESC LIMIT 1").fetchone()
        return last[0] if last and last[1] == text else self._insert("cameras", None, from_s, int(camera.metric), text)

    def add_vehicle(self, vehicle: Vehicle, camera: Camera) -> None:
        """Add a vehicle that was measured with `camera`, and its crossings. Of a person, only the path is kept."""
        path, vehicle_id = vehicle.path, int(vehicle.vehicle_id)
        if is_person(vehicle):
            last_s = float(path.time_s[-1])
            self._insert("people", vehicle_id, self.use_camera(camera, last_s), last_s, *pack_path(path))
            return
        frames, times_s = path.frame[[0, -1]].tolist(), path.time_s[[0, -1]].tolist()
        self._insert("observations", vehicle_id, self._source_id, *frames, *times_s, vehicle.colour)
        self._insert("observed_arrays", vehicle_id, pack_seen(path), *pack_outlines(vehicle.outlines))
        if vehicle.appearance is not None:
            self._insert("appearances", vehicle_id, pack_floats(vehicle.appearance))
        self.add_measurement(vehicle, camera, self.use_camera(camera, times_s[1]), self._model_digest)
        if self._gallery and camera.metric and not vehicle.timed_by_lamps:
            self.set_identity(vehicle_id, self._gallery.identify_record(vehicle, self._model))

    def use_gallery(self, gallery: "Gallery | None") -> None:
        """Name the vehicles that are added from now on."""
        self._gallery = gallery
        if gallery:
            with self.transaction():
                self.set({"gallery": gallery.digest})

    def set_identity(self, vehicle_id: int, identity: "Identity") -> None:
        self._database.execute("REPLACE INTO identities VALUES (?, ?, ?)", (vehicle_id, *identity))

    def add_measurement(self, vehicle: Vehicle, camera: Camera, camera_id: int, model_digest: str) -> None:
        """It takes the place of the vehicle's earlier one, which stays on record, and its crossings are found anew."""
        path, vehicle_id = vehicle.path, int(vehicle.vehicle_id)
        measurement_id = self._insert(
            "measurements",
            *(None, vehicle_id, camera_id, model_digest),
            *(vehicle.vehicle_class, vehicle.body_style, float(vehicle.confidence)),
            *(int(vehicle.towing), int(vehicle.unexplained), vehicle.family, int(vehicle.timed_by_lamps)),
            *map(int, vehicle.measured_frames),
            *map(float, (vehicle.speed_ms, vehicle.speed_sd_ms, *vehicle.size_m, *vehicle.size_sd_m)),
        )
        shape = pack_floats(vehicle.weights), pack_floats(vehicle.covariance)
        self._insert("measured_arrays", measurement_id, pack_measured(path), *shape)
        self._insert("sketches", measurement_id, pack_sketch(path))
        self._database.execute("DELETE FROM crossings WHERE vehicle_id = ?", (vehicle_id,))
        for crossing in find_crossings(path, self._current_lines(), camera):
            self._insert("crossings", vehicle_id, *crossing)
        Amender(self._database).amend([vehicle_id])

    def amend_all(self) -> None:
        """Apply the corrections again, after the lines have changed."""
        Amender(self._database).amend_all()

    def close(self) -> None:
        # Leaving WAL mode makes the log one file that opens on read-only media. With a reader attached or the disk
        # full that fails, and the log is whole as it stands.
        with suppress(sqlite3.OperationalError):
            self._database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;")
        self._database.close()

    def _current_lines(self) -> list[Line]:
        """The lines may be moved, and the log recounted, while the run goes on."""
        for scene_id, text in self._database.execute("SELECT * FROM scenes WHERE scene_id > ?", (self._scene_id,)):
            self._scene_id, self._lines = scene_id, parse_scene(text).lines
        return self._lines

    def _keyed_by(self, column: str) -> list[str]:
        """The tables that have this column, with `measurements`, which says whose the others' rows are, last."""
        rows = self._database.execute(
            "SELECT tables.name FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns "
            "WHERE tables.type = 'table' AND columns.name = ? ORDER BY tables.name = 'measurements'",
            (column,),
        )
        return [name for (name,) in rows]

    def _insert(self, table: str, *values: Any) -> int:
        cursor = self._database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values)
        return cursor.lastrowid or 0


def remove_log(path: Path) -> None:
    """Delete a log with the files that SQLite keeps beside it."""
    for ending in ("-wal", "-shm", "-journal", ""):
        path.with_name(path.name + ending).unlink(missing_ok=True)
