"""The annotated video, drawn from a log over its recording."""

import itertools
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tracker.log.crossings import line_curve
from tracker.log.reader import Log, LoggedVehicle
from tracker.log.schema import writing
from tracker.log.units import Units, units_named
from tracker.pipeline.control import Progress
from tracker.shape.draw import draw_shape
from tracker.video.encode import VideoWriter, canvas
from tracker.video.footage import CUT_SLACK_S
from tracker.video.frame import Frame
from tracker.video.recording import Recording

Colour = tuple[int, int, int]  # BGR

LINE_COLOUR = (0, 255, 255)
VEHICLE_COLOURS = ((120, 240, 120), (255, 200, 90), (200, 150, 255), (90, 170, 255), (230, 240, 130))
TEXT_HEIGHT_SHARE, SMALLEST_TEXT_PX = 0.022, 11
LONGEST_PAUSE_S = 10.0  # a longer break in the footage is cut out
_FONT = cv2.FontFace("sans")


def draw_video(log: Log, recording: Recording, path: Path, progress: Progress, stop: threading.Event) -> None:
    """Draw as much of the recording as was tracked. If `stop` is set, what has been drawn is kept."""
    total_s = log.value("SELECT max(read_to_s) FROM sources WHERE frames") or 0.0
    units = units_named(log.settings["units"])
    if (camera := log.camera) is None:
        return  # it was stopped before the first frame
    curves = [(line.name, line_curve(line, camera)) for line in log.scene.lines]
    with writing(path), VideoWriter(path, recording.size, recording.pixel_aspect) as video:
        frames = itertools.takewhile(lambda frame: frame.time_s <= total_s + CUT_SLACK_S, recording.frames())
        last_s = left_out_s = 0.0
        for frame, present in _with_vehicles(frames, log.vehicles()):
            if frame.time_s - last_s > LONGEST_PAUSE_S:
                left_out_s += frame.time_s - last_s - recording.step_s
            last_s = frame.time_s
            bgr = canvas(frame)
            _draw_frame(bgr, curves, present, units)
            video.write(bgr, frame.time_s - left_out_s)
            progress("Drawing the video", frame.time_s, total_s)
            if stop.is_set():
                return


def _with_vehicles(
    frames: Iterable[Frame], vehicles: Iterator[LoggedVehicle]
) -> Iterator[tuple[Frame, list[tuple[LoggedVehicle, int]]]]:
    """Each frame with the vehicles in it, and for each the row of its path."""
    coming, present = next(vehicles, None), []
    for frame in frames:
        while coming and coming.vehicle.path.time_s[0] <= frame.time_s + CUT_SLACK_S:
            present.append(coming)
            coming = next(vehicles, None)
        time_s = frame.time_s - CUT_SLACK_S
        present = [logged for logged in present if logged.vehicle.path.time_s[-1] >= time_s]
        yield frame, [(logged, int(logged.vehicle.path.time_s.searchsorted(time_s))) for logged in present]


def _draw_frame(
    bgr: np.ndarray, curves: list[tuple[str, np.ndarray]], present: list[tuple[LoggedVehicle, int]], units: Units
) -> None:
    sway_px = np.mean([logged.vehicle.path.shift_px[row] for logged, row in present] or [(0, 0)], axis=0)
    for name, curve in curves:
        cv2.polylines(bgr, [np.rint(curve + sway_px).astype(np.int32)], False, LINE_COLOUR, 2, cv2.LINE_AA)
        _label(bgr, name, curve[0] + sway_px, LINE_COLOUR)
    labels = []
    for (vehicle, camera, model), row in present:
        path, colour = vehicle.path, VEHICLE_COLOURS[vehicle.vehicle_id % len(VEHICLE_COLOURS)]
        shape = vehicle.family, vehicle.size_m, vehicle.weights
        draw_shape(bgr, camera, model, *shape, path.position_m[row], path.heading_rad[row], colour, path.shift_px[row])
        speed = f" {abs(path.speed_ms[row]) * units.per_ms:.0f} {units.speed_label}" if camera.metric else ""
        labels.append((f"#{vehicle.vehicle_id} {vehicle.vehicle_class}{speed}", path.box_px[row, :2], colour))
    for label in labels:  # last, so that no shape covers one
        _label(bgr, *label)


def _label(bgr: np.ndarray, text: str, corner_px: ArrayLike, colour: Colour) -> None:
    """Dark text on a coloured tab that stands on `corner_px`, moved into the picture if need be."""
    height, width = bgr.shape[:2]
    size_px = max(SMALLEST_TEXT_PX, round(TEXT_HEIGHT_SHARE * height))
    pad = size_px // 4
    tab_width, tab_height = (
        cv2.getTextSize((width, height), text, (0, size_px), _FONT, size_px)[2] + 2 * pad,
        size_px + pad,
    )
    limits = (0, tab_height), (max(width - tab_width, 0), height)
    left, bottom = np.clip(np.nan_to_num(corner_px), *limits).astype(int).tolist()
    cv2.rectangle(bgr, (left, bottom - tab_height), (left + tab_width, bottom), colour, cv2.FILLED)
    cv2.putText(bgr, text, (left + pad, bottom - pad - 1), (0, 0, 0), _FONT, size_px)
