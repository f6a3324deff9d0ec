"""Tracks in other tools' formats: MOTChallenge, inD and OpenTrafficCam."""

import bz2
import csv
import json
import math
import re
import uuid
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path, PureWindowsPath
from typing import Any, TextIO

import numpy as np

from tracker.log.export import replacing, write_numbers
from tracker.log.reader import Log, LoggedVehicle
from tracker.tracking.records import CLASSES, Vehicle

IND_FILES = [f"00_{name}.csv" for name in ("tracks", "tracksMeta", "recordingMeta")]
_IND_TRACKS = (
    "recordingId,trackId,frame,trackLifetime,xCenter,yCenter,heading,width,length,xVelocity,yVelocity,"
    "xAcceleration,yAcceleration,lonVelocity,latVelocity,lonAcceleration,latAcceleration"
)
_IND_META = "recordingId,trackId,initialFrame,finalFrame,numFrames,width,length,class"
_IND_CLASSES = {"pickup": "car", "unknown": "car"}  # the others have the same names in the levelX data sets
IND_RATE = 25  # some readers assume it, whatever the file says
IND_PIXEL_M = 0.01  # there is no aerial photograph, but the viewer needs a scale
_OTC_CLASSES = {
    "van": "delivery_van",
    "pickup": "car",
    "motorcycle": "motorcyclist",
    "bicycle": "bicyclist",
    "unknown": "other",
}
OTC_MOST_DETECTIONS = 12_000  # OTAnalytics drops a longer track


def write_mot(vehicles: Iterable[LoggedVehicle], file: TextIO) -> None:
    """Frames and pixels count from 1."""
    for vehicle, *_ in vehicles:
        rows, boxes = _boxes(vehicle)
        table = np.column_stack([vehicle.path.frame[rows] + 1, boxes[:, :2] + 1, boxes[:, 2:]])
        write_numbers(file, table, f"%d,{vehicle.vehicle_id},%.2f,%.2f,%.2f,%.2f,1,-1,-1,-1")


def write_ind(log: Log, vehicles: Iterable[LoggedVehicle], paths: list[Path], limit_ms: float | None) -> None:
    """The format has no timestamps, so paths are sampled at an even rate from the start of the log."""
    rate, metas, origin_m = IND_RATE, [], log.camera.origin_m if log.camera else (0.0, 0.0)
    with replacing(paths[0]) as file:
        file.write(_IND_TRACKS + "\n")
        for vehicle, camera, _ in vehicles:
            if not camera.metric:
                continue
            first, last = np.rint(vehicle.path.time_s[[0, -1]] * rate).astype(int)
            frames, (length_m, width_m) = np.arange(first, last + 1), vehicle.size_m[:2]
            place, heading, velocity, acceleration = _motion(vehicle, frames / rate)
            place += complex(*np.subtract(camera.origin_m, origin_m))
            own = np.exp(-1j * heading)
            vectors = [
                part
                for each in (velocity, acceleration, velocity * own, acceleration * own)
                for part in (each.real, each.imag)
            ]
            table = np.column_stack(
                [frames, frames - first, place.real, place.imag, np.degrees(heading).round(3) % 360, *vectors]
            )
            write_numbers(
                file, table, f"0,{vehicle.vehicle_id},%d,%d,%.3f,%.3f,%.3f,{width_m:.3f},{length_m:.3f}" + ",%.3f" * 8
            )
            name = _IND_CLASSES.get(vehicle.vehicle_class, vehicle.vehicle_class)
            metas.append([0, vehicle.vehicle_id, first, last, len(frames), round(width_m, 3), round(length_m, 3), name])
    start = log.clock.local(0) if log.clock.known else None
    vulnerable = sum(meta[-1] in ("bicycle", "motorcycle") for meta in metas)
    recording = {
        **{"recordingId": 0, "locationId": 0, "frameRate": rate, "speedLimit": limit_ms or -1},
        **{"weekday": start and f"{start:%A}".lower(), "startTime": start and start.hour},
        **{"duration": log.value("SELECT max(read_to_s) FROM sources"), "numTracks": len(metas)},
        **{"numVehicles": len(metas) - vulnerable, "numVRUs": vulnerable, "latLocation": None, "lonLocation": None},
        **{"xUtmOrigin": origin_m[0], "yUtmOrigin": origin_m[1], "orthoPxToMeter": IND_PIXEL_M},
    }
    tables: list[list[Any]] = [[_IND_META.split(","), *metas], [recording, recording.values()]]
    for path, rows in zip(paths[1:], tables, strict=True):
        with replacing(path) as file:
            csv.writer(file).writerows(rows)


def write_ottrk(log: Log, vehicles: Iterable[LoggedVehicle], path: Path) -> None:
    source, width, height = next(log.query("SELECT path, width, height FROM sources ORDER BY start_s"))
    frames, length_s = next(log.query("SELECT max(first_frame + frames), max(read_to_s) FROM sources"))
    video, start_s, rate = PureWindowsPath(source), log.clock.epoch_s, _frame_rate(log)
    # OTAnalytics takes the camera's name from before an underscore, and fails without one.
    stem = video.stem if re.match(r"[A-Za-z0-9]+_", video.stem) else f"roadshape_{video.stem}"
    metadata = {
        "otdet_version": "1.4",
        "ottrk_version": "1.1",
        "video": {
            **{"filename": stem, "filetype": video.suffix or ".mp4", "width": width, "height": height},
            **{"recorded_start_date": start_s, "recorded_fps": rate, "actual_fps": rate, "number_of_frames": frames},
            **{"expected_duration": math.ceil(length_s), "length": str(timedelta(seconds=math.ceil(length_s)))},
        },
        "detection": {
            "model": {"classes": dict(enumerate(dict.fromkeys(_OTC_CLASSES.get(name, name) for name in CLASSES)))}
        },
        "tracking": {"tracking_run_id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{source} {start_s}")), "frame_group": 0},
    }
    # The smallest blocks pack rows so alike in half the time, and nearly as well.
    with bz2.open(path, "wt", compresslevel=1, encoding="utf-8") as file:
        file.write(f'{{"metadata": {json.dumps(metadata)}, "data": {{"detections": [')
        for number, detections in enumerate(filter(None, (_detections(each, start_s) for each, *_ in vehicles))):
            file.write("," * bool(number) + json.dumps(detections, separators=(",", ":"))[1:-1])
        file.write("]}}")


def _detections(vehicle: Vehicle, start_s: float) -> list[dict[str, Any]]:
    rows, boxes = _boxes(vehicle)
    kept = np.linspace(0, len(rows) - 1, min(len(rows), OTC_MOST_DETECTIONS)).round().astype(int)
    frames, times_s = vehicle.path.frame[rows[kept]] + 1, (start_s + vehicle.path.time_s[rows[kept]]).round(6)
    shared = {
        "class": _OTC_CLASSES.get(vehicle.vehicle_class, vehicle.vehicle_class),
        "confidence": float(np.clip(np.nan_to_num(vehicle.confidence), 0, 1)),
        **{"interpolated-detection": False, "track-id": vehicle.vehicle_id, "first": False, "finished": False},
    }
    columns = zip(boxes[kept].round(2).tolist(), frames.tolist(), times_s.tolist(), strict=True)
    detections = [
        shared | {"x": x, "y": y, "w": w, "h": h, "frame": frame, "occurrence": time_s}
        for (x, y, w, h), frame, time_s in columns
    ]
    if detections:
        detections[0]["first"] = detections[-1]["finished"] = True
    return detections


def _boxes(vehicle: Vehicle) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the path that are in the picture, and their left, top, width and height."""
    corners = np.maximum(vehicle.path.box_px, 0)
    boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
    rows = np.flatnonzero((boxes[:, 2:] > 0).all(1))
    return rows, boxes[rows]


def _motion(vehicle: Vehicle, time_s: np.ndarray) -> tuple[np.ndarray, ...]:
    """Place, heading, velocity and acceleration at these times; vectors are complex numbers."""
    path = vehicle.path
    columns = path.position_m @ [1, 1j], np.unwrap(path.heading_rad), path.speed_ms
    place, heading, speed = (np.interp(time_s, path.time_s, column) for column in columns)
    velocity = speed * np.exp(1j * heading)
    return place, heading, velocity, np.gradient(velocity, time_s) if len(time_s) > 1 else 0 * velocity


def _frame_rate(log: Log) -> float:
    steps, seconds = next(
        log.query("SELECT sum(last_frame - first_frame), sum(last_seen_s - first_seen_s) FROM vehicles")
    )
    if not seconds:
        steps, seconds = next(log.query("SELECT sum(frames - 1), sum(read_to_s - start_s) FROM sources"))
    return round(steps / seconds, 3) if seconds else 1.0
