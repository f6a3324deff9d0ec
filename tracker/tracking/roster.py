"""Explain what the tracks leave unexplained: by a larger vehicle, a new one, or a stale background."""

from collections.abc import Sequence

import numpy as np

from tracker.fitting.measure import Care
from tracker.fitting.view import FRONT
from tracker.foreground.background import Background, Evidence
from tracker.geometry.camera import Camera
from tracker.shape.model import ShapeModel
from tracker.tracking.births import Births, Blob
from tracker.tracking.body import Body, fleet_of
from tracker.tracking.first_motion import Motion, find_motion
from tracker.tracking.ghosts import Window, presence, region_of, still_part
from tracker.tracking.ground import Ground
from tracker.tracking.hitch import join_trailer
from tracker.tracking.pace import CROWD
from tracker.tracking.review import review
from tracker.tracking.stage import MOST_TRACKS, Stage
from tracker.tracking.track import Track

DETAILED, ALIKE = 8.0, 0.17  # under this many of the smallest silhouettes, sizes this alike (as logarithms) are one
SLOWEST_MS = 0.35
GHOST_BELOW, STANDING_ABOVE = 0.85, 1.6
NEIGHBOUR_BULK = 0.9  # as a logarithm: a family this much larger or smaller is a near rival
SPARED_S, GHOST_CHECK_S = 1.5, 0.7
REVIEW_EVERY_M = 2.0
FIRST_REVIEW_S, LONGEST_REVIEW_S = 0.3, 4.0


class Roster:
    def __init__(self, camera: Camera, model: ShapeModel, care: Care, ground: Ground, background: Background) -> None:
        self._care, self._ground, self._background = care, ground, background
        self._every_body, self._bodies = fleet_of(model).bodies, fleet_of(model).tracked
        self._distinct = [body for body in self._bodies if not any(_stands_in(other, body) for other in self._bodies)]
        self._births = Births(camera, self._distinct, care)
        self.is_puzzled = False  # something large is moving, and no vehicle accounts for it
        self.smallest_px, self.detailed_px = self._births.smallest_px, DETAILED * self._births.smallest_px

    def revise(self, stage: Stage, earlier: Sequence[Evidence], is_thorough: bool) -> Stage:
        """The stage with tracks added, changed in family or taken in by others. Unless thorough, only large ones."""
        least_px = 0.0 if is_thorough else self.detailed_px
        if joined := join_trailer(stage, self._every_body, 4 * self.smallest_px):
            return joined
        self.is_puzzled = False
        for blob in self._births.blobs(stage, least_px):
            self.is_puzzled |= blob.area_px > self.detailed_px and blob.cars > 0.2
            beside = [stage.tracks[slot - 1] for slot in np.unique(stage.cover[FRONT][blob.window]) if slot]
            due = [track for track in beside if _is_due(track, stage.time_s) and blob.area_px > 0.2 * track.area_px]
            if due and (changed := self._review(max(due, key=lambda track: track.area_px), stage, 0.2, earlier)):
                return changed
            if len(stage.tracks) < MOST_TRACKS and (track := self._newcomer(stage, blob, earlier)):
                stage = stage.with_tracks([*stage.tracks, track])
        if is_thorough and self._ends_a_ghost(stage, earlier):
            return stage
        due = [track for track in stage.tracks if track.area_px > least_px and _needs_review(track, stage.time_s)]
        return (due and self._review(min(due, key=lambda track: track.review_s), stage, -3.5, earlier)) or stage

    def _ends_a_ghost(self, stage: Stage, earlier: Sequence[Evidence]) -> bool:
        for track in stage.tracks:
            if _may_be_ghost(track, stage.time_s):
                track.ghost_check_s = stage.time_s + GHOST_CHECK_S
                if self._erase_if_ghost(stage, *region_of(track.outline, stage.evidence), earlier, track.slot):
                    track.doubt_s = np.inf
                    return True
        return False

    def _erase_if_ghost(
        self, stage: Stage, window: Window, region: np.ndarray, earlier: Sequence[Evidence], slot: int = 0
    ) -> bool:
        if not region.any() or presence(stage.evidence, window, region) >= GHOST_BELOW:
            return False
        still, front = still_part(stage.evidence, earlier[0].luma, window, region), stage.cover[FRONT][window]
        self._background.replace(stage.evidence, window, still & ((front == 0) | (front == slot)))
        return (still & region).sum() > 0.5 * region.sum()

    def _newcomer(self, stage: Stage, blob: Blob, earlier: Sequence[Evidence]) -> Track | None:
        pixels = self._births.nearest_part(blob, stage.setting.lens)
        axis = self._ground.axis(blob.ground_m)
        motion = find_motion(pixels, stage, earlier, axis, keeps_lane=len(stage.tracks) >= CROWD)
        if motion and motion.speed_ms > max(SLOWEST_MS, 2.5 * motion.speed_sd_ms):
            motions = [motion.aligned_with(axis)]
        else:
            motions = self._if_standing(stage, blob, earlier, axis) if motion else []
        trials = [
            trial for motion in motions if (trial := self._births.propose(stage, blob, pixels, motion, earlier[0]))
        ]
        if not trials:
            return None
        best = max(trials, key=lambda trial: trial.score)
        track = Track(best.body, best.state, best.covariance, stage.time_s, review_s=stage.time_s + FIRST_REVIEW_S)
        track.area_px = best.area_px
        track.moments.append(track.moment(stage.time_s, 0.3))
        return track

    def _if_standing(self, stage: Stage, blob: Blob, earlier: Sequence[Evidence], axis: float | None) -> list[Motion]:
        """The ways that a blob which does not move may be facing. If it is a ghost, it is learned away."""
        if self._erase_if_ghost(stage, blob.window, blob.region, earlier):
            return []
        detail = presence(stage.evidence, blob.window, blob.region)
        still = still_part(stage.evidence, earlier[0].luma, blob.window, blob.region)
        if (still & blob.region).sum() < 0.4 * blob.region.sum():
            return []
        self._births.postpone(blob, stage.time_s + (0.1 if detail > STANDING_ABOVE and blob.cars > 1.5 else 1.0))
        if detail < STANDING_ABOVE or blob.cars < 0.25:
            return []
        self._background.spare(blob.window, blob.region, stage.time_s + SPARED_S)
        near = [t.heading for t in stage.tracks if np.hypot(*(t.position_m - blob.ground_m)) < 10 and t.agreement > 0.6]
        if axis is None:
            axis = near[0] if near else self._ground.axis_toward(blob.ground_m)
        headings = [axis] if axis is not None else [k * np.pi / 4 for k in range(4)]
        return [
            Motion(heading + turn, 0.0, 0.1 if axis is not None else 0.3, 0.2)
            for heading in headings
            for turn in (0, np.pi)
        ]

    def _review(self, track: Track, stage: Stage, least_bulk: float, earlier: Sequence[Evidence]) -> Stage | None:
        """Try the families whose bulk exceeds the track's by `least_bulk`; a new stage if one is better."""
        body, state = track.body, track.state
        # Only motion shows that a long silhouette is one vehicle rather than a queue.
        most = NEIGHBOUR_BULK if (track.is_proven or abs(track.speed_ms) < 1) and not body.is_small else np.inf
        most = NEIGHBOUR_BULK if track.has_shown_better else most
        # A well filled outline is not far too large.
        least_bulk = max(least_bulk, -NEIGHBOUR_BULK) if track.filled > 0.85 and not body.is_large else least_bulk
        rivals = [
            rival
            for rival in (self._bodies if track.shown_px > self.detailed_px else self._distinct)
            if max(least_bulk, -most) < rival.bulk - body.bulk < most and rival.top_speed_ms > track.speed_ms
        ]
        taken = review(stage, track, rivals, self._care, earlier[0])
        track.reviews = 0 if track.body is not body else track.reviews + 1
        track.review_s = stage.time_s + min(FIRST_REVIEW_S * 1.8**track.reviews, LONGEST_REVIEW_S)
        track.reviewed_m = track.driven_m
        if track.state is state:
            return None
        for other in taken:
            if other.vehicle_id and other.born_s < track.born_s and np.cos(other.heading - track.heading) > 0.8:
                track.continue_from(other)
        return stage.with_tracks([other for other in stage.tracks if other not in taken])


def _stands_in(common: Body, rare: Body) -> bool:
    return common.family.share > rare.family.share and bool(np.abs(common.mean[:3] - rare.mean[:3]).max() < ALIKE)


def _may_be_ghost(track: Track, time_s: float) -> bool:
    """The place that a vehicle has left can start a track, or catch one that passes."""
    return abs(track.speed_ms) < 1.5 and not track.is_proven and track.ghost_check_s <= time_s and track.born_s < time_s


def _is_due(track: Track, time_s: float) -> bool:
    """A second look from the same place can only repeat the first, or err. So can one from farther off."""
    is_new = abs(track.driven_m - track.reviewed_m) > REVIEW_EVERY_M or (track.reviews < 2 and not track.vehicle_id)
    return track.review_s <= time_s and is_new and not (track.ahead_s or track.is_waiting or track.was_clearer)


def _needs_review(track: Track, time_s: float) -> bool:
    if track.is_proven or (track.is_joined and track.filled > 0.6) or track.shown_px < 0.4 * track.area_px:
        return False
    return _is_due(track, time_s) and (track.is_strained or track.agreement < 0.55 or track.filled < 0.7)
