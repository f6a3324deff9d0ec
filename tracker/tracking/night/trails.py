"""Follow single lamps from frame to frame, on the level plane where lamps usually are."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment

from tracker.foreground.lamps import STRENGTH
from tracker.geometry.camera import Camera

LAMP_HEIGHT_M, LAMP_HEIGHT_SD_M = 0.72, 0.12
SMALLEST_METRE_PX = 3.0  # farther off, the lamps of neighbours run together
FASTEST_MS = 45.0
GATE_PX, GATE_SHARE = 2.0, 0.4  # round the expected place; the share is of the expected move
PATIENCE_S, LONGEST_S = 0.45, 300.0
RECENT = 5
LEAST_SIGHTINGS, LEAST_TRAVEL_PX, LEAST_TRAVEL_M, LEAST_STRAIGHTNESS = 5, 8.0, 2.0, 0.7
TIME, PLACE, PIXEL, LOOK = 0, slice(1, 3), slice(3, 5), slice(5, 7)


@dataclass(eq=False)
class Trail:
    rows: list[np.ndarray]  # time, place in metres, pixel, strength and redness
    velocity_ms: np.ndarray = field(default_factory=lambda: np.zeros(2))
    has_travelled: bool = False  # as a vehicle does, and not as a flicker

    def add(self, row: np.ndarray) -> None:
        self.rows.append(row)
        earlier = self.rows[-min(RECENT, len(self.rows))]
        self.velocity_ms = (row[PLACE] - earlier[PLACE]) / (row[TIME] - earlier[TIME])
        if not self.has_travelled and len(self.rows) >= LEAST_SIGHTINGS:
            table = np.array(self.rows[-8 * RECENT :])
            moved, steps_px = table[-1] - table[0], np.linalg.norm(np.diff(table[:, PIXEL], axis=0), axis=1)
            least_px = max(LEAST_TRAVEL_PX, LEAST_STRAIGHTNESS * steps_px.sum())
            self.has_travelled = bool(np.hypot(*moved[PIXEL]) > least_px and np.hypot(*moved[PLACE]) > LEAST_TRAVEL_M)

    def until(self, time_s: float) -> "Trail":
        trail = Trail(self.rows[:1])
        for row in self.rows[1:]:
            if row[TIME] <= time_s:
                trail.add(row)
        return trail

    @cached_property
    def table(self) -> np.ndarray:
        """Its rows, once it has ended."""
        return np.array(self.rows)

    @cached_property
    def worth(self) -> float:
        return float(np.hypot(*np.ptp(self.table[:, PIXEL], axis=0)) * np.sqrt(self.table[:, LOOK][:, 0].sum()))


class Trails:
    def __init__(self, camera: Camera) -> None:
        """`camera` is at the working size."""
        self._camera = camera
        self.live: list[Trail] = []

    def step(self, lamps: np.ndarray, time_s: float) -> list[Trail]:
        """Take a frame's lamps; return the trails that have ended after going somewhere."""
        places_m = self._camera.ground_from_image(lamps[:, :STRENGTH], LAMP_HEIGHT_M)
        near = (
            np.linalg.norm(places_m - self._camera.position_m[:2], axis=1) < self._camera.focal_px / SMALLEST_METRE_PX
        )
        rows = np.column_stack([np.full(len(lamps), time_s), places_m, lamps])[near]
        # Trails with a known velocity choose first.
        for trails in [[trail for trail in self.live if (len(trail.rows) > 2) == is_known] for is_known in (1, 0)]:
            if trails and len(rows):
                costs = np.minimum(self._costs(trails, rows), 1.0)
                pairs = [(k, j) for k, j in zip(*linear_sum_assignment(costs), strict=True) if costs[k, j] < 1]
                for k, j in pairs:
                    trails[k].add(rows[j])
                rows = np.delete(rows, [j for _, j in pairs], axis=0)
        ended = [trail for trail in self.live if _has_ended(trail, time_s)]
        self.live = [trail for trail in self.live if trail not in ended] + [Trail([row]) for row in rows]
        return [trail for trail in ended if trail.has_travelled]

    def _costs(self, trails: list[Trail], rows: np.ndarray) -> np.ndarray:
        """How far each lamp is from where each trail expects one, as a share of its gate."""
        last, velocities_ms = np.array([t.rows[-1] for t in trails]), np.array([t.velocity_ms for t in trails])
        elapsed_s = rows[0, TIME] - last[:, [TIME]]
        expected_m = np.column_stack([last[:, PLACE] + velocities_ms * elapsed_s, np.full(len(last), LAMP_HEIGHT_M)])
        expected_px = np.nan_to_num(self._camera.image_from_world(expected_m), nan=1e4)
        metre_px = self._camera.focal_px / np.linalg.norm(expected_m - self._camera.position_m, axis=1)
        gates_px = GATE_PX + 0.15 * metre_px + GATE_SHARE * np.linalg.norm(expected_px - last[:, PIXEL], axis=1)
        costs = np.linalg.norm(rows[:, PIXEL] - expected_px[:, None], axis=2) / gates_px[:, None]
        is_new = np.array([len(trail.rows) == 1 for trail in trails])
        anywhere = np.linalg.norm(rows[:, PLACE] - last[:, None, PLACE], axis=2) / (FASTEST_MS * elapsed_s)
        # Squared, so that both lamps of a pair move alike, rather than one taking the other's place.
        costs[is_new] = 0.3 + 0.7 * anywhere[is_new] ** 2
        return costs + 0.15 * np.abs(np.log(rows[:, LOOK][:, 0] / last[:, LOOK][:, :1]))


def _has_ended(trail: Trail, time_s: float) -> bool:
    patience_s = PATIENCE_S if len(trail.rows) > 2 else 0.0
    longest_s = LONGEST_S if trail.has_travelled else LONGEST_S / 30
    return bool(time_s - trail.rows[-1][TIME] > patience_s or time_s - trail.rows[0][TIME] > longest_s)
