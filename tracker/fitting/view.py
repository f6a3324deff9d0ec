"""One vehicle's view of one frame: the evidence, and what the other vehicles hide."""

from typing import NamedTuple

import numpy as np

from tracker.compiled import brief, inlined
from tracker.foreground.codes import CAST, UNSEEN
from tracker.geometry.lens import blend, straddle

# Planes of a cover: the slot of the nearest vehicle at each pixel (0 for none), the slot of the one behind it,
# and the shade: 1 for the patch under a vehicle, plus 2 for each cast shadow.
FRONT, BEHIND, SHADE = 0, 1, 2
SLOTS = 256

# What lies at a pixel besides the ground's own ROAD, PATCH and CAST.
FARTHER, NEARER, BLIND = 3, 4, 5


class View(NamedTuple):
    """Coordinates are the scene's working pixels. The planes may be crops, and the lumas may be at full size."""

    luma: np.ndarray
    backdrop: np.ndarray
    zoom: tuple[float, float, float, float]  # scale and offset across, then down, to the lumas' pixels
    tint: np.ndarray
    code: np.ndarray
    cover: np.ndarray
    corner: tuple[float, float]  # of the tint, code and cover
    slot: int
    nearer: np.ndarray  # by slot: whether that vehicle hides this one
    shade: float  # the brightness of a vehicle's shadow, where the lit road is 1
    smear: complex = 0j  # the most that motion can have blurred it, in working pixels


@brief
def as_seen_by(view: View, slot: int, nearer: np.ndarray) -> View:
    """Another vehicle's view of the same planes."""
    luma, backdrop, zoom, tint, code, cover, corner, _, _, shade, smear = view
    return View(luma, backdrop, zoom, tint, code, cover, corner, slot, nearer, shade, smear)


@inlined
def look(view: View, u: float, v: float) -> tuple[int, int]:
    """The code at a place, and what would be seen there but for this vehicle."""
    column, row = u - view.corner[0] + 0.5, v - view.corner[1] + 0.5
    if not (0 <= column < view.code.shape[1] and 0 <= row < view.code.shape[0]):
        return UNSEEN, BLIND
    i, j = np.uintp(np.int64(row)), np.uintp(np.int64(column))
    # Sums stand in for branches, so that the next place can be fetched while this one is still on its way.
    code, front, behind = (
        np.int64(view.code[i, j]),
        np.int64(view.cover[FRONT, i, j]),
        np.int64(view.cover[BEHIND, i, j]),
    )
    other = front + (front == view.slot) * (behind - front)
    ground = min(int(np.int64(view.cover[SHADE, i, j])), CAST)
    hidden = (other > 0) * (FARTHER + np.int64(view.nearer[np.uintp(other)]))
    return int(code), max(ground, int(hidden), int(BLIND * (code == UNSEEN)))


@inlined
def brightness(view: View, u: float, v: float) -> float:
    """The luma at a place, as a share of the background's."""
    u, v = u * view.zoom[0] + view.zoom[1], v * view.zoom[2] + view.zoom[3]
    across, down = straddle(u, view.luma.shape[1]), straddle(v, view.luma.shape[0])
    return (blend(view.luma, across, down) + 1) / (blend(view.backdrop, across, down) + 1)
