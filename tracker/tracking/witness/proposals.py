"""Start a track where a detector claims a vehicle, or bring one there that has strayed."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.detect.boxes import CAR, area
from tracker.fitting.outline import HEADING, LOG_SIZE, WEIGHTS
from tracker.foreground.background import Evidence
from tracker.geometry.camera import Camera
from tracker.shape.model import ShapeModel
from tracker.tracking.births import SMALLEST_CAR
from tracker.tracking.body import Body, fleet_of
from tracker.tracking.first_motion import BODY_HEIGHT_M, Motion, find_motion
from tracker.tracking.ghosts import STILL_LEVELS
from tracker.tracking.ground import Ground
from tracker.tracking.motion import FITTED
from tracker.tracking.roster import FIRST_REVIEW_S, SLOWEST_MS
from tracker.tracking.stage import Stage
from tracker.tracking.track import Track
from tracker.tracking.witness.box_fit import Placed, fit_box
from tracker.tracking.witness.claims import Claim
from tracker.tracking.witness.testimony import class_odds

CLASS_WEIGHT, RARITY_WEIGHT, CHANGE_COST = 1.5, 0.4, 1.0
LEAST_CLASS_ODDS, MOST_CAR_SHARE = -3.0, 0.5
TAIL = 6.0  # a camera that is somewhat wrong makes every family fit badly, so large costs grow slowly
MOST_COST, COST_PER_SCORE, STRAYED_COST = 5.0, 10.0, 4.0
TURNED = 0.25
SLACK, SIZE_SLACK = 0.08, 0.1  # a track that fits badly is less sure of its place and size than it thinks
ANYWHERE_M, NEIGHBOUR_M, ROLLED_M = 10.0, 12.0, 1.5
PASSAGES, LANE_M, GUESS_SCORE = 400, 3.5, 0.3
STANDING_SD_MS = 0.3
GRID = np.stack(np.meshgrid(np.linspace(0.2, 0.8, 8), np.linspace(0.25, 0.85, 8)), -1).reshape(-1, 2)


class Present(NamedTuple):
    stage: Stage
    earlier: Sequence[Evidence]
    ground: Ground


class Proposals:
    def __init__(self, camera: Camera, model: ShapeModel) -> None:
        self._camera = camera
        self._bodies = fleet_of(model).tracked
        self.smallest_px = (SMALLEST_CAR * min(camera.image_size)) ** 2
        self._passages: deque[tuple[complex, complex]] = deque(maxlen=PASSAGES)  # places and velocities

    def learn(self, tracks: Sequence[Track]) -> None:
        self._passages.extend(
            (complex(*track.position_m), track.speed_ms * np.exp(1j * track.heading))
            for track in tracks
            if track.vehicle_id and track.speed_ms > 1 and not track.unseen_s
        )

    def new_track(self, claim: Claim, present: Present, must_move: bool) -> Track | None:
        may_guess = claim.kind >= CAR and claim.score > GUESS_SCORE
        motion, time_s = self._motion(claim, present, may_guess), present.stage.time_s
        if motion is None or (must_move and not _is_moving(motion)):
            return None
        if not (placed := self._place(claim, claim.votes, self._ways(claim, motion, present), present.stage)):
            return None
        track = Track(placed.body, placed.state, placed.covariance, time_s, review_s=time_s + FIRST_REVIEW_S)
        track.area_px = 0.8 * float(area(claim.edges))
        track.moments.append(track.moment(time_s, 0.3))
        return track

    def correct(self, track: Track, claim: Claim, present: Present) -> None:
        """Draw a track toward its box. One that cannot get there, or has no way of its own yet, is placed afresh."""
        placed = fit_box(track.body, track.state, self._slack(track), claim, present.stage.setting.lens)
        has_strayed = placed.cost > STRAYED_COST
        if has_strayed or track.is_strained or abs(track.driven_m) < ROLLED_M:
            way = self._way_of(track, claim, present)
            fresh = self._place(claim, track.testimony.votes, [way], present.stage, track.body)
            if fresh and (
                has_strayed
                or fresh.body.family is not track.body.family
                or abs(fresh.state[FITTED + HEADING] - track.heading) > TURNED
            ):
                placed = fresh
        track.become(placed.body, placed.state, placed.covariance)
        if track.testimony.proposed_at is not None and abs(track.moments[0].speed_ms) < SLOWEST_MS:
            _lay_back(track)
        elif not track.ahead_s:
            track.moments[-1] = track.moment(track.moments[-1].time_s, max(track.moments[-1].seen, 0.3))

    def _under(self, claim: Claim, height_m: float = BODY_HEIGHT_M) -> np.ndarray:
        return self._camera.ground_from_image((claim.edges[:2] + claim.edges[2:]) / 2, height_m)

    def _slack(self, track: Track) -> np.ndarray:
        covariance, eye_m = track.covariance.copy(), self._camera.position_m
        place, size = slice(FITTED, FITTED + 2), slice(FITTED + LOG_SIZE, FITTED + WEIGHTS)
        away = (track.position_m - eye_m[:2]) / eye_m[2]
        covariance[place, place] += SLACK**2 * track.size_m[1:].prod() * (np.eye(2) + np.outer(away, away))
        covariance[size, size] += SIZE_SLACK * track.body.covariance[:3, :3]
        return covariance

    def _motion(self, claim: Claim, present: Present, may_guess: bool = False) -> Motion | None:
        pixels = claim.edges[:2] + GRID * (claim.edges[2:] - claim.edges[:2])
        if not np.isfinite((place_m := self._under(claim))[0]):
            return None
        motion = find_motion(pixels, present.stage, present.earlier, present.ground.axis(place_m))
        if _is_moving(motion):
            return motion
        luma, before = present.stage.evidence.luma, present.earlier[-1].luma
        columns, rows = pixels.astype(int).clip(0, np.subtract(luma.shape[::-1], 1)).T
        if np.median(np.abs(luma[rows, columns].astype(int) - before[rows, columns])) < STILL_LEVELS:
            return Motion(0.0, 0.0, np.pi, STANDING_SD_MS)
        return self._usual_motion(complex(*place_m)) if may_guess else None

    def _usual_motion(self, place: complex) -> Motion | None:
        """For what is too fast or blurred to follow between two frames: that of the last traffic on its line."""
        places, velocities = np.reshape(self._passages, (-1, 2)).T
        offsets = (place - places) * np.exp(-1j * np.angle(velocities))
        apart_m = np.abs(offsets.imag) + 0.1 * np.abs(offsets.real)
        if not (near := velocities[apart_m < LANE_M][-8:]).size or abs(near.mean()) < 0.8 * np.abs(near).mean():
            return None
        return Motion(float(np.angle(near.mean())), abs(near.mean()), 0.1, 0.25 * abs(near.mean()))

    def _way_of(self, track: Track, claim: Claim, present: Present) -> Motion:
        """The way that its box goes, if that is known better than its own, with its nose at the same end."""
        motion = self._motion(claim, present)
        is_idle = abs(track.driven_m) < ROLLED_M and abs(track.speed_ms) < 1
        ways = self._ways(claim, motion, present) if motion and (_is_moving(motion) or is_idle) else []
        if len(ways) != 1:
            return Motion(track.heading, track.speed_ms, 0.1, 0.5)
        turn = ways[0].heading - track.heading
        heading = track.heading + np.angle(np.exp(2j * turn)) / 2
        return ways[0]._replace(heading=heading, speed_ms=ways[0].speed_ms * np.sign(np.cos(turn)))

    def _ways(self, claim: Claim, motion: Motion, present: Present) -> list[Motion]:
        """How what is in a box may be heading: as it moves, or else as the traffic round it does."""
        place_m = self._under(claim)
        axis = present.ground.axis(place_m)
        if _is_moving(motion):
            return [motion.aligned_with(axis)]
        rolling = [
            track for track in present.stage.tracks if abs(track.driven_m) > ROLLED_M and track.testimony.support
        ]
        near = min(rolling, key=lambda track: np.hypot(*(track.position_m - place_m)), default=None)
        if axis is None and near and np.hypot(*(near.position_m - place_m)) < NEIGHBOUR_M:
            axis = near.heading
        axis = present.ground.axis_toward(place_m) if axis is None else axis
        if axis is not None:
            return [Motion(axis, 0.0, 0.15, STANDING_SD_MS)]
        away = place_m - self._camera.position_m[:2]
        return [Motion(np.arctan2(away[1], away[0]) + k * np.pi / 4, 0.0, 0.3, STANDING_SD_MS) for k in range(4)]

    def _place(
        self, claim: Claim, votes: np.ndarray, ways: Sequence[Motion], stage: Stage, was: Body | None = None
    ) -> Placed | None:
        """The likeliest of the families and ways, unless none is likely."""
        best, least = None, MOST_COST + COST_PER_SCORE * claim.score
        for body in self._bodies:
            odds = max(class_odds(name, votes) for name in set(body.family.classes))
            surprise = -CLASS_WEIGHT * odds - RARITY_WEIGHT * np.log(body.family.share)
            surprise -= CHANGE_COST if was and was.family is body.family else 0.0
            # Far off, a knot of cars gets one box, and is called a car.
            is_knot = body.is_large and votes[CAR] > MOST_CAR_SHARE * votes.sum() and claim.kind == CAR
            if odds < LEAST_CLASS_ODDS or surprise > least or is_knot:
                continue
            start_m = self._under(claim, np.exp(body.mean[2]) / 2)
            for way in ways:
                if not np.isfinite(start_m[0]) or abs(way.speed_ms) > body.top_speed_ms:
                    continue
                speed_sd_ms = np.hypot(way.speed_sd_ms, 0.15 * way.speed_ms) + 0.3
                sds = ANYWHERE_M, min(np.hypot(way.heading_sd, 0.05), 0.5), speed_sd_ms
                placed = fit_box(body, *body.state(start_m, way.heading, way.speed_ms, sds), claim, stage.setting.lens)
                if (cost := TAIL * np.log1p(placed.cost / TAIL) + surprise) < least:
                    best, least = placed, cost
        return best


def _lay_back(track: Track) -> None:
    """One that stood at first shows which way it faces only as it leaves, and that holds for its past too."""
    if abs(track.moments[0].heading - track.heading) > TURNED:
        track.close_ups, track.last_close_up_m = track.close_ups[-1:], -np.inf
    x, y = track.position_m - track.driven_m * np.array([np.cos(track.heading), np.sin(track.heading)])
    for k, moment in enumerate(track.moments):
        if abs(moment.speed_ms) < SLOWEST_MS:
            moment = moment._replace(x=x, y=y)
        track.moments[k] = moment._replace(heading=track.heading)


def _is_moving(motion: Motion | None) -> bool:
    return motion is not None and motion.speed_ms > max(SLOWEST_MS, 2.5 * motion.speed_sd_ms)
