"""Measure a camera's sway and drift against the background."""

import cv2
import numpy as np

from tracker.compiled import kernel, leaf, part
from tracker.geometry.inverse import inverse
from tracker.geometry.lens import sample

F32 = np.float32

CELL_PX, MOST_CELLS = 20, 300  # two landmarks are taken from each cell
LEAST_GRADIENT = 3.0
FEWEST_LANDMARKS = 24  # with fewer, as on an unlit road, passing lights would drag the picture along
DIM_LEVEL, MOST_BOOST, LIT_SHARE = 60.0, 4.0, 0.08
OUTLIER_LEVELS = 10.0
STILL_PX = 0.12  # a smaller motion is not worth the blur of warping
LOST_BELOW = 0.55  # share of landmarks in agreement, under which a wide search is tried
# Keeps roll and zoom still where landmarks cannot show them, and a blank picture where it was.
STIFFNESS = np.array([30.0, 30.0, 300.0, 300.0])


class Steadier:
    """Motion is (right, down, roll, zoom) of the picture against the reference, the last two in pixels at its edge."""

    def __init__(self, reference: np.ndarray) -> None:
        self.motion = np.zeros(4)
        self.agreement = 1.0
        self.refer_to(reference)

    def refer_to(self, reference: np.ndarray) -> None:
        """Take landmarks from a newer picture of the background, in the same coordinates."""
        self._reference = reference
        # The tolerances are for daylight, so a dark picture is brightened to match.
        self._boost = min(DIM_LEVEL / (float(reference[::8, ::8].mean()) + 1e-3), MOST_BOOST)
        smooth = self._smooth(reference)
        across, down = (cv2.Sobel(smooth, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
        cell_px = max(CELL_PX, int((smooth.size / MOST_CELLS) ** 0.5))
        rows, columns = (extent // cell_px for extent in smooth.shape)
        found = []
        for gradient in (across, down):
            cells = np.abs(gradient[: rows * cell_px, : columns * cell_px]).reshape(rows, cell_px, columns, cell_px)
            best = cells.transpose(0, 2, 1, 3).reshape(rows, columns, cell_px**2).argmax(2)
            v = best // cell_px + cell_px * np.arange(rows)[:, None]
            u = best % cell_px + cell_px * np.arange(columns)
            found.append(np.stack([u, v, smooth[v, u], across[v, u], down[v, u]], -1).reshape(-1, 5))
        landmarks = np.vstack(found).astype(float)
        self._landmarks = landmarks[np.hypot(landmarks[:, 3], landmarks[:, 4]) > LEAST_GRADIENT]

    def measure(self, luma: np.ndarray, busy: np.ndarray) -> np.ndarray | None:
        """The 2 x 3 matrix from the reference's pixels to this picture's, or None if it has not moved."""
        smooth, motion, agreement = self._smooth(luma), self.motion.copy(), 1.0
        if self._boost > 1:
            busy = busy | _lit(self._reference, luma)
        if len(self._landmarks) >= FEWEST_LANDMARKS:
            agreement = align(smooth, self._landmarks, busy, motion)
        if agreement < min(0.9, max(LOST_BELOW, self.agreement - 0.1)):
            # Lane lines can hold a wrong lock, so the view at rest is tried too.
            for start in (np.zeros(4), np.append(_wide_search(self._reference, luma), self.motion[2:])):
                if (better := align(smooth, self._landmarks, busy, start)) > agreement + 0.03:
                    motion, agreement = start, better
        self.motion, self.agreement = motion, 0.8 * self.agreement + 0.2 * agreement
        if np.abs(motion).max() < STILL_PX:
            return None
        centre = (np.array(luma.shape[::-1]) - 1) / 2
        roll, zoom = motion[2:] / centre[0]
        linear = np.array([[1 + zoom, -roll], [roll, 1 + zoom]])
        return np.column_stack([linear, centre + motion[:2] - linear @ centre])

    def _smooth(self, luma: np.ndarray) -> np.ndarray:
        return _smooth(cv2.convertScaleAbs(luma, alpha=self._boost) if self._boost > 1 else luma)


def _lit(reference: np.ndarray, luma: np.ndarray) -> np.ndarray:
    """Where beams or bodies have changed the light by more than it has changed overall."""
    before, now = (cv2.blur(plane, (CELL_PX, CELL_PX)) for plane in (reference, luma))
    gain = float(np.median((now[::8, ::8] + 1.0) / (before[::8, ::8] + 1.0)))
    change = cv2.absdiff(now, cv2.convertScaleAbs(before, alpha=gain))
    return (change > cv2.convertScaleAbs(now, alpha=LIT_SHARE, beta=1)).view(np.uint8)


def steadied(planes: np.ndarray, sway: np.ndarray) -> np.ndarray:
    out = np.empty_like(planes)
    for plane, into in zip(planes, out, strict=True):
        warp(plane, sway, into)
    return out


def enlarged(sway: np.ndarray, size: tuple[int, int], full_size: tuple[int, int]) -> np.ndarray:
    """A 2 x 3 matrix between working pixels, as one between full-size pixels."""
    across, down = full_size[0] / size[0], full_size[1] / size[1]
    (a, b, u), (c, d, v) = sway.tolist()
    b, c, left, top = b * across / down, c * down / across, (across - 1) / 2, (down - 1) / 2
    return np.array([[a, b, across * u + (1 - a) * left - b * top], [c, d, down * v + (1 - d) * top - c * left]])


def warped(plane: np.ndarray, sway: np.ndarray, box: tuple[int, int, int, int]) -> np.ndarray:
    """The pixels that `sway` takes each place within the left, top, right and bottom of a box to."""
    (a, b, u), (c, d, v) = sway.tolist()
    u, v, size = u + a * box[0] + b * box[1], v + c * box[0] + d * box[1], (box[2] - box[0], box[3] - box[1])
    reach = int(abs(a - 1) * size[0] + abs(b) * size[1] + abs(c) * size[0] + abs(d - 1) * size[1]) + 2
    left, top = (min(max(int(at) - reach, 0), extent - 2) for at, extent in ((u, plane.shape[1]), (v, len(plane))))
    source = plane[top : top + size[1] + 2 * reach + 1, left : left + size[0] + 2 * reach + 1]
    out = np.empty(size[::-1], np.uint8)
    warp(np.array(source), np.array([[a, b, u - left], [c, d, v - top]]), out)
    return out


@leaf
def warp(plane: np.ndarray, sway: np.ndarray, out: np.ndarray) -> None:
    """A bilinear warp that is nearly a shift, so that long runs of pixels come from one row and can be vectorised."""
    height, width = plane.shape
    slope_u, slope_v = sway[0, 0] - 1, sway[1, 0]
    for row in range(out.shape[0]):
        line, start = out[row], 0
        while start < len(line):
            u = sway[0, 0] * start + sway[0, 1] * row + sway[0, 2]
            v = sway[1, 0] * start + sway[1, 1] * row + sway[1, 2]
            if not (0 <= u < width - 1 and 0 <= v < height - 1):
                line[start], start = int(sample(plane, u, v) + 0.5), start + 1
                continue
            column, top = int(u), int(v)
            length = min(_run(u - column, slope_u), _run(v - top, slope_v), width - 1 - column)
            run, right, low = line[start : start + length], F32(u - column), F32(v - top)
            a, b = plane[top, column:], plane[top, column + 1 :]
            c, d = plane[top + 1, column:], plane[top + 1, column + 1 :]
            for k in range(len(run)):
                along = F32(np.int32(k))
                across = right + along * F32(slope_u)
                upper, lower = (
                    F32(a[k]) + (F32(b[k]) - F32(a[k])) * across,
                    F32(c[k]) + (F32(d[k]) - F32(c[k])) * across,
                )
                run[k] = np.int32(upper + (lower - upper) * (low + along * F32(slope_v)) + F32(0.5))
            start += len(run)


@part
def _run(fraction: float, slope: float) -> int:
    """For how many pixels a fraction that changes by `slope` at each stays from 0 to 1."""
    return int((1 - fraction if slope > 0 else fraction) / (abs(slope) + 1e-9)) + 1


def swayed_out(sway: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    corners = np.array([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]) * [size[0] - 1, size[1] - 1, 1]
    outside = np.ones(size[::-1], np.uint8)
    cv2.fillConvexPoly(outside, np.round(corners @ cv2.invertAffineTransform(sway).T).astype(np.int32), 0)
    return outside


def _smooth(luma: np.ndarray) -> np.ndarray:
    return cv2.blur(luma, (3, 3))


def _wide_search(reference: np.ndarray, luma: np.ndarray) -> np.ndarray:
    size = cv2.getOptimalDFTSize(luma.shape[1] // 3), cv2.getOptimalDFTSize(luma.shape[0] // 3)
    first, second = (cv2.resize(_smooth(plane), size).astype(np.float32) for plane in (reference, luma))
    shift, _ = cv2.phaseCorrelate(
        first - first.mean(), second - second.mean(), cv2.createHanningWindow(size, cv2.CV_32F)
    )
    return np.nan_to_num(shift) * np.divide(luma.shape[::-1], size)


@kernel
def align(luma: np.ndarray, landmarks: np.ndarray, busy: np.ndarray, motion: np.ndarray) -> float:
    """Refine `motion` in place, allowing for a change of exposure; return the share of landmarks that agree."""
    half_width, half_height = (luma.shape[1] - 1) / 2, (luma.shape[0] - 1) / 2
    row, gain, agreement = np.empty(5), 1.0, 1.0
    for round_ in range(10):
        normal, pull = np.zeros((5, 5)), np.zeros(5)
        tolerance = OUTLIER_LEVELS * (2.0 if round_ < 2 else 1.0)
        used, agreeing, outside = 1e-3, 1e-3, 0
        for k in range(len(landmarks)):
            x, y = (landmarks[k, 0] - half_width) / half_width, (landmarks[k, 1] - half_height) / half_width
            u = landmarks[k, 0] + motion[0] - motion[2] * y + motion[3] * x
            v = landmarks[k, 1] + motion[1] + motion[2] * x + motion[3] * y
            inside = 1 <= u < 2 * half_width - 1 and 1 <= v < 2 * half_height - 1
            outside += not inside
            if not inside or busy[int(landmarks[k, 1]), int(landmarks[k, 0])]:
                continue
            miss = landmarks[k, 2] - sample(luma, u, v) / gain
            across, down = landmarks[k, 3], landmarks[k, 4]
            row[0], row[1], row[2], row[3] = across, down, down * x - across * y, across * x + down * y
            row[4] = -landmarks[k, 2]
            weight = 1 / (1 + (miss / tolerance) ** 2) ** 2
            used += 1
            agreeing += abs(miss) < 0.5 * np.sqrt(across * across + down * down) + 2
            for i in range(5):
                pull[i] += weight * row[i] * miss
                for j in range(i + 1):
                    normal[j, i] = normal[i, j] = normal[i, j] + weight * row[i] * row[j]
        for i in range(4):
            normal[i, i] += STIFFNESS[i]
        normal[4, 4] += 1.0
        pull[2] -= STIFFNESS[2] * motion[2]
        pull[3] -= STIFFNESS[3] * motion[3]
        step, covariance = np.zeros(5), inverse(normal)
        for i in range(5):
            for j in range(5):
                step[i] += covariance[i, j] * pull[j]
        for i in range(4):
            motion[i] += step[i]
        gain *= min(max(1 + step[4], 0.7), 1.4)
        agreement = agreeing / max(used, outside)  # a motion that takes them off the picture explains nothing
        if (round_ >= 2 or abs(step[4]) < 0.01) and abs(step[0]) + abs(step[1]) < 0.02:
            break
    return agreement
