"""Arrays and cameras as the log stores them. Changing any step or order here changes the log's format."""

import json
import zlib
from dataclasses import fields

import numpy as np
from numpy.typing import ArrayLike

from tracker.geometry.camera import Camera
from tracker.tracking.records import Outlines, Trajectory

# Steps per unit, for each column.
_PIXEL_PATH = (1, 1e6, *[100] * 8)  # frame, time, ground point, box, shift
_GROUND_PATH = (1e3, 1e3, 1e4, 1e3, 1e3)  # x, y, heading, speed, its deviation
_OUTLINE = (100, 100, 1e3)  # u, v, weight
_MEMORY_LEVEL = 4  # zlib clears its tables for each call, and looking only for runs needs none
_MISSING = -(2**60)


def pack(table: ArrayLike, steps: tuple[float, ...]) -> bytes:
    """Round the columns of a table and compress their differences, which are small along a path."""
    scaled = np.asarray(table, float).reshape(-1, len(steps)) * steps
    whole = np.where(np.abs(scaled) < -_MISSING, np.rint(scaled), _MISSING).astype(np.int64)
    change = np.diff(whole, axis=0, prepend=0)
    # With the sign in the lowest bit and like bytes together, most of the data is one run of zeros.
    folded = np.ascontiguousarray(((change << 1) ^ (change >> 63)).T, "<i8")
    compressor = zlib.compressobj(memLevel=_MEMORY_LEVEL, strategy=zlib.Z_RLE)
    return compressor.compress(folded.reshape(-1, 1).view(np.uint8).T.tobytes()) + compressor.flush()


def unpack(data: bytes, steps: tuple[float, ...]) -> np.ndarray:
    """The table that was packed, with NaN for whatever was not finite."""
    planes = np.frombuffer(zlib.decompress(data), np.uint8).reshape(8, -1)
    folded = np.frombuffer(planes.T.tobytes(), "<i8").reshape(len(steps), -1).T
    whole = np.cumsum((folded >> 1) ^ -(folded & 1), axis=0)
    return np.where(whole == _MISSING, np.nan, whole / steps)


def pack_path(path: Trajectory) -> tuple[bytes, bytes]:
    """What was seen, in pixels, and what was measured, on the ground."""
    return pack_seen(path), pack_measured(path)


def pack_seen(path: Trajectory) -> bytes:
    return pack(np.column_stack([path.frame, path.time_s, path.ground_px, path.box_px, path.shift_px]), _PIXEL_PATH)


def pack_measured(path: Trajectory) -> bytes:
    return pack(np.column_stack([path.position_m, path.heading_rad, path.speed_ms, path.speed_sd_ms]), _GROUND_PATH)


def unpack_path(pixel_path: bytes, ground_path: bytes) -> Trajectory:
    seen, measured = unpack(pixel_path, _PIXEL_PATH), unpack(ground_path, _GROUND_PATH)
    return Trajectory(
        frame=seen[:, 0].astype(np.int64),
        time_s=seen[:, 1],
        position_m=measured[:, :2],
        heading_rad=measured[:, 2],
        speed_ms=measured[:, 3],
        speed_sd_ms=measured[:, 4],
        ground_px=seen[:, 2:4],
        box_px=seen[:, 4:8],
        shift_px=seen[:, 8:],
    )


def pack_outlines(outlines: Outlines) -> tuple[bytes, bytes]:
    return pack(outlines.frame, (1,)), pack(outlines.points, _OUTLINE)


def unpack_outlines(frames: bytes, points: bytes) -> Outlines:
    frame, flat = unpack(frames, (1,))[:, 0].astype(np.int64), unpack(points, _OUTLINE).astype(np.float32)
    return Outlines(frame, flat.reshape(len(frame), len(flat) // max(len(frame), 1), 3))


def pack_floats(values: np.ndarray) -> bytes:
    return values.astype("<f4").tobytes()


def unpack_floats(data: bytes) -> np.ndarray:
    return np.frombuffer(data, "<f4").astype(float)


def pack_camera(camera: Camera) -> str:
    return json.dumps({field.name: np.asarray(getattr(camera, field.name)).tolist() for field in fields(camera)})


def unpack_camera(text: str) -> Camera:
    values = json.loads(text)
    if values["covariance"] is not None:
        values["covariance"] = np.array(values["covariance"])
    return Camera(**values)
