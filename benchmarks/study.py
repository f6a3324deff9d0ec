"""Time and peak memory of `roadshape report` on long logs of a signalled four-leg junction.

One busy hour is logged as a run would log it. Each hour of the long log is a copy of some of its vehicles, with a daily
rise and fall; the copies leave out the full paths and shapes, which a report does not read.
"""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
from usage import ROADSHAPE, Usage, usage_of

from tracker.calibrate.scene import Line, Scene
from tracker.calibrate.scene_format import SiteTable
from tracker.geometry.camera import Camera
from tracker.log.clock import Clock
from tracker.log.writer import LogWriter
from tracker.shape.model import load_model
from tracker.simulate.motion import Route
from tracker.tracking.records import Outlines, Trajectory, Vehicle

WEEK_VEHICLES, BUSY_HOUR, RATE = 200_000, 2600, 25
DAY = np.array([2, 1, 1, 1, 2, 6, 14, 24, 26, 17, 14, 14, 15, 15, 16, 20, 24, 26, 19, 13, 9, 7, 5, 3])
CAMERA = replace(Camera.looking((1280, 720), 800.0, (0.0, -45.0, 30.0), tilt_deg=35.0), origin_m=(5e5, 5.6e6))
SITE = SiteTable(name="Benchmark junction", map_grid="EPSG:25832", speed_limit_kmh=50)
LEGS = {"west": 1, "south": 1j, "east": -1, "north": -1j}  # the way in
SIZES_M = {"car": (4.4, 1.8, 1.5), "van": (5.6, 2.0, 2.3), "truck": (9.5, 2.5, 3.4), "bicycle": (1.8, 0.6, 1.7)}


def drive(number: int, rng: np.random.Generator) -> Vehicle:
    """A vehicle in its half of a one-minute cycle, whose path wavers as a measured one does."""
    leg, kind = int(rng.integers(4)), str(rng.choice(list(SIZES_M), p=[0.8, 0.12, 0.05, 0.03]))
    left_deg = rng.choice([90, 0, -90], p=[0.08, 0.75, 0.17])
    aside_m, radius_m = (1.75 if left_deg > 0 else 5.25 if left_deg else rng.choice([1.75, 5.25])), 8.0
    start = complex(-35, -aside_m) * list(LEGS.values())[leg]
    route = Route(start.real, start.imag, 90 * leg).straight(35 - radius_m + np.sign(left_deg) * aside_m)
    route = (route.turn(left_deg, radius_m) if left_deg else route).straight(33)
    speed_ms = max(3.0, rng.normal(7 if left_deg or kind == "bicycle" else 13, 1.8))
    along_m = np.arange(0, route.length_m, speed_ms / RATE)
    frame = RATE * (60 * rng.integers(59) + 30 * (leg % 2)) + rng.integers(25 * RATE) + np.arange(len(along_m))
    waver = np.sin(np.outer(frame / RATE, rng.uniform(1, 4, 4)) + rng.uniform(0, 7, 4)) * [0.1, 0.1, 0.02, 0.2]
    pose = route.pose(along_m) + waver[:, :3]
    ground = CAMERA.image_from_ground(pose[:, :2])
    measured = pose[:, :2], pose[:, 2], speed_ms + waver[:, 3], np.full(len(frame), 0.2)
    path = Trajectory(frame, frame / RATE, *measured, ground, np.hstack([ground - 20, ground + 20]), 0 * ground)
    shape = np.array(SIZES_M[kind]), np.full(3, 0.1), np.zeros(4), np.eye(7)
    outlines = Outlines(frame[:0], np.zeros((0, 0, 3), np.float32))
    return Vehicle(
        number, kind, "", 0.9, False, "grey", False, "car", *shape, path, (frame[0], frame[-1]), speed_ms, 0.1, outlines
    )


def write_hour(path: Path, vehicles: int = BUSY_HOUR) -> None:
    ends = {name: np.array([-13 + 8j, -13 - 8j]) * way for name, way in LEGS.items()}
    pixels = {name: CAMERA.image_from_ground(np.column_stack([pair.real, pair.imag])) for name, pair in ends.items()}
    lines = [Line(name, tuple(map(tuple, pair.tolist())), "in", "out") for name, pair in pixels.items()]
    scene = replace(Scene(CAMERA, lines), site=SITE)
    settings = {"units": "metric", "clock": Clock(datetime(2026, 10, 20), "Europe/Berlin", "--start").to_setting()}
    rng = np.random.default_rng(0)
    with closing(LogWriter(path, scene, load_model(), settings)) as log, log.transaction():
        log.begin_source(Path("junction.mp4"), CAMERA.image_size, 1.0, None, None)
        for number in range(1, vehicles + 1):
            log.add_vehicle(drive(number, rng), CAMERA)
        log.advance(3600 * RATE, 3600.0, "done")


def repeat_hour(hour_log: Path, path: Path, weeks: int) -> None:
    shares = np.tile(DAY, 7 * weeks).cumsum() / DAY.sum() / 7
    counts = np.diff(np.rint(shares * WEEK_VEHICLES), prepend=0).astype(int).tolist()
    path.write_bytes(hour_log.read_bytes())
    with closing(sqlite3.connect(path)) as log, log:
        log.execute("ATTACH ? AS hour", (str(hour_log),))
        log.execute("UPDATE main.sources SET read_to_s = ?", (3600.0 * len(counts),))
        for table in ("observations", "measurements", "sketches", "crossings"):
            names = [row[1] for row in log.execute(f"PRAGMA table_info({table})")]
            moved = {"vehicle_id": BUSY_HOUR, "measurement_id": BUSY_HOUR} | {
                n: 3600 for n in names if n.endswith("_s")
            }
            columns = ", ".join(f"{name} + :hour * {moved[name]}" if name in moved else name for name in names)
            log.execute(f"DELETE FROM main.{table}")
            log.executemany(
                f"INSERT INTO main.{table} SELECT {columns} FROM hour.{table} WHERE {names[0]} <= :count",
                [{"hour": hour, "count": count} for hour, count in enumerate(counts)],
            )


def time_report(folder: Path) -> Usage:
    return usage_of([*ROADSHAPE, "report", folder])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, nargs="+", default=[1, 10], help="the lengths of log to try")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the logs and reports")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = options.keep or Path(scratch)
        (root / "hour").mkdir(parents=True)
        write_hour(root / "hour" / "log.sqlite")
        time_report(root / "hour")  # compiles, if this is the first report on the computer
        print("| Vehicles | Seconds | Processor seconds | Peak MB |\n|---|---|---|---|")
        for weeks in options.weeks:
            (folder := root / f"weeks-{weeks}").mkdir()
            repeat_hour(root / "hour" / "log.sqlite", folder / "log.sqlite", weeks)
            print("| {:,} | {:.1f} | {:.1f} | {:.0f} |".format(weeks * WEEK_VEHICLES, *time_report(folder)), flush=True)


if __name__ == "__main__":
    main()
