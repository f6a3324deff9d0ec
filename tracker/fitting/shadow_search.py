"""Find the rim of a vehicle's shadow: the one part of it that is known to lie on the ground."""

import numpy as np

from tracker.compiled import leaf, part
from tracker.fitting.outline import NORMAL, U, V, encloses
from tracker.fitting.search import GATE_SDS, MAX_HALF, MOVE, SEEN, STRENGTH, VARIANCE
from tracker.fitting.view import FARTHER, SHADE, View, brightness, look
from tracker.foreground.codes import TINTED

PENUMBRA_M = 0.35  # from the rim to full shade, over the ground
FAR_STEPS = 20
LEVEL_NOISE = 0.02


@leaf
def search_shadow(
    view: View, rim: np.ndarray, body: np.ndarray, spread_px: np.ndarray, ground_px: np.ndarray, found: np.ndarray
) -> None:
    """Fill `found` with where the road is half way from lit to shaded; STRENGTH is how bright it is further in.

    `ground_px` is the pixels that a metre of ground spans across the rim at each point.
    """
    half_way, fine_px = (1 + view.shade) / 2, 1 / view.zoom[0]
    for k in range(len(rim)):
        u, v, du, dv = rim[k, U], rim[k, V], rim[k, NORMAL], rim[k, NORMAL + 1]
        found[k, MOVE], found[k, VARIANCE], found[k, STRENGTH], found[k, SEEN] = 0.0, np.inf, 0.0, 0.0
        if not _is_open_ground(view, body, u, v) or encloses(body, u - fine_px * du, v - fine_px * dv):
            continue
        found[k, SEEN] = 1.0
        step = max(fine_px, GATE_SDS * spread_px[k] / MAX_HALF)
        half, soft = (
            min(int(GATE_SDS * spread_px[k] / step) + 1, MAX_HALF),
            max(PENUMBRA_M * ground_px[k], 1.5 * fine_px),
        )
        outer, nearest = brightness(view, u + half * step * du, v + half * step * dv), np.inf
        for t in range(half - 1, -half - 1, -1):
            inner = brightness(view, u + t * step * du, v + t * step * dv)
            if inner < half_way <= outer:
                move = (t + (half_way - inner) / (outer - inner)) * step
                nearest = move if abs(move) < abs(nearest) else nearest
            outer = inner
        beyond_gate = nearest == np.inf
        if beyond_gate:
            nearest = _far_rim(view, u, v, du, dv, half * step, max(step, 0.1 * ground_px[k]))
            if nearest == np.inf:
                continue
        u, v = u + nearest * du, v + nearest * dv
        lit, shaded = brightness(view, u + soft * du, v + soft * dv), brightness(view, u - soft * du, v - soft * dv)
        code, beyond = look(view, u + soft * du, v + soft * dv)
        if beyond >= FARTHER or code & TINTED or abs(lit - 1) > 0.5 * (1 - half_way) + 0.03:
            continue
        vagueness = LEVEL_NOISE * soft / (1 - half_way)
        found[k, MOVE], found[k, VARIANCE] = (
            nearest,
            vagueness * vagueness + (0.2 * step) ** 2 + beyond_gate * (0.4 * nearest) ** 2,
        )
        if shaded < half_way and _is_open_ground(view, body, u - (soft + fine_px) * du, v - (soft + fine_px) * dv):
            found[k, STRENGTH] = shaded
        if shaded < view.shade - 0.25 or shaded > 1.05:
            # The body is within the blur, and drags the rim.
            found[k, VARIANCE] += fine_px * fine_px


@part
def _far_rim(view: View, u: float, v: float, du: float, dv: float, start: float, step: float) -> float:
    """Where even shade that runs on past the gate ends: a sign that the sun is lower than was thought."""
    for k in range(FAR_STEPS):
        move = start + k * step
        seen = brightness(view, u + move * du, v + move * dv)
        if look(view, u + move * du, v + move * dv)[1] >= FARTHER or seen < view.shade - 0.15:
            break
        if seen > (1 + view.shade) / 2:
            return move - step / 2 if k else np.inf
    return np.inf


@part
def _is_open_ground(view: View, body: np.ndarray, u: float, v: float) -> bool:
    """Whether a place is clear of every vehicle and of other vehicles' shadows."""
    if look(view, u, v)[1] >= FARTHER or encloses(body, u, v):
        return False
    return view.cover[SHADE, int(v - view.corner[1] + 0.5), int(u - view.corner[0] + 0.5)] < 4
