"""Gather the trails of one vehicle's lamps, reflections and glints into one path."""

from dataclasses import dataclass

import numpy as np

from tracker.geometry.camera import Camera
from tracker.tracking.night.trails import LAMP_HEIGHT_M, LOOK, PIXEL, PLACE, TIME, Trail

# Sizes are for a camera in true metres, and are scaled for one that is only guessed.
PAIR_M, WIDE_PAIR_M, WIDEST_PAIR_M, LEVEL_M = 1.3, 1.7, 2.3, 1.0
CAR_M, LORRY_M = (4.8, 2.5, 1.7), (11.0, 3.2, 3.9)  # with room for error
BEAM_M = 12.0  # how far ahead a vehicle's own light makes spots on the road
BRIDGE_S = 0.7  # the longest break in a lamp's trail
SAME_PACE = 0.3
RED_LEVELS = 12
FAINTER = 0.6


@dataclass
class Group:
    """Places are complex numbers. The path is that of the middle of the lamps at one end of the vehicle."""

    camera: Camera
    scale: float  # the camera's metres in a true one
    lead: Trail

    def __post_init__(self) -> None:
        self.times_s, self.places = self.lead.table[:, TIME], self._places(self.lead.table)
        self.spacing_m = 0.0
        sight = self.places - complex(*self.camera.position_m[:2])
        receding = (abs(sight[-1]) - abs(sight[0])) / (np.abs(np.diff(self.places)).sum() + 1e-9)
        self.is_tail = bool(self.lead.table[:, LOOK][:, 1].mean() > RED_LEVELS or receding > 0.5)

    def pair_with(self, trails: list[Trail]) -> None:
        """Centre the path between its own lamp and the best one beside it."""
        for trail in trails:
            if (offset := self._offset(trail.table)) is None:
                continue
            # Far off, a pixel is a long way along the road.
            if abs(offset.real) < LEVEL_M + abs(offset.imag) / 2 and PAIR_M / 2 < abs(offset.imag) < WIDEST_PAIR_M:
                self.spacing_m = abs(offset.imag)
                self.places = self.places + 0.5j * offset.imag * self.scale * self.ways(self.times_s)
                return

    def owns(self, table: np.ndarray) -> bool:
        """Whether a trail moves with the vehicle, and lies on its body or in its beam."""
        if table[0, TIME] > self.times_s[-1] + BRIDGE_S or table[-1, TIME] < self.times_s[0] - BRIDGE_S:
            return False
        if self._is_far_aside(table):
            return False
        is_fainter = table[:, LOOK][:, 0].mean() < FAINTER * self.lead.table[:, LOOK][:, 0].mean()
        length_m, width_m, height_m = LORRY_M if self.spacing_m > WIDE_PAIR_M else CAR_M
        behind_m, ahead_m = (LEVEL_M, length_m) if self.is_tail else (length_m, LEVEL_M)
        width_m += 0 if self.spacing_m else PAIR_M
        for up_m in (LAMP_HEIGHT_M, *np.arange(0, height_m, 0.45)):
            offset, is_lit = self._offset(table, up_m), is_fainter and up_m <= LAMP_HEIGHT_M
            if (
                offset is not None
                and abs(offset.imag) < width_m / 2
                and -behind_m < offset.real < ahead_m + is_lit * BEAM_M
            ):
                return True
        return False

    def extend(self, table: np.ndarray) -> None:
        """Lengthen the path by a trail that it owns, if that is a lamp at the same end."""
        offset = self._offset(table)
        if offset is None or abs(offset.real) > 2 * LEVEL_M:
            return
        times_s = table[:, TIME]
        places = self._places(table) - offset * self.scale * self.ways(times_s)
        early, late = times_s < self.times_s[0], times_s > self.times_s[-1]
        self.times_s = np.concatenate([times_s[early], self.times_s, times_s[late]])
        self.places = np.concatenate([places[early], self.places, places[late]])

    def ways(self, times_s: np.ndarray) -> np.ndarray:
        """The direction of travel, over a car's length each way, so that it holds while the vehicle stands."""
        reached_m = np.maximum.accumulate(np.abs(self.places - self.places[0]))
        at_m = np.interp(times_s, self.times_s, reached_m)
        ahead, behind = (np.interp(at_m + side * self.scale * CAR_M[0], reached_m, self.places) for side in (1, -1))
        return np.exp(1j * np.angle(ahead - behind))

    def _is_far_aside(self, table: np.ndarray) -> bool:
        """A quick test that spares most pairs the full one."""
        row = table[np.abs(table[:, TIME] - self.times_s.mean()).argmin()]
        eye = complex(*self.camera.position_m[:2])
        ours, theirs = np.interp(row[TIME], self.times_s, self.places) - eye, complex(*row[PLACE]) - eye
        return bool(abs((ours * np.exp(-1j * np.angle(theirs))).imag) > self.scale * BEAM_M)

    def _places(self, table: np.ndarray, up_m: float = LAMP_HEIGHT_M) -> np.ndarray:
        return self.camera.ground_from_image(table[:, PIXEL], self.scale * up_m) @ np.array([1, 1j])

    def _offset(self, table: np.ndarray, up_m: float = LAMP_HEIGHT_M) -> complex | None:
        """True metres ahead and to the left, where it is best seen; None if the trail does not keep pace."""
        times_s = table[:, TIME]
        rows = (self.times_s[0] <= times_s) & (times_s <= self.times_s[-1])
        if rows.sum() < 3:
            rows = (self.times_s[0] - BRIDGE_S <= times_s) & (times_s <= self.times_s[-1] + BRIDGE_S)
        if rows.sum() < 2:
            return None
        times_s, theirs = times_s[rows], self._places(table[rows], up_m)
        ours = self._at(times_s)
        if (
            not abs(theirs[-1] - theirs[0] - ours[-1] + ours[0])
            < SAME_PACE * abs(ours[-1] - ours[0]) + 0.5 * self.scale
        ):
            return None
        weights = np.abs(ours - complex(*self.camera.position_m[:2])).clip(1) ** -4.0
        return complex(np.average((theirs - ours) / self.ways(times_s), weights=weights)) / self.scale

    def _at(self, times_s: np.ndarray) -> np.ndarray:
        """Carried on at its own pace beyond its ends."""
        own_s, places = self.times_s, self.places
        first, last = ((places[k] - places[j]) / (own_s[k] - own_s[j]) for j, k in ((0, 4), (-5, -1)))
        beyond = first * np.minimum(times_s - own_s[0], 0) + last * np.maximum(times_s - own_s[-1], 0)
        return np.interp(times_s, own_s, places) + beyond
