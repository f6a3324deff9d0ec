"""Every export of a run, by the name of its format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tracker.errors import InputError
from tracker.log.export import export_obj, make_room, replacing, replacing_path, table_files, write_csv
from tracker.log.reader import Log, LoggedVehicle
from tracker.log.shapes import SHAPE_TABLE_NAME, export_glb, shape_table
from tracker.log.tables import Table, table
from tracker.study import trajectories
from tracker.study.geojson import write_geojson
from tracker.study.period import Period
from tracker.study.study import Study
from tracker.study.tables import STUDY_TABLES, plain_cells, study_table
from tracker.study.utdf import write_utdf
from tracker.study.workbook import write_workbook

PARQUET_ROWS = 200_000  # of tracks, held in memory at a time
_TIMED_BY = {"people": "time_s", "vehicles": "first_seen_s", "crossings": "time_s", "tracks": "time_s"}


class Exported(NamedTuple):
    paths: list[Path]
    remarks: list[str]  # on what was left out


@dataclass
class _Job:
    log: Log
    study: Study
    out: Path
    tracks: bool
    overwrite: bool
    paths: list[Path] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def in_folder(self, names: list[str]) -> list[Path]:
        self.paths = [self.out / name for name in names]
        make_room(self.out, self.paths, self.overwrite)
        return self.paths

    def one_file(self) -> Path:
        if self.out.is_dir() or self.out.resolve() == self.log.path.resolve():
            raise InputError(f"This format is one file, and {self.out} is a folder or the log. Choose another --out.")
        self.paths = [self.out]
        make_room(self.out.parent, self.paths, self.overwrite)
        return self.out

    def vehicles(self) -> Iterator[LoggedVehicle]:
        return (logged for logged in self.log.vehicles() if logged.vehicle.vehicle_id in self.vehicle_ids)

    @cached_property
    def vehicle_ids(self) -> set[int]:
        return set(self.study.vehicles.vehicle_id)

    def table_paths(self, suffix: str) -> list[Path]:
        files = table_files(self.tracks, self.log.settings.get("people", False))
        names = [*(Path(name).stem for name in files), *STUDY_TABLES]
        return self.in_folder([name + suffix for name in names])

    def log_table(self, name: str) -> Table:
        header, rows = table(self.log, name, self.study.units_name)
        if self.study.period and name in _TIMED_BY:
            column = header.index(_TIMED_BY[name])
            rows = (row for row in rows if self.study.chosen.contains(row[column]))
        return Table(header, rows)

    def note_unmeasured(self) -> None:
        if unmeasured := (~self.study.vehicles.metric).sum():
            self.remarks.append(f"Vehicles left out, because with no camera they have no size: {unmeasured}")


def export(
    folder: str | Path,
    file_format: str,
    out: str | Path,
    *,
    tracks: bool = False,
    units: str | None = None,
    interval_min: int = 15,
    dates: str | None = None,
    weekdays: str | None = None,
    hours: str | None = None,
    overwrite: bool = False,
) -> Exported:
    """Write a run in one of FORMATS. The options are those of `roadshape export`."""
    if file_format not in FORMATS:
        raise InputError(f"The formats are {', '.join(FORMATS)}; there is none named {file_format!r}.")
    if tracks and file_format not in ("csv", "parquet"):
        raise InputError("--tracks is for the formats csv and parquet.")
    if units == "imperial" and file_format in ("obj", "glb", "ind"):
        raise InputError(f"The format {file_format} is always in metres.")
    with Log(folder) as log:
        job = _Job(
            log, Study(log, Period.parse(dates, weekdays, hours), interval_min, units), Path(out), tracks, overwrite
        )
        FORMATS[file_format](job)
    return Exported(job.paths, job.remarks)


def _csv(job: _Job) -> None:
    for path in job.table_paths(".csv"):
        write_csv(
            path, _as_text(study_table(job.study, path.stem)) if path.stem in STUDY_TABLES else job.log_table(path.stem)
        )


def _as_text(frame: pd.DataFrame) -> Table:
    cells = plain_cells(frame.astype(dict.fromkeys(frame.select_dtypes(bool), int)))
    return Table(list(frame), cells.itertuples(index=False, name=None))


def _parquet(job: _Job) -> None:
    if not find_spec("pyarrow"):
        raise InputError('Parquet needs pyarrow: pip install "roadshape[parquet]"')
    for path in job.table_paths(".parquet"):
        with replacing_path(path) as partial:
            if path.stem == "tracks":
                _stream_parquet(job.log_table("tracks"), partial)
            elif path.stem in STUDY_TABLES:
                study_table(job.study, path.stem).to_parquet(partial)
            else:
                header, rows = job.log_table(path.stem)
                frame = pd.DataFrame(list(rows), columns=header)
                if "local_time" in frame:
                    frame["local_time"] = pd.to_datetime(frame.local_time, utc=True).dt.tz_convert(
                        job.study.clock.tzinfo
                    )
                frame.to_parquet(partial)


def _stream_parquet(numbers: Table, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([(name, "int64" if name in ("frame", "vehicle_id") else "float64") for name in numbers.header])
    with pq.ParquetWriter(path, schema) as writer:
        while batch := list(islice(numbers.rows, PARQUET_ROWS)):
            writer.write_table(pa.table(list(zip(*batch, strict=True)), schema=schema))


def _xlsx(job: _Job) -> None:
    with replacing_path(job.one_file()) as partial:
        write_workbook(job.study, partial)


def _utdf(job: _Job) -> None:
    with replacing(job.one_file()) as file:
        job.remarks += write_utdf(job.study, file)


def _mot(job: _Job) -> None:
    with replacing(job.one_file()) as file:
        trajectories.write_mot(job.vehicles(), file)


def _ind(job: _Job) -> None:
    if not job.study.metric:
        raise InputError("The format ind is in metres, and this run has no calibrated camera.")
    trajectories.write_ind(job.log, job.vehicles(), job.in_folder(trajectories.IND_FILES), job.study.limit_ms)
    job.note_unmeasured()


def _ottrk(job: _Job) -> None:
    with replacing_path(job.one_file()) as partial:
        trajectories.write_ottrk(job.log, job.vehicles(), partial)
    if not job.study.clock.known:
        job.remarks.append("The clock time is unknown, so the file begins on 1 January 1970.")


def _geojson(job: _Job) -> None:
    with replacing(job.one_file()) as file:
        write_geojson(job.study, file)


def _meshes(write: Callable[..., list[Path]], job: _Job) -> None:
    (numbers,) = job.in_folder([SHAPE_TABLE_NAME])
    job.paths += write(job.log, job.out, overwrite=job.overwrite, only=job.vehicle_ids)
    write_csv(numbers, shape_table(job.log, job.vehicle_ids))
    job.note_unmeasured()


FORMATS: dict[str, Callable[[_Job], None]] = {
    **{"csv": _csv, "parquet": _parquet, "xlsx": _xlsx, "utdf": _utdf},
    **{"mot": _mot, "ind": _ind, "ottrk": _ottrk, "geojson": _geojson},
    **{"obj": lambda job: _meshes(export_obj, job), "glb": lambda job: _meshes(export_glb, job)},
}
