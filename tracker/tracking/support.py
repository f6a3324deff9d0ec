"""How well the pixels bear out a vehicle, and which pixels no vehicle explains."""

import numpy as np

from tracker.compiled import as_variable, brief, kernel, part
from tracker.fitting.outline import U, V, bounds
from tracker.fitting.view import BLIND, FARTHER, FRONT, NEARER, SHADE, View, brightness, look
from tracker.foreground.codes import CAST, FAINT, LEVEL_BITS, SAME
from tracker.tracking.cover import spans

SAMPLES_ACROSS = 20
HOLE_WORTH, DIM_WORTH, RIM_COST = -0.3, 0.4, 1.8
INNER, EVEN = 0.8, 0.2  # shares of the outline's size, and of the mean shade
SHADOW_BELOW, CASTER_M = 0.15, 4.0  # what is less bodily than this, and this near a vehicle, is its shadow
SLIDE_STEPS = 4
RING = 1.25  # of the outline, from its centre
RING_WEIGHT = 0.4


@brief
def support(outline: np.ndarray, view: View) -> tuple[float, float, float, float]:
    """In pixels: the area within the picture, the part that no nearer vehicle hides, the part of that with no
    vehicle behind it either, and the part of that which differs from the background."""
    first, columns = spans(outline, view.code.shape[0], view.code.shape[1])
    left, _, right, _ = bounds(outline)
    down, across = len(columns) // 14 + 1, int(min(right - left, view.code.shape[1])) // 14 + 1
    area = shown = own = changed = 0
    for row in range(down // 2, len(columns), down):
        for column in range(columns[row, 0] + across // 2, columns[row, 1], across):
            code, ground = look(view, float(column), float(first + row))
            area += ground != BLIND
            shown += ground < NEARER
            own += ground < FARTHER
            changed += ground < FARTHER and code != SAME
    pixels = float(down * across)
    return area * pixels, shown * pixels, own * pixels, changed * pixels


@brief
def worth(outline: np.ndarray, view: View, odds: np.ndarray) -> float:
    """How well a silhouette is filled, summed over the pixels that no other vehicle claims, at up to 1 each.

    Ground that shows between the outline and the first sign of a vehicle costs dearly. Further in it costs little,
    since glass and grey paint can match the road.
    """
    first, columns = spans(outline, view.code.shape[0], view.code.shape[1])
    left, _, right, _ = bounds(outline)
    down, across = (
        len(columns) // SAMPLES_ACROSS + 1,
        int(min(right - left, view.code.shape[1])) // (2 * SAMPLES_ACROSS) + 1,
    )
    total = 0.0
    for row in range(down // 2, len(columns), down):
        start, end = columns[row, 0], columns[row, 1]
        is_inside, bare, bare_worth = start == 0, as_variable(0), 0.0
        for column in range(start + across // 2, end, across):
            code, ground = look(view, float(column), float(first + row))
            if ground < FARTHER and (code in (SAME, FAINT) or odds[ground, code] < -0.5):
                bare += 1
                bare_worth += HOLE_WORTH if code == SAME else DIM_WORTH
                continue
            total += (bare_worth if is_inside else _rim_cost(bare, across)) + (ground < FARTHER)
            is_inside, bare, bare_worth = True, as_variable(0), 0.0
        total += bare_worth if end == view.code.shape[1] and is_inside else _rim_cost(bare, across)
    return total * down * across


@part
def _rim_cost(samples: int, step_px: int) -> float:
    return -RIM_COST * max(samples - 0.7 / step_px, 0.0)


@brief
def bodily(outline: np.ndarray, view: View) -> float:
    """The share of the changed pixels well inside an outline that are not even shade; near 1 if there are few."""
    left, top, right, bottom = bounds(outline)
    centre_u, centre_v, shades = (left + right) / 2, (top + bottom) / 2, np.empty(2 * len(outline))
    changed, shaded, total = 1, 0, 0.0
    for k in range(len(shades)):
        share = INNER * np.sqrt(k * 0.618 % 1)
        u, v = centre_u + share * (outline[k // 2, U] - centre_u), centre_v + share * (outline[k // 2, V] - centre_v)
        code, ground = look(view, u, v)
        changed += ground < NEARER and code != SAME
        if ground < NEARER and FAINT <= code <= LEVEL_BITS:
            shades[shaded] = brightness(view, u, v)
            shaded, total = shaded + 1, total + shades[shaded]
    even = 0
    for k in range(shaded):
        even += abs(shades[k] * shaded / total - 1) < EVEN
    return 1 - even / changed


@kernel
def slide(outline: np.ndarray, view: View, odds: np.ndarray, reach: float) -> tuple[float, float]:
    """The shift of an outline, up to `reach` of its own size, that best fills it and leaves its surroundings clear."""
    left, top, right, bottom = bounds(outline)
    centre_u, centre_v, (height, width) = (left + right) / 2, (top + bottom) / 2, view.code.shape
    step_u, step_v = reach * min(right - left, width) / SLIDE_STEPS, reach * min(bottom - top, height) / SLIDE_STEPS
    totals = np.zeros((2 * SLIDE_STEPS + 1, 2 * SLIDE_STEPS + 1))
    for k in range(4 * len(outline)):
        share, weight = (RING, -RING_WEIGHT) if k % 4 == 3 else (np.sqrt(k * 0.618 % 1), 1.0)
        u = centre_u + share * (outline[k // 4, U] - centre_u) - SLIDE_STEPS * step_u + 0.5
        v = centre_v + share * (outline[k // 4, V] - centre_v) - SLIDE_STEPS * step_v + 0.5
        _add_odds(view, odds, u, v, step_u, step_v, weight, totals)
    best, best_u, best_v = -np.inf, 0.0, 0.0
    for i in range(-SLIDE_STEPS, SLIDE_STEPS + 1):
        for j in range(-SLIDE_STEPS, SLIDE_STEPS + 1):
            total = totals[j + SLIDE_STEPS, i + SLIDE_STEPS] - 0.02 * (i * i + j * j)
            if total > best:
                best, best_u, best_v = total, i * step_u, j * step_v
    return best_u, best_v


@part
def _add_odds(
    view: View, odds: np.ndarray, u: float, v: float, step_u: float, step_v: float, weight: float, totals: np.ndarray
) -> None:
    """Over a grid of places on the whole picture. One that another vehicle claims adds nothing."""
    for j in range(2 * SLIDE_STEPS + 1):
        if 0 <= v + j * step_v < view.code.shape[0]:
            row = np.uintp(np.int64(v + j * step_v))
            codes, front, shades = view.code[row], view.cover[FRONT, row], view.cover[SHADE, row]
            for i in range(2 * SLIDE_STEPS + 1):
                if 0 <= u + i * step_u < len(codes):
                    k = np.uintp(np.int64(u + i * step_u))
                    totals[j, i] += weight * (front[k] == 0) * odds[min(shades[k], np.uint8(CAST)), codes[k]]


@kernel
def unexplained(code: np.ndarray, cover: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """At half size, 1 where the pixels look like a vehicle and none is there."""
    seeds = np.zeros((code.shape[0] // 2, code.shape[1] // 2), np.uint8)
    for row in range(seeds.shape[0]):
        upper, lower, front, shades = code[2 * row], code[2 * row + 1], cover[FRONT, 2 * row], cover[SHADE, 2 * row]
        _seed_row(upper, lower, front, shades, odds, seeds[row])
    return seeds


@part
def _seed_row(
    upper: np.ndarray, lower: np.ndarray, front: np.ndarray, shades: np.ndarray, odds: np.ndarray, seeds: np.ndarray
) -> None:
    for column in range(len(seeds)):
        k, beside = np.uintp(2 * column), np.uintp(2 * column + 1)
        if upper[k] != SAME and not front[k]:
            table = odds[min(shades[k], np.uint8(CAST))]
            seeds[column] = table[upper[k]] + table[upper[beside]] + table[lower[k]] + table[lower[beside]] > 2.5
