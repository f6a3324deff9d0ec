"""How far a vehicle has moved over the ground since an earlier frame, from the pattern on its body.

This needs no outline, so it holds in a queue, where silhouettes run together.
"""

import numpy as np

from tracker.compiled import brief, kernel, part
from tracker.fitting.outline import HEADING, WORLD, X, Y, size_of
from tracker.fitting.view import NEARER, View, look
from tracker.foreground.codes import SAME
from tracker.geometry.lens import EYE, project, sample

LEAST_POINTS = 8
MISMATCH_LEVELS = 12.0  # beyond this a point counts as wrong, however wrong
SMALLEST_STEP_M = 0.2
WIDE_STEPS = 8
MOST_STEPS, MOST_PLACES = 13, 400  # of a search: each way from the guess, and in all if it is narrow


@brief
def body_points(parameters: np.ndarray, outline: np.ndarray, view: View, lens: np.ndarray) -> np.ndarray:
    """World points on the side of a vehicle that shows, between its outline and the spot that faces the camera."""
    length, width, height = size_of(parameters)
    half = length / 2, width / 2, height / 2
    dx, dy, dz = lens[EYE] - parameters[X], lens[EYE + 1] - parameters[Y], lens[EYE + 2] - half[2]
    cos, sin = np.cos(parameters[HEADING]), np.sin(parameters[HEADING])
    out = 0.85 / max(abs(cos * dx + sin * dy) / half[0], abs(cos * dy - sin * dx) / half[1], abs(dz) / half[2])
    facing = (parameters[X] + out * dx, parameters[Y] + out * dy, half[2] + out * dz)
    points, count = np.empty((2 * len(outline), 3)), 0
    for k in range(len(points)):
        share = np.sqrt(0.03 + 0.8 * (k * 0.618 - int(k * 0.618)))
        for axis in range(3):
            points[count, axis] = facing[axis] + share * (outline[k // 2, WORLD + axis] - facing[axis])
        u, v = project(lens, points[count, 0], points[count, 1], points[count, 2])
        code, ground = look(view, u, v)
        count += code != SAME and ground < NEARER
    return points[:count]


@kernel
def ground_shift(
    points: np.ndarray, now: np.ndarray, before: np.ndarray, lens: np.ndarray, heading: float, guess: np.ndarray,
    reach: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:  # fmt: skip
    """The move (along `heading`, to its left) within `reach` of `guess` that brought the points from `before` to `now`.

    Also its information matrix, and the share of points that it explains.
    """
    shift, information = guess.copy(), np.zeros((2, 2))
    count = len(points)
    if count < LEAST_POINTS:
        return shift, information, 0.0
    values, tracks = np.empty(count), np.empty((count, 6))
    for k in range(count):
        u, v = project(lens, points[k, 0], points[k, 1], points[k, 2])
        values[k] = sample(now, u, v)
    _linearise(points, lens, heading, shift, tracks)
    steps, counts = np.empty(2), np.empty(2, np.int64)
    for axis in (1, 0):
        most_steps = MOST_STEPS if axis else max(MOST_STEPS, MOST_PLACES // (4 * counts[1] + 2))
        pixels = 1e-6
        for k in range(count):
            pixels += np.sqrt(tracks[k, 2 + 2 * axis] ** 2 + tracks[k, 3 + 2 * axis] ** 2) / count
        steps[axis] = max(min(SMALLEST_STEP_M, 2.5 / pixels), 1 / pixels, reach[axis] / most_steps)
        counts[axis] = int(reach[axis] / steps[axis] + 0.3)
    if counts[0] or counts[1]:
        best, is_wide = np.inf, min(counts[0], counts[1]) >= WIDE_STEPS or counts[0] > MOST_STEPS
        for i in range(2 * counts[0] + 1):
            for j in range(2 * counts[1] + 1):
                # Outward from the guess, so that a good match soon cuts the others short.
                a, b = _outward(i) * steps[0], _outward(j) * steps[1]
                cost = 0.03 * count * MISMATCH_LEVELS * ((a / reach[0]) ** 2 + (b / reach[1]) ** 2)
                for k in range(count):
                    u = tracks[k, 0] + a * tracks[k, 2] + b * tracks[k, 4]
                    v = tracks[k, 1] + a * tracks[k, 3] + b * tracks[k, 5]
                    if not (0 <= u < before.shape[1] - 1 and 0 <= v < before.shape[0] - 1):
                        miss = 1.1 * MISMATCH_LEVELS
                    elif is_wide:  # its steps are coarser than the nearest pixel
                        miss = abs(values[k] - before[np.uintp(int(v + 0.5)), np.uintp(int(u + 0.5))])
                    else:
                        miss = abs(values[k] - sample(before, u, v))
                    cost += min(miss, 2 * MISMATCH_LEVELS)
                    if cost > best:
                        break
                if cost < best:
                    best, shift[0], shift[1] = cost, guess[0] + a, guess[1] + b
    explained = 0.0
    for _ in range(4):
        _linearise(points, lens, heading, shift, tracks)
        aa = ab = bb = pull_a = pull_b = squares = explained = 0.0
        weights = 1e-6
        for k in range(count):
            t = tracks[k]
            if not (1 <= t[0] < before.shape[1] - 2 and 1 <= t[1] < before.shape[0] - 2):
                explained += 0.5 / count
                continue
            across = (sample(before, t[0] + 0.7, t[1]) - sample(before, t[0] - 0.7, t[1])) / 1.4
            down = (sample(before, t[0], t[1] + 0.7) - sample(before, t[0], t[1] - 0.7)) / 1.4
            miss = values[k] - sample(before, t[0], t[1])
            tolerance = 0.5 * MISMATCH_LEVELS + 0.4 * np.sqrt(across * across + down * down)
            weight = 1 / (tolerance * tolerance + miss * miss)
            a, b = across * t[2] + down * t[3], across * t[4] + down * t[5]
            aa, ab, bb = aa + weight * a * a, ab + weight * a * b, bb + weight * b * b
            pull_a, pull_b = pull_a + weight * a * miss, pull_b + weight * b * miss
            squares, weights = squares + weight * miss * miss, weights + 1
            explained += (abs(miss) < 1.5 * tolerance) / count
        noise = 6 * (squares / weights + 0.03)  # neighbouring points err together
        information[0, 0], information[0, 1], information[1, 0], information[1, 1] = (
            aa / noise,
            ab / noise,
            ab / noise,
            bb / noise,
        )
        aa, bb = aa + 1 / reach[0] ** 2, bb + 1 / reach[1] ** 2
        a, b = (bb * pull_a - ab * pull_b) / (aa * bb - ab * ab), (aa * pull_b - ab * pull_a) / (aa * bb - ab * ab)
        shift[0] += min(max(a, -steps[0]), steps[0])
        shift[1] += min(max(b, -steps[1]), steps[1])
        if abs(a) < 0.1 * steps[0] and abs(b) < 0.1 * steps[1]:
            break
    return shift, information, explained


@part
def _outward(k: int) -> int:
    return (k + 1) // 2 if k % 2 else -(k // 2)


@part
def _linearise(points: np.ndarray, lens: np.ndarray, heading: float, shift: np.ndarray, tracks: np.ndarray) -> None:
    """Each point's earlier pixel, and how that changes with each part of the shift."""
    cos, sin, nudge = np.cos(heading), np.sin(heading), 0.01
    for k in range(len(points)):
        x, y = points[k, 0] - cos * shift[0] + sin * shift[1], points[k, 1] - sin * shift[0] - cos * shift[1]
        u, v = project(lens, x, y, points[k, 2])
        u1, v1 = project(lens, x - cos * nudge, y - sin * nudge, points[k, 2])
        u2, v2 = project(lens, x + sin * nudge, y - cos * nudge, points[k, 2])
        t = tracks[k]
        t[0], t[1], t[2], t[3], t[4], t[5] = (
            u,
            v,
            (u1 - u) / nudge,
            (v1 - v) / nudge,
            (u2 - u) / nudge,
            (v2 - v) / nudge,
        )
