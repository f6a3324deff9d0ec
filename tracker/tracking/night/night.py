"""By night, follow lamps as well as bodies, and log each vehicle once: by whichever told more of it."""

from collections import deque
from collections.abc import Callable

import cv2
import numpy as np

from tracker.fitting.view import FRONT
from tracker.foreground.background import Evidence
from tracker.foreground.codes import BRIGHTER, FAINT, LEVEL_BITS, UNSEEN
from tracker.foreground.lamps import LAMP_SHARE, find_lamps
from tracker.geometry.camera import Camera
from tracker.tracking.night.groups import PAIR_M, Group
from tracker.tracking.night.trails import PIXEL, PLACE, TIME, Trail, Trails
from tracker.tracking.records import Vehicle
from tracker.tracking.track import Track

SETTLE_EVERY_S, SETTLE_AFTER_S = 0.5, 1.0
LEAST_PATH_M, LEAST_PATH_SHARE = 8.0, 0.08  # the latter of the picture's width
WAIT_S, REMEMBER_S = 3.0, 60.0  # for the other account of a vehicle that has left
SAME_OVERLAP, SAME_SHARE = 0.35, 0.5
BODY_WORTH = 0.6  # a body is misled by glare, so it must have been followed much farther than the lamps
LEAST_DARKER = 0.1  # of its pixels that are brighter than the road
FEWEST_SPACINGS = 10


class Night:
    def __init__(self, camera: Camera, describe: Callable[[Group], Vehicle]) -> None:
        """`camera` is at the working size."""
        self._camera, self._describe, self._trails = camera, describe, Trails(camera)
        self._ended: list[Trail] = []
        self._waiting: list[Vehicle] = []
        self._logged: list[Vehicle] = []
        self._spacings_m: deque[float] = deque(maxlen=2000)
        self._due_s = -np.inf

    @property
    def has_traffic(self) -> bool:
        return bool(self._ended or self._waiting) or any(trail.has_travelled for trail in self._trails.live)

    @property
    def oldest_s(self) -> float:
        return min((trail.rows[0][TIME] for trail in self._trails.live + self._ended), default=np.inf)

    def step(self, evidence: Evidence | None, time_s: float, covered: np.ndarray) -> None:
        """Follow the lamps, of which by day there are none. Mark them in `covered`, so that a queue is not learned."""
        self._ended += self._trails.step(find_lamps(evidence) if evidence else np.empty((0, 4)), time_s)
        moving = [trail for trail in self._trails.live if trail.has_travelled]
        for trail in moving:
            centre = trail.rows[-1][PIXEL].astype(int).tolist()
            cv2.circle(covered, centre, int(LAMP_SHARE * covered.shape[1]), 1, cv2.FILLED)
        if not self._camera.metric:
            self._measure_pairs([trail for trail in moving if trail.rows[-1][TIME] == time_s])

    def end(self, time_s: float) -> None:
        """End every trail, without what it has had since that time."""
        trails, self._trails.live = self._ended + self._trails.live, []
        self._ended = [kept for trail in trails if (kept := trail.until(time_s)).has_travelled]

    def sift(self, bodies: list[Vehicle], time_s: float) -> list[Vehicle]:
        """Take the vehicles that were followed by their bodies; return those of both kinds that are ready."""
        self._logged = [
            vehicle for vehicle in self._logged if time_s - vehicle.path.time_s[-1] < REMEMBER_S or time_s == np.inf
        ]
        if not (self._logged or self.has_traffic):
            return bodies
        self._waiting += bodies
        if time_s < self._due_s:
            return []
        self._due_s = time_s + SETTLE_EVERY_S if time_s < np.inf else -np.inf
        self._settle(time_s)
        ready = []
        for vehicle in sorted(self._waiting, key=_worth, reverse=True):
            if time_s - vehicle.path.time_s[-1] > WAIT_S and not self._is_lit(vehicle):
                self._waiting = [other for other in self._waiting if other is not vehicle]
                rivals = self._logged + [other for other in self._waiting if _worth(other) > _worth(vehicle)]
                if not any(_is_same(vehicle, other) for other in rivals):
                    ready.append(vehicle)
                    self._logged.append(vehicle)
        return ready

    def _is_lit(self, vehicle: Vehicle) -> bool:
        """Whether a body had lamps on it that are still being followed."""
        path = vehicle.path
        for trail in self._trails.live + self._ended if not vehicle.timed_by_lamps else []:
            table = np.array(trail.rows)
            places_m = np.column_stack(
                [np.interp(path.time_s, table[:, TIME], each, np.inf, np.inf) for each in table[:, PLACE].T]
            )
            if (
                trail.has_travelled
                and (np.linalg.norm(places_m - path.position_m, axis=1) < vehicle.size_m[0]).mean() > SAME_SHARE
            ):
                return True
        return False

    def _settle(self, time_s: float) -> None:
        scale = float(np.median(self._spacings_m)) / PAIR_M if len(self._spacings_m) >= FEWEST_SPACINGS else 1.0
        live = [Group(self._camera, scale, Trail(trail.rows[:])) for trail in self._trails.live if trail.has_travelled]
        rest, self._ended = sorted(self._ended, key=lambda trail: -trail.worth), []
        while rest:
            group, own = Group(self._camera, scale, rest[0]), [rest.pop(0)]
            group.pair_with(rest)
            for trail in rest * 2:  # the second time against the path as it has grown
                if trail not in own and group.owns(trail.table):
                    group.extend(trail.table)
                    own.append(trail)
            rest = [trail for trail in rest if trail not in own]
            if time_s - group.times_s[-1] < SETTLE_AFTER_S or any(
                group.owns(other.lead.table) or other.owns(group.lead.table) for other in live
            ):
                self._ended += own
            elif (
                abs(group.places - group.places[0]).max() > LEAST_PATH_M * scale
                and np.hypot(*np.ptp(own[0].table[:, PIXEL], axis=0)) > LEAST_PATH_SHARE * self._camera.image_size[0]
            ):
                self._waiting.append(self._describe(group))

    def _measure_pairs(self, trails: list[Trail]) -> None:
        """A guessed camera's metres are put right by the usual spacing of a pair of lamps."""
        places, ways = (
            np.reshape(each, (-1, 2)) @ np.array([1, 1j])
            for each in ([t.rows[-1][PLACE] for t in trails], [t.velocity_ms for t in trails])
        )
        offsets = (places - places[:, None]) * np.exp(-1j * np.angle(ways))[:, None]
        beside_m = np.where(abs(offsets.real) < abs(offsets.imag), abs(offsets.imag), np.inf).min(1, initial=np.inf)
        self._spacings_m.extend(beside_m[np.isfinite(beside_m)].tolist())


def is_glare(track: Track) -> bool:
    """Whether all that a body showed was light: a real one has windows, wheels and shade that are darker."""
    views = [close_up.view for close_up in track.close_ups]
    codes = np.concatenate([view.code[view.cover[FRONT] == view.slot] for view in views])
    lit, darker = (codes == UNSEEN) | (codes & LEVEL_BITS == BRIGHTER), codes & LEVEL_BITS > FAINT
    return bool(darker.sum() < LEAST_DARKER * lit.sum())


def _worth(vehicle: Vehicle) -> float:
    return float(np.hypot(*np.ptp(vehicle.path.box_px[:, 2:] + vehicle.path.box_px[:, :2], axis=0))) * (
        1 if vehicle.timed_by_lamps else BODY_WORTH
    )


def _is_same(lesser: Vehicle, other: Vehicle) -> bool:
    """Whether one lies on the other for most of the time that both were seen, near views counting for more."""
    if not (lesser.timed_by_lamps or other.timed_by_lamps):
        return False
    _, rows, other_rows = np.intersect1d(lesser.path.frame, other.path.frame, return_indices=True)
    ours, theirs = lesser.path.box_px[rows], other.path.box_px[other_rows]
    both = np.clip(np.minimum(ours, theirs)[:, 2:] - np.maximum(ours, theirs)[:, :2], 0, None).prod(1)
    smaller = np.minimum(*((boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (ours, theirs)))
    along = (
        np.cos(lesser.path.heading_rad[rows] - other.path.heading_rad[other_rows])
        * np.sign(lesser.path.speed_ms[rows] * other.path.speed_ms[other_rows])
        > 0
    )
    return bool(smaller[along & (both > SAME_OVERLAP * smaller)].sum() > SAME_SHARE * smaller.sum())
