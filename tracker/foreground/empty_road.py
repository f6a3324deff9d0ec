"""A first background, pieced together from frames that may each have traffic in them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from tracker.foreground.light import Light
from tracker.foreground.steady import Steadier, steadied
from tracker.foreground.subtract import learn_detail
from tracker.foreground.working import shrunk, working_planes
from tracker.video.frame import Frame

ALIKE_LEVELS = 7
BLOCK_PX = 2  # at half the working size
CHECKED_SIZE = (80, 45)
SELDOM, MOSTLY, MOST_BUSY = 0.4, 0.75, 0.015  # shares of the samples, and of the picture
COUNT_WORTH = 0.45
STRANGENESS_COST = 0.025  # per level of difference from the road nearby
CLUTTER_COST = 0.03  # per grey level of local contrast: between equals, the plainer picture is the road


@dataclass(frozen=True)
class EmptyRoad:
    planes: np.ndarray  # Y, U and V at the working size
    detail: np.ndarray  # Y at full size
    full_range: bool
    noise: np.ndarray  # at the working size: the mean absolute difference of frames from it


class Samples:
    """Frames in order of time, steadied and brought to the first one's exposure."""

    def __init__(self, first: Frame) -> None:
        self._first = first
        self._black = 0.0 if first.full_range else 16.0
        self._planes = [working_planes(first)]
        self._steadier = Steadier(self._planes[0][0])
        self._reference = np.maximum(self._planes[0][0].astype(np.float32) - np.float32(self._black), 0)

    @classmethod
    def of(cls, frames: Iterable[Frame]) -> Self:
        samples = cls(next(frames := iter(frames)))
        for frame in frames:
            samples.add(frame)
        return samples

    def __len__(self) -> int:
        return len(self._planes)

    def add(self, frame: Frame) -> None:
        planes = working_planes(frame)
        size = planes.shape[2], planes.shape[1]
        nothing = np.zeros_like(planes[0])
        sway = self._steadier.measure(planes[0], nothing)
        if sway is not None:
            planes = steadied(planes, sway)
        light = Light(size)
        for _ in range(3):
            light.measure(planes[0], self._reference, self._black, nothing)
        if np.abs(light.gain - 1).max() > 0.01:
            wholly, gain = np.full_like(nothing, 255), cv2.resize(light.gain, size)
            for plane, zero in zip(planes, (self._black, 128.0, 128.0), strict=True):
                learn_detail(plane.copy(), plane, wholly, gain, zero)
        self._planes.append(planes)

    def agree(self, later: int) -> bool:
        """Whether the others have shown the road: the traffic left gaps, and the last few show that none stood."""
        lumas = np.array([shrunk(planes[0], CHECKED_SIZE) for planes in self._planes])
        alike = np.abs(lumas - np.median(lumas[:-later], 0)) <= ALIKE_LEVELS
        shares = alike[:-later].mean(0)
        has_left = ((shares > MOSTLY) & ~alike[-later:].any(0)).view(np.uint8)
        return bool((shares < SELDOM).mean() < MOST_BUSY and not cv2.erode(has_left, np.ones((2, 2), np.uint8)).any())

    def empty_road(self) -> EmptyRoad:
        stack = np.array(self._planes)
        size = stack.shape[3], stack.shape[2]
        choice = cv2.resize(_likeliest(stack), size, interpolation=cv2.INTER_NEAREST)
        chosen = stack[0, 0].copy()
        for k, planes in enumerate(stack):
            cv2.copyTo(planes[0], (choice == k).view(np.uint8), chosen)
        total, count = np.zeros(stack.shape[1:], np.float32), np.zeros(size[::-1], np.float32)
        for planes in stack:
            apart = cv2.absdiff(planes[0], chosen)
            alike = ((cv2.blur(apart, (3, 3)) <= ALIKE_LEVELS) | (apart == 0)).view(np.uint8)
            count += alike
            for plane, sums in zip(planes, total, strict=True):
                cv2.accumulate(plane, sums, alike)
        mean = np.round(total / count).astype(np.uint8)
        y = mean[0]
        misses = _sorted([cv2.absdiff(planes[0], y) for planes in stack[:: -(-len(stack) // 12)]])
        # A low quantile, as traffic may cover a pixel in half of the frames.
        noise = cv2.blur(misses[len(misses) // 3].astype(np.float32), (3, 3)) * 1.5 + (0.7 if len(stack) > 3 else 1.6)
        noise = np.minimum(noise, 1.5 * np.median(noise[::4, ::4]) + 0.5)
        # Full-size detail comes from the first frame, wherever that shows the road.
        clear = cv2.erode((cv2.absdiff(stack[0, 0], y) <= ALIKE_LEVELS).view(np.uint8), np.ones((5, 5), np.uint8))
        full = cv2.resize(y, self._first.size)
        cv2.copyTo(self._first.y, cv2.resize(clear, self._first.size, interpolation=cv2.INTER_NEAREST), full)
        return EmptyRoad(mean, full, self._first.full_range, noise)


def _sorted(planes: list[np.ndarray]) -> list[np.ndarray]:
    """Pixel by pixel. For so few, exchanging whole planes is ten times as quick as numpy's sort."""
    for k in range(len(planes)):
        for j in range(k):
            planes[j], planes[k] = np.minimum(planes[j], planes[k]), np.maximum(planes[j], planes[k])
    return planes


def _likeliest(stack: np.ndarray) -> np.ndarray:
    """For each block of the picture, which sample shows the road."""
    half = stack.shape[3] // 2, stack.shape[2] // 2
    blocks = max(half[0] // BLOCK_PX, 1), max(half[1] // BLOCK_PX, 1)

    def by_block(picture: np.ndarray) -> np.ndarray:
        return cv2.blur(shrunk(picture, blocks), (3, 3))

    small = np.array([[shrunk(plane, half) for plane in planes] for planes in stack])
    alike = np.ones((len(small), len(small), *blocks[::-1]), bool)
    for k in range(len(small)):
        for j in range(k):
            y, u, v = map(cv2.absdiff, small[j], small[k])
            alike[j, k] = alike[k, j] = by_block(cv2.add(cv2.add(y, u), v)) < ALIKE_LEVELS
    # A vehicle that waits is seen many times in a row; the road is what keeps coming back.
    spells = alike[:, 0] + (alike[:, 1:] > alike[:, :-1]).sum(1, dtype=np.uint8)
    shares = alike.sum(1, dtype=np.uint8) / np.float32(len(small))
    around = np.ones((3, 3), np.uint8)
    clutter = np.array([by_block(cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, around)) for luma in small[:, 0]])
    scores = np.log(spells, dtype=np.float32) + COUNT_WORTH * np.log(shares) - np.float32(CLUTTER_COST) * clutter
    # Where the road is seldom seen, it is the sample that looks like the surer places nearby.
    colours = np.array([[by_block(plane) for plane in planes] for planes in small], np.float32)
    choice = scores.argmax(0)[None]
    sure = np.take_along_axis((spells > 2) | (shares > 0.9), choice, 0)[0].astype(np.float32) + 0.02
    sure *= np.take_along_axis(shares < 0.95, choice, 0)[0] + 0.1  # the verge is always seen, but is not road
    chosen = np.take_along_axis(colours, choice[None], 0)[0]
    nearby = np.array([cv2.GaussianBlur(plane * sure, (0, 0), 4) for plane in chosen]) / cv2.GaussianBlur(
        sure, (0, 0), 4
    )
    scores -= STRANGENESS_COST * np.minimum(np.abs(colours - nearby).sum(1), 50)
    return np.argmax([cv2.blur(score, (3, 3)) for score in scores], 0).astype(np.uint8)
