"""One vehicle in full, and stretches of footage as films that a browser plays."""

import itertools
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from tracker.errors import InputError
from tracker.log.crossings import line_curve
from tracker.log.progress import read_clips
from tracker.log.tables import table
from tracker.pipeline.folder import CLIPS_NAME
from tracker.shape.draw import draw_shape
from tracker.shape.mesh import COARSE
from tracker.video.encode import VideoWriter, canvas
from tracker.video.footage import Excerpt, Part
from tracker.video.frame import Frame
from tracker.video.recording import Recording
from tracker.web.guides import plain
from tracker.web.running import shrunk
from tracker.web.site import Site

LONGEST_FILM_S, FILM_STEP_S = 120.0, 1 / 15
MOST_PATH_ROWS = 300
SHAPE_BGR = (140, 255, 120)
NEARBY_S, MOST_NEARBY = 60.0, 12


def describe_vehicle(site: Site, vehicle_id: int) -> dict[str, Any] | None:
    with site.log(only=[vehicle_id]) as log:
        if not (rows := table(log, "vehicles", "metric").as_dicts()):
            return None
        row, logged = rows[0], next(log.vehicles(), None)
        found = {"vehicle": row, "crossings": table(log, "crossings", "metric").as_dicts(), "path": None, "mesh": None}
        found["lines"] = [
            {"name": line.name, "pixels": plain(line_curve(line, logged.camera) if logged else line.pixels)}
            for line in log.scene.lines
        ]
    if logged:
        vehicle, camera, model = logged
        path, count = vehicle.path, len(vehicle.path.frame)
        kept = np.linspace(0, count - 1, min(count, MOST_PATH_ROWS)).round().astype(int)
        found["path"] = {
            "time_s": plain(path.time_s[kept], 3),
            "pixels": plain(path.ground_px[kept]),
            "speed_ms": plain(np.abs(path.speed_ms[kept]), 2) if camera.metric else None,
        }
        vertices, faces = model.mesh(vehicle.family, vehicle.size_m, vehicle.weights, COARSE)
        found["mesh"] = {"vertices_m": plain(vertices, 3), "faces": faces.tolist()}
    with site.log() as log:
        columns = site.index.columns(log)
        apart_s = np.maximum(
            columns["time_s"] - row["last_seen_s"], row["first_seen_s"] - columns["time_s"] - columns["seen_s"]
        )
        near = np.flatnonzero(
            (apart_s < NEARBY_S) & (columns["vehicle_id"] > 0) & (columns["vehicle_id"] != vehicle_id)
        )
        ids = columns["vehicle_id"][near[np.argsort(np.abs(apart_s[near]))][:MOST_NEARBY]].tolist()
        words = "SELECT vehicle_id, colour, class, first_seen_s FROM vehicles WHERE vehicle_id = ?"
        names = "vehicle_id", "colour", "class", "first_seen_s"
        found["nearby"] = [dict(zip(names, each, strict=True)) for n in ids for each in log.query(words, n)]
        return found | {"reasons": site.index.reasons(log, vehicle_id), "has_clip": clip_of(site, vehicle_id).is_file()}


def clip_of(site: Site, vehicle_id: int) -> Path:
    """Where a live run keeps the passage, if it was asked to."""
    return site.file(f"{CLIPS_NAME}/{vehicle_id}.mp4")


def write_playable(clip: Path, path: Path) -> None:
    """A clip holds the camera's own packets, and browsers play neither MJPEG nor, often, H.265."""
    recording = Recording(clip)
    with closing(recording.frames()) as frames:
        _encode(path, frames, recording.pixel_aspect, lambda bgr, time_s: None)


def write_film(site: Site, path: Path, from_s: float, to_s: float, vehicle_id: int | None) -> None:
    """Its time 0 is `from_s`. It shows the shape of one vehicle or of none, so as not to sway a count by eye."""
    if not 0 < to_s - from_s <= LONGEST_FILM_S:
        raise InputError(f"A film is up to {LONGEST_FILM_S:g} seconds long, and ends after it begins.")
    with site.log(only=[] if vehicle_id is None else [vehicle_id]) as log:
        clips, logged, rate = read_clips(log), next(log.vehicles(), None), log.settings.get("fps")
    parts = [Part(number, clip, clip.start_s, clip.end_s) for number, clip in enumerate(clips, 1)]
    if not (parts := [part for part in parts if part.start_s < to_s and part.end_s > from_s]):
        raise InputError("There is no footage of that time.")
    for part in parts:
        site.folders.with_contents(part.clip.path)

    def draw(bgr: np.ndarray, time_s: float) -> None:
        if logged is None:
            return
        (vehicle, camera, model), track = logged, logged.vehicle.path
        row = int(np.abs(track.time_s - from_s - time_s).argmin())
        if abs(track.time_s[row] - from_s - time_s) < FILM_STEP_S:
            shape, pose = (
                (vehicle.family, vehicle.size_m, vehicle.weights),
                (track.position_m[row], track.heading_rad[row]),
            )
            shift_px = track.shift_px[row] * bgr.shape[1] / camera.image_size[0]
            draw_shape(bgr, camera.resized((bgr.shape[1], bgr.shape[0])), model, *shape, *pose, SHAPE_BGR, shift_px)

    with closing(Excerpt(parts, from_s, site.still.size, site.still.pixel_aspect, rate).frames()) as frames:
        wanted = itertools.takewhile(lambda frame: frame.time_s <= to_s - from_s, frames)
        _encode(path, wanted, site.still.pixel_aspect, draw)


def _encode(
    path: Path, frames: Iterable[Frame], pixel_aspect: float, draw: Callable[[np.ndarray, float], None]
) -> None:
    small = (shrunk(next(alike)) for _, alike in itertools.groupby(frames, lambda frame: frame.time_s // FILM_STEP_S))
    if (first := next(small, None)) is None:
        raise InputError("There is no footage of that time.")
    with VideoWriter(path, first.size, pixel_aspect, preset="ultrafast") as film:
        for frame in itertools.chain([first], small):
            draw(bgr := canvas(frame), frame.time_s)
            film.write(bgr, frame.time_s)
