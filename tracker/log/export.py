"""Files made from a log: CSV tables and OBJ meshes."""

import csv
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from tracker.errors import InputError
from tracker.log.reader import Log
from tracker.log.schema import writing
from tracker.log.tables import TABLES, Table, table

_TYPED_BY_USERS = ("line", "direction", "entry_line", "exit_line", "lane", "from_leg", "to_leg", "group", "identity")
_FORMULA_SIGNS = ("=", "+", "-", "@")


def read_table(folder: str | Path, name: str = "vehicles", units: str | None = None) -> list[dict[str, Any]]:
    """One of a run's TABLES, with the columns of its CSV file and None for unknowns."""
    with Log(folder) as log:
        return table(log, name, units).as_dicts()


def table_files(tracks: bool = True, people: bool = False) -> list[str]:
    return [f"{name}.csv" for name in TABLES if {"tracks": tracks, "people": people}.get(name, True)]


def export_csv(
    log: Log, out: Path, *, units: str | None = None, tracks: bool = False, overwrite: bool = False
) -> list[Path]:
    """Write the tables into the folder `out`, and return their paths."""
    paths = [out / name for name in table_files(tracks, log.settings.get("people", False))]
    make_room(out, paths, overwrite)
    for path in paths:
        write_csv(path, table(log, path.stem, units))
    return paths


def export_obj(log: Log, out: Path, *, overwrite: bool = False, only: Container[int] | None = None) -> list[Path]:
    """Write each vehicle's mesh, in metres and its own axes. One that a provisional camera saw has no size to write."""
    measured = log.query("SELECT vehicle_id FROM vehicles WHERE metric")
    paths = {number: out / f"{number}.obj" for (number,) in measured if only is None or number in only}
    make_room(out, paths.values(), overwrite)
    for vehicle, _, model in log.vehicles():
        if vehicle.vehicle_id in paths:
            vertices, faces = model.mesh(vehicle.family, vehicle.size_m, vehicle.weights)
            with replacing(paths[vehicle.vehicle_id]) as file:
                file.write(f"# {vehicle.vehicle_class} {vehicle.vehicle_id}, in metres: x forward, y left, z up\n")
                write_numbers(file, vertices, "v %.4f %.4f %.4f")
                write_numbers(file, faces + 1, "f %d %d %d %d")
    return list(paths.values())


def write_numbers(file: TextIO, rows: np.ndarray, line_format: str) -> None:
    """As `np.savetxt` does, but in one formatting, which is several times as fast."""
    file.write((line_format + "\n") * len(rows) % tuple(rows.ravel().tolist()))


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A text file that takes its name only once it is whole."""
    with replacing_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        yield file


@contextmanager
def replacing_path(path: Path) -> Iterator[Path]:
    """Where to write a file that is to take the name `path` once it is whole."""
    partial = path.with_name(f".{path.name}.part")
    with writing(path):
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def make_room(folder: Path, paths: Iterable[Path], overwrite: bool) -> None:
    with writing(folder):
        if not overwrite and (taken := next(filter(Path.exists, paths), None)):
            raise InputError(f"{taken} exists already. Choose another --out, or add --overwrite.")
        folder.mkdir(parents=True, exist_ok=True)


def write_csv(path: Path, content: Table, append: bool = False) -> None:
    typed = [index for index, name in enumerate(content.header) if name in _TYPED_BY_USERS]

    def as_text(row: Iterable[Any]) -> list[Any]:
        cells = list(row)
        for index in typed:
            if cells[index] and cells[index].lstrip().startswith(_FORMULA_SIGNS):
                cells[index] = "'" + cells[index]  # or a spreadsheet would run it
        return cells

    with writing(path), path.open("a", encoding="utf-8", newline="") if append else replacing(path) as file:
        writer = csv.writer(file)
        if not append:
            writer.writerow(content.header)
        writer.writerows(map(as_text, content.rows) if typed else content.rows)
