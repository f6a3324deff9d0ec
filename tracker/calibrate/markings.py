"""Find a lane and a dashed line on the empty road, beside the straight ways that vehicles drove."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from tracker.geometry.camera import Camera

ALONG_M, ACROSS_M = 0.05, 0.04  # the cells of the plan of the road
ASIDE_M, BEYOND_M = 3.4, 30.0  # how far it reaches beside a vehicle's way, and past its ends
COARSEST_M = 0.7  # of road in one pixel, along the way
PAINT_WIDTH_M, PAINT_CONTRAST = 0.2, 0.12
LEAST_PAINTED = 0.12  # of a line's length
HALF_CAR_M, LANE_WIDTHS_M = 0.8, (2.2, 5.0)
SHORTEST_DASH_M, DASH_ASIDE_M = 0.6, 2.6
CLEAR_DASH = 4.0  # times the contrast of the gaps; posts and cobbles fall short
ROAD_SHADE = 0.25  # between dashes there is road, of about its usual brightness
ALIKE = 0.06  # two ways must give lengths this close
EVENNESS = 0.06  # of the spacing
MOST_WAYS = 12

Found = tuple[float, np.ndarray]  # a length, and the two pixels that it lies between


def find_markings(road: np.ndarray, camera: Camera, ways: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Two pixels across the usual `lane`, and two that are one `dash` apart, where those are found. Ways are poses."""
    found: dict[str, list[Found]] = {"lane": [], "dash": []}
    for poses in ways[:MOST_WAYS]:
        plan = _Plan(road, camera, poses[0, :2], poses[-1, :2])
        found["lane"] += plan.lanes()
        found["dash"] += plan.dashes()
    return {name: pixels for name, each in found.items() if (pixels := _usual(each)) is not None}


class _Plan:
    """The paint along one way, from above. Rows run along it."""

    def __init__(self, road: np.ndarray, camera: Camera, start_m: np.ndarray, end_m: np.ndarray) -> None:
        from scipy.signal import find_peaks  # slow to load, and a run with a camera has no need of it

        self._camera, self._start = camera, complex(*start_m)
        way = complex(*(end_m - start_m))
        self._ahead, self._across_m = way / abs(way), np.arange(-ASIDE_M, ASIDE_M, ACROSS_M)
        along_m = np.arange(-BEYOND_M, min(abs(way), 4 * BEYOND_M) + BEYOND_M, ALONG_M)
        middle = self._pixels(along_m, 0.0)
        sharp = np.linalg.norm(np.gradient(middle, axis=0), axis=1) > ALONG_M / COARSEST_M
        self._along_m = along_m[sharp & (middle > 0).all(1) & (middle < camera.image_size).all(1)]
        self._paint, self._lines = np.zeros((0, 0)), np.zeros(0, int)
        if not len(self._along_m):
            return
        pixels = np.nan_to_num(self._pixels(self._along_m[:, None], self._across_m), nan=-9.0).astype(np.float32)
        plan = cv2.remap(road.astype(np.float32), pixels[..., 0], pixels[..., 1], cv2.INTER_LINEAR, borderValue=np.nan)
        reach = round(PAINT_WIDTH_M / ACROSS_M)
        sides = np.pad(plan, [(0, 0), (reach, reach)], constant_values=np.nan)
        self._paint = np.nan_to_num((plan + 1) / (np.maximum(sides[:, : -2 * reach], sides[:, 2 * reach :]) + 1) - 1)
        self._shades = np.nan_to_num(plan / (plan[:, plan.shape[1] // 2, None] + 1))  # beside the road under the way
        self._painted = cv2.blur((self._paint > PAINT_CONTRAST).mean(0)[None], (3, 1))[0]
        self._lines = find_peaks(self._painted, height=LEAST_PAINTED, distance=3 * reach)[0]

    def lanes(self) -> Iterator[Found]:
        places_m = np.array([self._middle_m(line) for line in self._lines])
        left, right = places_m[places_m > HALF_CAR_M], places_m[places_m < -HALF_CAR_M]
        if len(left) and len(right) and LANE_WIDTHS_M[0] < (width_m := left.min() - right.max()) < LANE_WIDTHS_M[1]:
            yield width_m, self._pixels(np.median(self._along_m), np.array([left.min(), right.max()]))

    def dashes(self) -> Iterator[Found]:
        for line in self._lines[np.abs(self._across_m[self._lines]) < DASH_ASIDE_M]:
            paint = cv2.blur(self._paint[:, max(line - 3, 0) : line + 4].max(1)[:, None], (1, 7))[:, 0]
            is_painted = paint > max(PAINT_CONTRAST, 0.4 * np.percentile(paint, 95))
            edges_m = self._along_m[np.flatnonzero(np.diff(is_painted))][int(is_painted[0]) :]
            whole = edges_m[: len(edges_m) & -2].reshape(-1, 2)
            middles_m = whole[np.ptp(whole, axis=1) > SHORTEST_DASH_M].mean(1)[
                1:-1
            ]  # the picture may cut the outer two
            gaps_m = np.diff(middles_m)
            if len(gaps_m) < 2 or np.median(paint[is_painted]) < CLEAR_DASH * np.percentile(paint[~is_painted], 70):
                continue
            if abs(np.median(self._shades[~is_painted, line]) - 1) > ROAD_SHADE:
                continue
            even = np.abs(gaps_m / np.median(gaps_m) - 1) < EVENNESS
            if even.sum() >= max(2, 0.6 * len(gaps_m)):
                spacing_m = float(gaps_m[even].mean())
                ends_m = middles_m[:-1][even].mean() + np.array([0, spacing_m])
                yield spacing_m, self._pixels(ends_m, self._middle_m(line))

    def _middle_m(self, line: int) -> float:
        near = slice(max(line - 6, 0), line + 7)
        return float(np.average(self._across_m[near], weights=self._painted[near]))

    def _pixels(self, along_m: np.ndarray | float, across_m: np.ndarray | float) -> np.ndarray:
        places = np.asarray(self._start + self._ahead * (along_m + 1j * across_m))
        return self._camera.image_from_ground(np.stack([places.real, places.imag], -1))


def _usual(found: list[Found]) -> np.ndarray | None:
    """The middle one, if most agree with it."""
    if len(found) < 2:
        return None
    usual_m, pixels = sorted(found, key=lambda each: each[0])[len(found) // 2]
    agreeing = sum(abs(length_m / usual_m - 1) < ALIKE for length_m, _ in found)
    return pixels if agreeing >= max(2, len(found) / 2) else None
