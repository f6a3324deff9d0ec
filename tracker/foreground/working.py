"""The small picture that subtraction and tracking work on."""

import math
from functools import cache

import cv2
import numpy as np

from tracker.video.frame import Frame

WORKING_PIXELS = 640 * 360
LEAST_SHARE = 0.55  # of those
REPEAT_LEVELS = 12
_SWEEPS = 4  # each takes rows from all over the picture, so that the first is likely to meet the traffic


@cache
def working_size(size: tuple[int, int]) -> tuple[int, int]:
    shrink = max(1.0, math.sqrt(size[0] * size[1] / WORKING_PIXELS))
    if (shrink / math.ceil(shrink)) ** 2 > LEAST_SHARE:  # a whole factor is quicker, and blurs evenly
        shrink = math.ceil(shrink)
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


def change_between(first: Frame, second: Frame, enough: float = np.inf) -> float:
    """At about how many of a grid of places two frames differ by more than encoding the same picture twice would.

    Counting stops once there are `enough`.
    """
    step, count = max(2, round(2 * first.size[0] / working_size(first.size)[0])), 0.0
    for sweep in range(_SWEEPS):
        rows = slice(sweep * step, None, _SWEEPS * step)
        if count < enough and first.y[rows].size:
            count += np.count_nonzero(cv2.absdiff(first.y[rows], second.y[rows]) > REPEAT_LEVELS) / step
    return count
