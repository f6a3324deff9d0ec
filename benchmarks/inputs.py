"""A small and a large input for every feature. Each is made once in a folder, and used again if it is there."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from fleet import make_fleet, passage
from recognition import write_log
from study import BUSY_HOUR, repeat_hour, write_hour
from usage import VIDEOS

import tracker
from tracker.log.fitted import passing_times
from tracker.pipeline.gallery_file import logged_sighting
from tracker.recognise.gallery import Gallery
from tracker.simulate.render import Conditions, Sun
from tracker.simulate.sample import scene_text
from tracker.simulate.scenes import random_traffic, roadside_camera
from tracker.simulate.simulation import Simulation

SIZES = ("small", "large")
ROAD_S, ROAD_PER_MINUTE, ROAD_SIZE = 40.0, 40.0, (1920, 1080)
# The rest are for the small input and for the large one.
FLEETS = 6, 20
JUNCTION_VEHICLES = 50, BUSY_HOUR
MATCHED = 50, 10_000
ENROLLED = 10, 1000
POINTS_M = [(x_m, y_m) for x_m in (-6, 0, 6, 14) for y_m in (-3.5, 3.5)]


def make_inputs(root: Path, size: str) -> Path:
    folder = root / size
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in _recipes(folder, SIZES.index(size)):
        if not (folder / name).exists():
            print(f"Making {size}/{name}", flush=True)
            make(partial := folder / f"partial-{name}")
            partial.rename(folder / name)
    return folder


def _recipes(folder: Path, large: int) -> Iterator[tuple[str, Callable[[Path], object]]]:
    if large:
        camera, traffic = roadside_camera(ROAD_SIZE, (-20, 14, 10)), random_traffic(ROAD_S, 7, ROAD_PER_MINUTE)
        road = Simulation(camera, traffic, ROAD_S, conditions=Conditions(Sun(200, 50, 0.25), noise=1.5))
        yield "road.mp4", lambda path: road.write(path, quality=23)
        yield "road.toml", lambda path: path.write_text(scene_text(road))
    else:
        yield "road.mp4", lambda path: shutil.copy(VIDEOS / "sample.mp4", path)
        yield "road.toml", lambda path: shutil.copy(VIDEOS / "sample.toml", path)
    yield "points.csv", lambda path: _write_points(path, folder / "road.toml")
    yield "jobs.toml", lambda path: path.write_text(_job_list(4))
    yard = passage(make_fleet(FLEETS[large], seed=7), "bend", seed=7)
    yield "yard.mp4", yard.write
    yield "yard.toml", lambda path: path.write_text(scene_text(yard))
    yield "tracked", lambda path: tracker.run(folder / "road.mp4", folder / "road.toml", path, overwrite=True)
    for name in ("north", "south"):
        yield name, lambda path: _write_copies(path, folder / "tracked", MATCHED[large])
    yield "gallery.json", lambda path: _write_gallery(path, folder / "north", ENROLLED[large])
    yield "hour", lambda path: write_hour(_log_in(path), JUNCTION_VEHICLES[large])
    if large:
        yield "study", lambda path: repeat_hour(folder / "hour" / "log.sqlite", _log_in(path), weeks=1)
    else:
        yield "study", lambda path: shutil.copytree(folder / "hour", path)


def _log_in(folder: Path) -> Path:
    folder.mkdir()
    return folder / "log.sqlite"


def _write_points(path: Path, scene: Path) -> None:
    pixels = tracker.read_scene(scene).camera.image_from_ground(POINTS_M)
    rows = (f"{u:.0f},{v:.0f},{x_m},{y_m}\n" for (u, v), (x_m, y_m) in zip(pixels, POINTS_M, strict=True))
    path.write_text("u,v,x_m,y_m\n" + "".join(rows))


def _job_list(count: int) -> str:
    return 'source = "road.mp4"\nscene = "road.toml"\n' + "".join(f'[[job]]\nname = "job-{n}"\n' for n in range(count))


def _write_copies(folder: Path, run: Path, count: int) -> None:
    with tracker.Log(run) as log:
        logged = list(log.vehicles())
    copies = [replace(each.vehicle, vehicle_id=n) for n, each in enumerate(islice(cycle(logged), count), 1)]
    write_log(folder, copies, logged[0].camera)


def _write_gallery(path: Path, run: Path, count: int) -> None:
    with tracker.Log(run) as log:
        sightings = [logged_sighting(run, number) for number in list(passing_times(log))[:count]]
    # The run repeats a few vehicles, and a gallery takes no sighting twice.
    vehicles = {
        f"vehicle {n}": [each.model_copy(update={"surface": [value + n / 1000 for value in each.surface]})]
        for n, each in enumerate(sightings, 1)
    }
    path.write_bytes(Gallery(vehicles).to_bytes())
