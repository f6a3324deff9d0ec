"""Notice when the camera stops showing the scene that is known, and find the scene again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracker.foreground.background import Evidence
from tracker.foreground.codes import SAME, UNSEEN
from tracker.foreground.edges import by_cell, edges_of
from tracker.foreground.empty_road import EmptyRoad, Samples
from tracker.foreground.regions import Polygon
from tracker.foreground.turn import KNOCK_SHARE, LOST_BELOW, carried, find_turn, fit_turn, shows_the_same
from tracker.foreground.working import shrunk, working_size
from tracker.geometry.camera import Camera
from tracker.tracking.records import Vehicle
from tracker.tracking.track import Track
from tracker.video.frame import Frame
from tracker.video.timeline import Gap

CANNOT_SEE, MOVED = "the camera could not see", "the view was blocked or had moved"
LINE_LOST, RELEARNING = "a counting line was out of view", "learning the road again"

CHECK_S, DOUBTFUL_CHECK_S, LONGEST_RETRY_S = 1.0, 0.25, 4.0
PATIENCE_S = {CANNOT_SEE: 2.5, MOVED: 2.5, RELEARNING: 1.0}  # a passing lorry hides the view for less
PLAIN_BELOW = 0.5  # share of the picture that has edges
IN_PLACE_ABOVE = 0.85
SUDDEN_SHARE, NEW_LOOK_SHARE = 0.1, 0.3  # of the picture, beyond what traffic has lately been changing
USUAL_S = 5.0
MOVING_LEVELS, MOVING_SHARE = 12, 0.25  # between two checks, as a share of what has changed
DRIFT_SHARE = 0.03  # of the picture's width: a shift that the steadier follows well
CREEP_SHARE = 0.005  # and one that far traffic, creeping along, can pass for
DRIFT_RATE = 0.1  # at each check, so that shake averages out
KNOCKED_BELOW = 0.65  # of the edges kept at the check before
SAMPLES, SAMPLE_EVERY_S = 8, 0.25
TRAFFIC_PROOF_S = 900.0  # an unlit road is blank, and only its traffic shows that the camera sees
LINE_SHARE = 0.8
SAMPLE_STEP_PX = 8


class Vigil:
    """While `reason` is set the tracker is blind, and gives its frames to `recover` instead of `judge`."""

    def __init__(self, camera: Camera, lines: Sequence[Polygon], time_s: float) -> None:
        self.camera = camera  # that the scene's pixels refer to
        self.view = camera  # as it is aimed now
        self.reason: str | None = None
        self.doubt_s: float | None = None  # since when the picture has been suspect
        self.is_hidden = False  # so little of the scene shows that no vehicle can be fitted
        self.wants_turn = False  # the view has drifted far enough to be registered afresh
        self._lines, self._spells = lines, list[Gap]()
        self._known: np.ndarray | None = None  # the scene as `view` last saw it
        self._sway: np.ndarray | None = None
        self._samples: Samples | None = None
        self._found = camera
        self._clear_s = self._checked_s = self._noted_s = self._due_s = time_s
        self._traffic_s, self._retry_s = -np.inf, DOUBTFUL_CHECK_S
        self._usual_share = self._share = -1.0
        self._before = np.zeros((0, 0), np.uint8)  # the picture at the last check
        self._drift, self._kept, self._knocked = np.zeros(2), 0.0, False

    def expect(self, picture: np.ndarray, road: EmptyRoad) -> None:
        """Begin blind if the road is not the one in the scene's picture. Day cannot be compared with night."""
        known = shrunk(picture, working_size(self.camera.image_size))
        before, now = edges_of(known), edges_of(road.planes[0])
        if before.is_blank or (kept := before.kept_in(now)) > IN_PLACE_ABOVE:
            return
        if now.is_blank:
            self._known = known
            return
        turned = find_turn(self.camera, known, road.planes[0])
        if _has_turned(self.camera, turned) if turned else (kept < LOST_BELOW and before.is_dark == now.is_dark):
            self._known, self.reason = known, MOVED

    def take_spells(self) -> list[Gap]:
        spells, self._spells = self._spells, []
        return spells

    def judge(self, evidence: Evidence, has_traffic: bool) -> None:
        time_s, code = evidence.frame.time_s, evidence.code[::SAMPLE_STEP_PX, ::SAMPLE_STEP_PX]
        changed = (code != SAME) & (code != UNSEEN)
        share = np.count_nonzero(changed) / changed.size
        if has_traffic:
            self._traffic_s = time_s
        if time_s < self._due_s and (self.doubt_s is not None or share < self._share + SUDDEN_SHARE):
            return
        if self._usual_share < 0:
            self._usual_share, self._before = min(share, NEW_LOOK_SHARE), evidence.luma
        trouble = self._trouble(evidence, changed, share)
        self.is_hidden = trouble in (CANNOT_SEE, MOVED)
        if trouble is None:
            self._usual_share += min(1.0, (time_s - self._checked_s) / USUAL_S) * (share - self._usual_share)
            self.doubt_s, self._clear_s = None, time_s
        elif self.doubt_s is None:
            is_sudden = share >= self._share + SUDDEN_SHARE
            self.doubt_s = max(self._clear_s, time_s - DOUBTFUL_CHECK_S) if is_sudden else self._clear_s
        elif time_s - self.doubt_s > PATIENCE_S[trouble]:
            self.reason, self._noted_s = trouble, max(self.doubt_s, self._noted_s)
            self._note(time_s, trouble)
        self._checked_s, self._share, self._before = time_s, share, evidence.luma
        self._due_s = time_s + (DOUBTFUL_CHECK_S if trouble else CHECK_S)

    def recover(self, frame: Frame) -> EmptyRoad | None:
        """A new background once the view is known again; `view` is then the camera that sees it."""
        time_s = frame.time_s
        self._note(time_s, self.reason or RELEARNING)
        if time_s < self._due_s:
            return None
        self._due_s = time_s + SAMPLE_EVERY_S
        if self._samples is None:
            self.reason = self._search(frame)
            if self.reason == RELEARNING:
                self._samples = Samples(frame)
            elif self.reason != CANNOT_SEE:
                self._due_s, self._retry_s = time_s + self._retry_s, min(1.3 * self._retry_s, LONGEST_RETRY_S)
            return None
        self._samples.add(frame)
        if len(self._samples) < SAMPLES:
            return None
        road, self._samples = self._samples.empty_road(), None
        # The camera may have gone on turning, or been covered again.
        if self._known is not None and not shows_the_same(self.view, self._known, self._found, road.planes[0]):
            return None
        return self._adopt(road, time_s)

    def follow_drift(self, frame: Frame) -> EmptyRoad | None:
        """`recover` at once, from a frame with no traffic in it."""
        self.wants_turn, self._drift, trouble = False, np.zeros(2), self._search(frame)
        if trouble == LINE_LOST:
            self.reason, self._noted_s = trouble, frame.time_s
        return self._adopt(Samples(frame).empty_road(), frame.time_s) if trouble == RELEARNING else None

    def in_view(self, polygons: Sequence[Polygon]) -> Sequence[Polygon]:
        if self.view is self.camera:
            return polygons
        return [np.nan_to_num(carried(polygon, self.camera, self.view)).tolist() for polygon in polygons]

    def in_scene(self, vehicle: Vehicle) -> Vehicle:
        """A vehicle that was measured with `view`, with its path and outlines in the scene's pixels."""
        if self.view is self.camera:
            return vehicle
        path, points = vehicle.path, vehicle.outlines.points.copy()
        ground_px = self.camera.image_from_ground(path.position_m)
        points[..., :2] = carried(points[..., :2], self.view, self.camera)
        path = replace(path, ground_px=ground_px, shift_px=path.shift_px + path.ground_px - ground_px)
        return replace(vehicle, path=path, outlines=replace(vehicle.outlines, points=points))

    def _trouble(self, evidence: Evidence, changed: np.ndarray, share: float) -> str | None:
        time_s, known, now = evidence.frame.time_s, edges_of(evidence.backdrop), edges_of(evidence.luma)
        if now.is_blank and share < NEW_LOOK_SHARE and known.is_blank and self.doubt_s is None:
            if time_s - self._traffic_s > (TRAFFIC_PROOF_S if now.is_dark else USUAL_S):
                self._noted_s = max(self._noted_s, self._checked_s)
                self._note(time_s, CANNOT_SEE)
            return None
        if now.is_blank and now.present.sum() <= known.present.sum() / 2 and edges_of(evidence.frame.y).is_blank:
            return CANNOT_SEE
        shift, kept = evidence.shift_px / evidence.frame.size[0], known.kept_in(now)
        # A plain scene has few edges, and one vehicle can hide them all.
        if not known.is_blank and kept < LOST_BELOW and (known.present | now.present).mean() > PLAIN_BELOW:
            return MOVED
        if np.hypot(*shift) > KNOCK_SHARE or self._is_knocked(evidence, kept, share):
            return RELEARNING
        # New light changes much of the picture and keeps its edges. So do headlamps, but their light moves on.
        cells = by_cell(changed) > 0.4
        is_new = share > self._usual_share + NEW_LOOK_SHARE and (known.is_blank or known.kept_in(now, cells) > 0.5)
        if is_new and (self.doubt_s is None or not self._is_busy(evidence.luma, share)):
            return RELEARNING
        if not known.is_blank:
            self._known, self._sway = evidence.backdrop, evidence.sway
            self._drift += DRIFT_RATE * (shift - self._drift)
            self.wants_turn = bool(np.hypot(*self._drift) > DRIFT_SHARE)
        return None

    def _is_knocked(self, evidence: Evidence, kept: float, share: float) -> bool:
        """Whether a sudden loss of edges is a turn that the steadier has missed, rather than traffic."""
        if kept >= KNOCKED_BELOW * self._kept:
            self._kept, self._knocked = kept, False
        elif self.doubt_s is None:
            return True  # until the next check shows whether the picture has come to rest
        elif not self._knocked and self._is_busy(evidence.luma, share):
            self._kept = kept
        elif not self._knocked:
            turned = find_turn(self.view, evidence.backdrop, evidence.luma)
            self._knocked = turned is not None and turned is not self.view
            self._kept = self._kept if self._knocked else kept
        return self._knocked

    def _is_busy(self, luma: np.ndarray, share: float) -> bool:
        """Whether much of the share of the picture that has changed is still changing."""
        now, before = (each[::SAMPLE_STEP_PX, ::SAMPLE_STEP_PX].astype(np.int16) for each in (luma, self._before))
        return bool((np.abs(now - before) > MOVING_LEVELS).mean() > MOVING_SHARE * share)

    def _search(self, frame: Frame) -> str:
        """Look for the known scene in a frame, and say what still stands in the way of tracking."""
        size = working_size(frame.size)
        luma = shrunk(frame.y, size)
        if edges_of(luma).is_blank:
            return CANNOT_SEE
        found: Camera | None = self.view
        if self._known is not None and not (found := find_turn(self.view, self._known, luma)):
            # In other light the features may all differ, though the camera is where it was.
            grid = np.stack(np.meshgrid(*(np.linspace(0, extent, 5) for extent in size)), -1).reshape(-1, 2)
            swayed = grid if self._sway is None else grid @ self._sway[:, :2].T + self._sway[:, 2]
            found = fit_turn(self.view, grid, swayed, size)
            found = found if found and shows_the_same(self.view, self._known, found, luma) else None
        if found is None:
            return MOVED
        self._found = found
        return RELEARNING if all(self._shows(line) for line in self._lines) else LINE_LOST

    def _shows(self, line: Polygon) -> bool:
        drawn = np.linspace(line[0], line[-1], 20)
        before, now = (
            ((pixels >= 0) & (pixels < self.camera.image_size)).all(1).sum()
            for pixels in (drawn, carried(drawn, self.camera, self._found))
        )
        return bool(now >= LINE_SHARE * before)

    def _adopt(self, road: EmptyRoad, time_s: float) -> EmptyRoad:
        self.view, self.reason, self.doubt_s, self.wants_turn = self._found, None, None, False
        self._known, self._sway, self._usual_share, self._retry_s = road.planes[0], None, -1.0, DOUBTFUL_CHECK_S
        self._clear_s = self._checked_s = self._due_s = time_s
        self._drift, self._kept, self._knocked = np.zeros(2), 0.0, False
        return road

    def _note(self, until_s: float, reason: str) -> None:
        from_s, self._noted_s = self._noted_s, until_s
        if self._spells and (self._spells[-1].end_s, self._spells[-1].reason) == (from_s, reason):
            from_s = self._spells.pop().start_s
        if until_s > from_s:
            self._spells.append(Gap(from_s, until_s, reason))


def _has_turned(old: Camera, new: Camera) -> bool:
    places = np.multiply([(0.25, 0.5), (0.75, 0.5)], old.image_size)
    return not np.abs(carried(places, old, new) - places).max() < CREEP_SHARE * old.image_size[0]


def cut_short(track: Track, time_s: float) -> bool:
    """Drop what was made of the frames after that time; return whether enough of a path is left."""
    track.moments = [moment for moment in track.moments if moment.time_s <= time_s]
    if is_left := track.trim():
        track.close_ups = [close_up for close_up in track.close_ups if close_up.time_s <= track.moments[-1].time_s]
    return is_left
