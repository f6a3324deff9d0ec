"""The vehicles in view: follow each through a frame, start new ones and end those that nothing supports."""

import math
from collections import deque
from collections.abc import Iterator
from copy import copy

import numpy as np

from tracker.foreground.background import Background, Evidence
from tracker.geometry.camera import Camera
from tracker.geometry.lens import lens_of
from tracker.shape.model import ShapeModel
from tracker.tracking.following import follow
from tracker.tracking.ground import MOVING_MS, Ground
from tracker.tracking.method import TRACKING, Method
from tracker.tracking.neighbours import weigh_neighbours
from tracker.tracking.pace import CROWD, advance, step_for
from tracker.tracking.past import Past
from tracker.tracking.placing import car_area_px
from tracker.tracking.roster import Roster
from tracker.tracking.stage import Stage
from tracker.tracking.sun import Sun
from tracker.tracking.track import Track
from tracker.tracking.witness.witness import Witness

FLOW_FRAMES = 4
EXPLAIN_EVERY_S = 0.099
THOROUGH_EVERY_S = 0.3  # in a crowd, small things are looked into less often, and traced back
REVERSING_MS = 5.0
CONFIRM_S, CONFIRM_M = 0.25, 1.5
DOUBT_LIMIT_S = 0.5
HIDDEN_LIMIT_S = 4.0  # for a moving vehicle; one that stands may be hidden far longer
STANDING_LIMIT_S = 180.0  # for something that has never moved, and may be no vehicle


class Traffic:
    def __init__(
        self,
        camera: Camera,
        model: ShapeModel,
        method: Method,
        background: Background,
        ids: Iterator[int],
        witness: Witness | None = None,
    ) -> None:
        """`camera` is at the working size."""
        self.lens, self._method, self._ids = lens_of(camera), method, ids
        self.sun, self._witness = Sun(), witness
        self.tracks: list[Track] = []
        self._ground = Ground(camera.image_size)
        self._roster = Roster(camera, model, TRACKING, self._ground, background)
        self._past = Past(method, self._roster.smallest_px)
        self._earlier: deque[Evidence] = deque(maxlen=FLOW_FRAMES)
        self._explained_s, self._thorough_s, self._lessons = -np.inf, -np.inf, 0

    @property
    def oldest_s(self) -> float:
        """The time from which frames may still be part of a vehicle's path."""
        return min([self._past.oldest_s, *(track.moments[0].time_s for track in self.tracks + self._past.lost)])

    @property
    def step_s(self) -> float:
        return step_for(self.tracks, self._roster.is_puzzled, self._roster.detailed_px)

    def step(self, evidence: Evidence) -> tuple[Stage, list[Track]]:
        """The frame with every vehicle fitted, and the vehicles that have gone."""
        time_s = evidence.frame.time_s
        elapsed_s = time_s - self._earlier[-1].frame.time_s if self._earlier else 0.0
        due = advance(self.tracks, time_s, self._roster.detailed_px)
        stage = Stage(evidence, self.sun.setting(self.lens), self.tracks)
        self._ground.hide_occluded(stage)
        if self._witness:
            self._witness.before_fit(stage)
        for track, shade in follow(due, stage, self._method):
            self.sun.take_shade(shade, track.shown_px)
        for track in due:
            if not track.is_traced:
                self._confirm(track, time_s)
        ousted = weigh_neighbours(stage, elapsed_s)
        gone = self._end_tracks(stage, ousted) + self._past.given_up(time_s)
        if not self._earlier:
            self._past.remember(stage)
        elif time_s - self._explained_s >= EXPLAIN_EVERY_S:
            stage = self._explain(stage if len(self.tracks) == len(stage.tracks) else stage.with_tracks(self.tracks))
        self.sun.pass_time(elapsed_s)
        self._earlier.append(evidence)
        return stage, gone

    def preview(self, evidence: Evidence) -> Stage:
        """A frame with the vehicles where they are expected, and nothing learned from it."""
        expected = [copy(track) for track in self.tracks]
        for track in expected:
            track.predict(evidence.frame.time_s - track.looked_s - track.ahead_s)
        return Stage(evidence, self.sun.setting(self.lens), expected)

    def clear(self) -> list[Track]:
        """End every track, and forget the frames so far."""
        gone = self._past.lost + [track for track in self.tracks if track.vehicle_id and track.trim()]
        self.tracks, self._past = [], Past(self._method, self._roster.smallest_px)
        self._earlier.clear()
        return gone

    def _explain(self, stage: Stage) -> Stage:
        if self._witness:
            stage = self._witness.revise(stage, self._earlier, self._ground)
        is_thorough = len(self.tracks) < CROWD or stage.time_s - self._thorough_s >= THOROUGH_EVERY_S
        stage = self._roster.revise(stage, self._earlier, is_thorough)
        self.tracks, self._explained_s = list(stage.tracks), stage.time_s
        for track in self.tracks:
            track.last_luma = track.last_luma if track.last_luma.size else stage.evidence.luma
        self._past.remember(stage)
        if is_thorough:
            self._thorough_s = stage.time_s
            self._learn_from(stage)
        return stage

    def _confirm(self, track: Track, time_s: float) -> None:
        is_settled = min(track.credit_s, time_s - track.born_s) > CONFIRM_S
        if is_settled and (abs(track.driven_m) > CONFIRM_M or track.testimony.verdict):
            self._past.extend(track)
            track.vehicle_id = track.vehicle_id or next(self._ids)

    def _end_tracks(self, stage: Stage, ousted: set[Track]) -> list[Track]:
        gone: list[Track] = []
        for track in stage.tracks:
            has_left = track.looked_s == stage.time_s and self._has_left(track)
            if has_left or track in ousted or _has_failed(track, stage):
                self.tracks.remove(track)
                if track.vehicle_id and track.trim():
                    left, top, right, bottom = track.box
                    track.is_lost = not has_left and track.area_px >= 0.25 * (right - left) * (bottom - top)
                    (self._past.lost if track.is_lost else gone).append(track)
        return gone

    def _has_left(self, track: Track) -> bool:
        if not math.isfinite(sum(track.state.tolist())) or track.area_px < 10:
            return True
        # Far off, an oncoming vehicle can carry away the track of one that is leaving.
        if track.speed_ms < -REVERSING_MS and track.furthest_m > 20:
            while len(track.moments) > 3 and track.moments[-1].speed_ms < REVERSING_MS:
                track.moments.pop()
            track.close_ups = [close_up for close_up in track.close_ups if close_up.time_s <= track.moments[-1].time_s]
            return True
        least_px = 0.7 * self._roster.smallest_px
        return track.area_px < least_px and car_area_px(self.lens, track.position_m) < least_px

    def _learn_from(self, stage: Stage) -> None:
        self._lessons += 1
        if self._lessons % 2:
            self._ground.learn(stage)
        least_px = 3 * self._roster.smallest_px
        # In a standing queue, a dark neighbour that is not yet tracked would pass for a shadow.
        clear = [
            t
            for t in self.tracks
            if t.shown_px > max(0.8 * t.area_px, least_px)
            and min(t.filled, t.seen) > 0.6
            and t.vehicle_id
            and not t.body.is_small
            and t.speed_ms > MOVING_MS
        ]
        if clear and (self._lessons < 40 or self._lessons % 4 == 0):
            track = clear[self._lessons % len(clear)]
            if self.sun.vote(track.parameters, stage.view_of(track), self.lens):
                self.sun.sharpen(track, stage.view_of(track), self.lens, TRACKING)


def _has_failed(track: Track, stage: Stage) -> bool:
    hidden_limit_s = min(HIDDEN_LIMIT_S, 0.2 + 2 * track.credit_s) * (1 if abs(track.speed_ms) > 1.5 else 30)
    return (
        track.doubt_s > min(DOUBT_LIMIT_S, 0.1 + track.credit_s)
        or track.unseen_s > hidden_limit_s
        or (not track.vehicle_id and stage.time_s - track.born_s > STANDING_LIMIT_S)
    )
