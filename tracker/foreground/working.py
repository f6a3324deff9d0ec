"""The small picture that subtraction and tracking work on."""

from functools import cache

import cv2
import numpy as np

from tracker.video.frame import Frame

WORKING_PIXELS = 640 * 360
REPEAT_LEVELS = 12


@cache
def working_size(size: tuple[int, int]) -> tuple[int, int]:
    shrink = max(1.0, np.sqrt(size[0] * size[1] / WORKING_PIXELS))
    return max(16, round(size[0] / shrink)), max(16, round(size[1] / shrink))


def shrunk(plane: np.ndarray, size: tuple[int, int], out: np.ndarray | None = None) -> np.ndarray:
    # Halving is OpenCV's one fast way to average; what remains is small enough to interpolate.
    while plane.shape[1] > 2 * size[0] and plane.shape[0] > 2 * size[1]:
        plane = cv2.resize(plane, (plane.shape[1] // 2, plane.shape[0] // 2))
    return cv2.resize(plane, size, dst=out)


def working_planes(frame: Frame) -> np.ndarray:
    """Y, U and V at the working size, as (3, height, width)."""
    size = working_size(frame.size)
    planes = np.empty((3, size[1], size[0]), np.uint8)
    for plane, out in zip((frame.y, frame.u, frame.v), planes, strict=True):
        shrunk(plane, size, out)
    return planes


def change_between(first: Frame, second: Frame) -> float:
    """Over how many working pixels, in fours, two frames differ by more than encoding the same picture twice would."""
    step = max(2, round(2 * first.size[0] / working_size(first.size)[0]))
    return np.count_nonzero(cv2.absdiff(first.y[::step], second.y[::step]) > REPEAT_LEVELS) / step
