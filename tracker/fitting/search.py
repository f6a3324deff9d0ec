"""Find where each point of a model's outline belongs, by searching a profile through it."""

from typing import NamedTuple

import numpy as np

from tracker.compiled import as_variable, kernel, part
from tracker.fitting.outline import NORMAL, RAY, U, V
from tracker.fitting.profiles import GreyModel, GreyStatistics, leave_out, mahalanobis, normalise
from tracker.fitting.view import FARTHER, NEARER, View, look
from tracker.foreground.codes import CAST, PATCH, SAME, TINTED
from tracker.geometry.lens import sample_line

MAX_HALF = 11  # samples on each side of the point
GATE_SDS = 2.5
SHADE_TINT = 11.0

# Columns of what is found: the move along the normal, its variance (infinite if nothing was found),
# the strength of the edge there, whether the point could be seen at all, its part of the outline,
# its profile's distance from the usual ones, and that profile.
MOVE, VARIANCE, STRENGTH, SEEN, PART, DISTANCE, PROFILE = range(7)
PROFILE_SAMPLES = 7
FOUND_COLUMNS = PROFILE + PROFILE_SAMPLES

# The parts of an outline, each with grey-level statistics of its own.
ROOF, SIDE, UNDERSIDE = range(3)

# Rows of a scan: what is read along one line, then what is worked out from it.
LUMA, BACKDROP, BLUE, RED, ODDS, GROUND, GRADIENT, WORTH, STRAY, SCORE = range(10)

# Rows of the odds: the vehicle against each kind of ground, then a cast shadow against the lit road.
SHADOW_ODDS = 3


class Search(NamedTuple):
    along_normal: bool = False  # else along the ray from the centre
    plain: bool = False  # every changed pixel is the vehicle, so the farthest one is its outline
    region_weight: float = 0.6  # of each working pixel's odds
    edge_weight: float = 1.0
    edge_levels: float = 3.0  # the step in grey levels at which an edge starts to count
    edge_cap: float = 3.0
    stray_edge_cost: float = 0.7  # for an edge left outside the vehicle, as a share of its worth
    shadow_edge_share: float = 0.3  # what an edge is worth if a shadow could have made it
    grey_weight: float = 0.0  # of the Mahalanobis distance
    zhang_factor: float = np.inf
    darkest_shade: float = 0.7  # of the usual shade: what is darker still is no ground


def first_statistics() -> GreyStatistics:
    """What is known of outlines before any is seen: an edge, with more detail inside it than out."""
    return GreyStatistics(UNDERSIDE + 1, np.array([0.1, 0.11, 0.2, 0.34, 0.17, 0.05, 0.03]), 0.1, 60.0)


@kernel
def search(
    view: View,
    outline: np.ndarray,
    spread_px: np.ndarray,
    odds: np.ndarray,
    grey: GreyModel,
    how: Search,
    found: np.ndarray,
) -> None:
    """Fill `found` for each point of a vehicle's outline, given how far off each may be.

    A boundary scores by the pixels inside it that look like vehicle and by the edge on it, less the edges that it
    leaves outside. So on a clean silhouette the farthest edge wins.
    """
    _search(view, outline, spread_px, odds, grey, how, found, np.empty((SCORE + 1, 2 * MAX_HALF + 2)))
    leave_out(found[:, DISTANCE], found[:, VARIANCE], how.zhang_factor)


@part
def _search(
    view: View, outline: np.ndarray, spread_px: np.ndarray, odds: np.ndarray, grey: GreyModel, how: Search,
    found: np.ndarray, scan: np.ndarray,
) -> None:  # fmt: skip
    gradient, worth, scores, fine_px = scan[GRADIENT], scan[WORTH], scan[SCORE], 1 / view.zoom[0]
    for k in range(len(outline)):
        point = outline[k]
        found[k, MOVE], found[k, VARIANCE], found[k, STRENGTH], found[k, SEEN] = 0.0, np.inf, 0.0, 0.0
        du, dv = point[NORMAL], point[NORMAL + 1]
        if not _is_seen(view, point[U], point[V], du, dv):
            continue
        found[k, SEEN] = 1.0
        cosine = 1.0
        if not how.along_normal:
            du, dv = point[RAY], point[RAY + 1]
            cosine = max(du * point[NORMAL] + dv * point[NORMAL + 1], 0.3)
        step = max(fine_px, GATE_SDS * spread_px[k] / (MAX_HALF - 2))
        smear = abs(view.smear.real * point[NORMAL] + view.smear.imag * point[NORMAL + 1]) / step
        half = min(int(GATE_SDS * spread_px[k] / step + 0.3 * smear) + 3, MAX_HALF)
        count = 2 * half + 2
        du, dv = du * step / cosine, dv * step / cosine
        _read(view, point[U] - (half + 0.5) * du, point[V] - (half + 0.5) * dv, du, dv, odds, how, scan, count)
        _edges(scan, count, how, view.shade)
        side = ROOF if point[NORMAL + 1] < -0.6 else UNDERSIDE if point[NORMAL + 1] > 0.6 else SIDE
        # Boundary t lies between samples t and t + 1.
        running, best, profile = 0.0, as_variable(0), found[k, PROFILE:]
        region_weight, narrowness = how.region_weight * min(step, 1.0), 0.5 * (step / spread_px[k]) ** 2
        best_score = -np.inf
        for t in range(count - 1):
            running += scan[ODDS, t] * region_weight + how.stray_edge_cost * scan[STRAY, t]
            scores[t] = running + worth[t] - narrowness * (t - half) ** 2
            if how.grey_weight and worth[t] > 0:
                normalise(gradient[: count - 1], t, profile)
                scores[t] += how.grey_weight * max(1 - mahalanobis(grey, side, profile) / PROFILE_SAMPLES, -2.0)
            best, best_score = t if scores[t] > best_score else best, max(scores[t], best_score)
        if how.along_normal:
            normalise(gradient[: count - 1], best, profile)
            found[k, PART], found[k, DISTANCE] = side, np.sqrt(mahalanobis(grey, side, profile))
        place = _centroid(scan, best, count - 1, smear) if worth[best] > 0 else float(best)
        total, scatter = 0.0, 0.0
        for t in range(count - 1):
            if scores[t] > best_score - 6:
                chance = np.exp(scores[t] - best_score)
                total += chance
                scatter += chance * (t - best) ** 2
        # The gate alone would give some certainty; only what the picture adds to that is a measurement.
        added = 1 / ((scatter / total + 0.02) * step * step) - 1.2 / spread_px[k] ** 2
        if added > 0:
            found[k, MOVE], found[k, STRENGTH] = (place - half) * step, worth[best] if how.edge_weight else 1.0
            found[k, VARIANCE] = 1 / added + (0.03 * step * step if worth[best] > 0 else 0.3 * step * step + 0.3)


@part
def _is_seen(view: View, u: float, v: float, du: float, dv: float) -> bool:
    inside, outside = look(view, u - 1.5 * du, v - 1.5 * dv)[1], look(view, u + 2 * du, v + 2 * dv)[1]
    return max(look(view, u, v)[1], inside, outside) < NEARER


@part
def _read(
    view: View,
    u: float,
    v: float,
    du: float,
    dv: float,
    odds: np.ndarray,
    how: Search,
    scan: np.ndarray,
    count: int,
) -> None:
    is_tinted = how.along_normal
    for s in range(count):
        code, ground = look(view, u + s * du, v + s * dv)
        own = (-0.5 if code == SAME else 5.0) if how.plain else odds[np.uintp(min(ground, CAST)), np.uintp(code)]
        scan[ODDS, s], scan[GROUND, s] = (ground < FARTHER) * own, ground
        scan[BLUE, s] = scan[RED, s] = 128.0
        is_tinted |= code & TINTED > 0
    across, left, down, top = view.zoom
    fine = u * across + left, v * down + top, du * across, dv * down
    sample_line(view.luma, view.backdrop, fine, scan[LUMA, :count], scan[BACKDROP])
    if is_tinted:  # most paint is not, and a faint tint helps only the finest search
        coarse = u - view.corner[0], v - view.corner[1], du, dv
        sample_line(view.tint[0], view.tint[1], coarse, scan[BLUE, :count], scan[RED])


@part
def _edges(scan: np.ndarray, count: int, how: Search, shade: float) -> None:
    """The gradient between each pair of samples; what each of its peaks is worth as a boundary; and the same for
    those that only this vehicle can explain."""
    luma, backdrop, grounds = scan[LUMA], scan[BACKDROP], scan[GROUND]
    gradient, worth, strays = scan[GRADIENT], scan[WORTH], scan[STRAY]
    for t in range(count - 1):
        change = luma[t + 1] - luma[t]
        # A road marking is an edge in the picture, but not in its ratio to the background, even in shade.
        lit = (luma[t] + luma[t + 1]) / (backdrop[t] + backdrop[t + 1] + 1)
        own = min(abs(change), abs(change - min(lit, 1.0) * (backdrop[t + 1] - backdrop[t])))
        colour = (scan[BLUE, t + 1] - scan[BLUE, t]) ** 2 + (scan[RED, t + 1] - scan[RED, t]) ** 2
        gradient[t], worth[t], strays[t] = np.sqrt(own * own + colour), 0.0, 0.0
    for t in range(1, count - 2):
        is_peak = (gradient[t - 1] < gradient[t]) & (gradient[t] >= max(gradient[t + 1], 0.6 * how.edge_levels))
        if not is_peak & (max(grounds[t], grounds[t + 1]) < NEARER):
            continue
        height = gradient[t] + 0.5 * max(gradient[t - 1], gradient[t + 1])
        worth[t] = how.edge_weight * min(max(np.log(height / how.edge_levels) * 1.5, 0.0), how.edge_cap)
        inner, outer = max(t - 1, 0), min(t + 2, count - 1)
        inside, outside = luma[inner] / (backdrop[inner] + 1), luma[outer] / (backdrop[outer] + 1)
        tint = abs(scan[BLUE, inner] - 128) + abs(scan[RED, inner] - 128)
        in_shade = PATCH <= grounds[max(t - 2, 0)] <= CAST or PATCH <= grounds[outer] <= CAST
        if in_shade and how.darkest_shade * shade < inside < outside < 1.1 and tint < SHADE_TINT:
            worth[t] *= how.shadow_edge_share
            for s in range(max(t - 1, 0), outer + 1):
                scan[ODDS, s] = min(scan[ODDS, s], 0.0)
        elif grounds[t + 1] < FARTHER:
            strays[t] = worth[t]


@part
def _centroid(scan: np.ndarray, peak: int, count: int, smear: float) -> float:
    """The middle of an edge: the centre of the part of its peak above a third.

    Motion draws an edge out into an uneven ramp, so within `smear` samples a peak of the same sense is part of it.
    """
    gradient, luma = scan[GRADIENT], scan[LUMA]
    floor, sense = gradient[peak] / 3, luma[peak + 1] - luma[peak]
    total, moment = gradient[peak] - floor, 0.0
    for direction in (-1, 1):
        t = peak + direction
        while 0 <= t < count and gradient[t] > floor:
            is_ramp = abs(t - peak) < smear and (luma[t + 1] - luma[t]) * sense > 0
            if gradient[t] > gradient[t - direction] and not is_ramp:
                break
            height = min(gradient[t], 2 * gradient[peak]) - floor
            total, moment = total + height, moment + height * (t - peak)
            t += direction
    return peak + moment / total
