"""A detector's boxes as evidence for the tracker. An outline that fits well outranks them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.optimize import linear_sum_assignment

from tracker.detect.boxes import CAR, PERSON, area, overlap, shared_area
from tracker.detect.detector import Detector
from tracker.foreground.background import Background, Evidence
from tracker.geometry.camera import Camera
from tracker.shape.model import ShapeModel
from tracker.tracking.body import PEDESTRIAN
from tracker.tracking.final.fit import FinalFit
from tracker.tracking.ground import Ground
from tracker.tracking.motion import SPEED
from tracker.tracking.records import Vehicle
from tracker.tracking.stage import MOST_TRACKS, Stage
from tracker.tracking.track import Track
from tracker.tracking.witness.box_fit import box_of
from tracker.tracking.witness.claims import WEAK_SCORE, Claim, claims_in
from tracker.tracking.witness.looks import Looks
from tracker.tracking.witness.proposals import Present, Proposals
from tracker.tracking.witness.schedule import Schedule
from tracker.tracking.witness.testimony import FAIR_FIT, SURE_FOR, Testimony

MATCH, AGREE, TWIN, WITHIN = 0.3, 0.55, 0.45, 0.7  # overlaps of boxes
SURE_SCORE = 0.38  # a box with less starts a track only if it is seen to move
MOST_DISPUTE, ESTABLISHED = 0.5, 2.0  # sums of scores
SOUND_FIT = 0.65
HIDDEN, BARE, FILLED = 0.5, 0.25, 0.5  # shares of a silhouette: that shows, and that differs from the background
VOUCH_S, STANDING_VOUCH_S = 0.9, 2.7  # for how long a box upholds its track
REVIEW_HOLD_S, BENEFIT_S = 0.3, 0.5
STANDING_MS, ROLLING_MS, SAME_PACE = 0.5, 2.0, 0.15
NUDGED_M, DRIVEN_M = 1.0, 4.0  # what has gone this far is not parked: the first, if it has also left its box
TOUCHING_M, COLLIDING_M, SAME_PLACE_M, BESIDE_M = 0.5, 1.0, 1.3, 1.2  # overlaps of footprints, and a gap
SILENCE_WEIGHT, RECALL_MEMORY, MOST_RECALL = 0.4, 0.995, 0.9
LARGE_CARS = 3.5  # of the smallest: what is so large, the tracker should have had right by itself
SHORTEST_PERSON_PX = 12


class Witness:
    def __init__(
        self, detector: Detector, people: bool, camera: Camera, model: ShapeModel, background: Background
    ) -> None:
        """`camera` is at the working size."""
        self._size, self._people, self._model = camera.image_size, people, model
        self._looks, self._proposals = Looks(detector, self._size), Proposals(camera, model)
        self._schedule = Schedule(self._proposals.smallest_px)
        self._time_s = -np.inf
        self._found, self._owed = 1.0, 3.0  # how often it has found vehicles that were certainly there

    def before_fit(self, stage: Stage) -> None:
        """Keep up the tracks that it vouches for: in a jam, the background may hold the very same vehicle."""
        elapsed_s, self._time_s = stage.time_s - self._time_s, stage.time_s
        vouched = np.array([self._is_vouched(track) for track in stage.tracks], bool)
        for track in compress(stage.tracks, vouched):
            if track.unseen_s:
                track.credit_s += elapsed_s
                track.moments[-1] = track.moments[-1]._replace(seen=0.1)
            track.doubt_s, track.unseen_s = 0.0 if _is_sound(track) else -BENEFIT_S, 0.0
            if track.testimony.agreements > SURE_FOR:  # no review may take it for a piece of another
                track.proof_px = max(track.proof_px, track.shown_px)
            # Boxes place it roughly, so only a twin may oust it for standing on the same ground.
            track.gaps_m[(track.gaps_m < -TOUCHING_M) & ((track.gaps_m > -SAME_PLACE_M) | ~vouched)] = -TOUCHING_M
            if not _is_sound(track):
                track.review_s = max(track.review_s, stage.time_s + REVIEW_HOLD_S)

    def revise(self, stage: Stage, earlier: Sequence[Evidence], ground: Ground) -> Stage:
        """The stage with tracks added, split, moved or doubted."""
        if not self._schedule.is_due(stage):
            return stage
        present, outlines = Present(stage, earlier, ground), self._outlines(stage.tracks, stage)
        self._looks.want(outlines)
        self._proposals.learn(stage.tracks)
        claims = claims_in(self._looks.look(stage.evidence), self._looks.picture(stage.evidence))
        edges = np.array([claim.edges for claim in claims]).reshape(-1, 4)
        self._looks.want(edges[area(edges) > 0.7 * self._proposals.smallest_px])
        overlaps, is_large = overlap(outlines, edges), area(edges) > LARGE_CARS * self._proposals.smallest_px
        pairs, changes = _pair(stage.tracks, claims, overlaps), 0.0
        for k, (track, clearness) in enumerate(zip(stage.tracks, self._looks.clearness(outlines), strict=True)):
            _note_motion(track, outlines[k], k in pairs)
            self._weigh(track, outlines[k], clearness, k in pairs)
            if k in pairs and self._hear(track, claims[pairs[k]], overlaps[k, pairs[k]], present):
                changes += is_large[pairs[k]]
        tracks = list(stage.tracks)
        for k, claim in enumerate(claims):
            if k not in pairs.values() and (newcomer := self._newcomer(claim, tracks, present)):
                tracks.append(newcomer)
                changes += is_large[k] and abs(newcomer.speed_ms) > STANDING_MS
        stage = stage.with_tracks(tracks)
        self._reject(stage, {tracks[k]: edges[j] for k, j in pairs.items() if overlaps[k, j] > AGREE})
        self._schedule.note_look(stage, changes)
        return stage

    def is_person(self, track: Track, final: FinalFit) -> bool:
        """Whether a track that is no vehicle is to be logged as a person."""
        said = track.testimony
        is_called_one = said.votes.argmax() == PERSON and said.support > SURE_FOR / 2 and said.verdict is not False
        return self._people and final.family.classes[0] == PEDESTRIAN and bool(is_called_one)

    def amend(self, vehicle: Vehicle, track: Track) -> Vehicle:
        """A person is one however loosely the shape fits, and no likeness of them is kept."""
        if self._model.families[vehicle.family].classes[0] != PEDESTRIAN:
            return vehicle
        return replace(vehicle, vehicle_class=PEDESTRIAN, unexplained=False, picture=None, appearance=None)

    def _weigh(self, track: Track, outline: np.ndarray, clearness: float, is_found: bool) -> None:
        """Silence counts against a track as far as the detector has found the sound ones in this video."""
        said = track.testimony
        said.is_sound |= _is_sound(track)
        said.fits += track.agreement - FAIR_FIT
        is_whole = (outline[:2] > 1).all() and (outline[2:] < np.subtract(self._size, 2)).all()
        if not (is_whole and clearness > 0.8 and track.shown_px > 0.7 * track.area_px):
            return
        if _is_sound(track):
            self._found, self._owed = RECALL_MEMORY * self._found + is_found, RECALL_MEMORY * self._owed + 1
        if not is_found:
            said.silence -= SILENCE_WEIGHT * np.log(1 - min(self._found / self._owed, MOST_RECALL))

    def _hear(self, track: Track, claim: Claim, agreement: float, present: Present) -> bool:
        """Take a box as this track's. Return whether the track had to give way to it."""
        said = track.testimony
        said.add(claim, self._time_s)
        if said.agreements > ESTABLISHED and _is_lower_part(claim, track):
            return False
        if agreement > AGREE:
            said.agreed_s, said.disputes, said.agreements = self._time_s, 0.0, said.agreements + claim.score
        elif claim.score > WEAK_SCORE and not (said.is_sound and track.shown_px < HIDDEN * track.area_px):
            said.disputes += claim.score
        else:
            return False
        # One odd box does not undo many that agreed.
        is_wrong = said.disputes > WEAK_SCORE + min(0.3 * said.agreements, MOST_DISPUTE)
        if _is_sound(track) or not (is_wrong or agreement > AGREE):
            return False
        if is_wrong:
            track.close_ups = [view for view in track.close_ups if view.time_s <= said.agreed_s] or track.close_ups[-1:]
            track.last_close_up_m = -np.inf
        self._proposals.correct(track, claim, present)
        return is_wrong

    def _newcomer(self, claim: Claim, tracks: list[Track], present: Present) -> Track | None:
        if claim.kind == PERSON:
            is_wanted = self._people and claim.edges[3] - claim.edges[1] > SHORTEST_PERSON_PX
        else:
            is_wanted = area(claim.edges) > self._proposals.smallest_px
        if not is_wanted or claim.score < WEAK_SCORE or len(tracks) >= MOST_TRACKS // 2:
            return None
        firm = [track for track in tracks if _is_sound(track) or self._is_vouched(track)]
        outlines, edges = self._outlines(firm, present.stage), claim.edges[None]
        if ((shared_area(outlines, edges) > WITHIN * area(edges)) | (overlap(outlines, edges) > TWIN)).any():
            return None
        if not (track := self._proposals.new_track(claim, present, claim.score < SURE_SCORE or claim.kind < CAR)):
            return None
        among = Stage(present.stage.evidence, present.stage.setting, firm, claim=False)
        if among.view_for(track.parameters)[1].min(initial=0) < -COLLIDING_M:
            return None
        track.testimony = Testimony(agreed_s=self._time_s, proposed_at=claim.edges)
        track.testimony.add(claim, self._time_s)
        return track

    def _reject(self, stage: Stage, boxes: dict[Track, np.ndarray]) -> None:
        """End phantoms, and loose tracks that lie on vehicles with boxes: pieces of one, or mergers of many."""
        vouched = [track for track in stage.tracks if self._is_vouched(track) and not track.body.is_small]
        loose = [track for track in stage.tracks if not (self._is_vouched(track) or _is_sound(track))]
        ours, theirs = self._outlines(loose, stage), self._outlines(vouched, stage)
        theirs = np.reshape([boxes.get(*each) for each in zip(vouched, theirs, strict=True)], (-1, 4))
        for track, own, shared in zip(loose, ours, shared_area(ours, theirs), strict=True):
            said, gaps_m = track.testimony, track.gaps_m[[other.slot - 1 for other in vouched]]
            keeps_pace = np.array([abs(o.speed_ms - track.speed_ms) < SAME_PACE * o.speed_ms for o in vouched], bool)
            hides = np.array([other.nearer[track.slot] for other in vouched], bool)
            is_within, holds = shared > WITHIN * area(own), shared > WITHIN * area(theirs)
            clings = (is_within & (area(theirs) > 1.5 * area(own))) | (keeps_pace & (gaps_m < BESIDE_M) & (shared > 0))
            said.clinging += 1 if clings.any() else -1
            is_piece = (is_within & (gaps_m < TOUCHING_M * keeps_pace)).any()
            is_merger = (holds & ((gaps_m < 0) | hides)).any() and not track.body.is_small
            said.is_overruled |= bool(is_piece or is_merger) and not said.is_sound
            if said.is_overruled or said.is_phantom:
                track.doubt_s = np.inf

    def _outlines(self, tracks: Sequence[Track], stage: Stage) -> np.ndarray:
        edges = np.array([box_of(track.body, track.state, stage.setting.lens) for track in tracks]).reshape(-1, 4)
        return edges.clip(-0.5, np.tile(self._size, 2) - 0.5)

    def _is_vouched(self, track: Track) -> bool:
        said, longest_s = track.testimony, STANDING_VOUCH_S if abs(track.speed_ms) < STANDING_MS else VOUCH_S
        return self._time_s - said.seen_s < min(longest_s, 0.1 + said.support)


def _pair(tracks: Sequence[Track], claims: Sequence[Claim], overlaps: np.ndarray) -> dict[int, int]:
    """For each track that has one, its claim."""
    says_small, scores = np.array([claim.kind < CAR for claim in claims]), np.array([claim.score for claim in claims])
    worth = np.zeros_like(overlaps)
    for track, own, row in zip(tracks, overlaps, worth, strict=True):
        is_small = track.body.is_small
        is_other_kind = (says_small != is_small) & (_is_sound(track) or not is_small)
        row += (own > np.where(is_other_kind, AGREE, MATCH)) * own * (0.5 + scores)
        row *= 1 + 0.3 * min(track.testimony.support, 1)
    return {i: j for i, j in zip(*linear_sum_assignment(worth, maximize=True), strict=True) if worth[i, j]}


def _note_motion(track: Track, outline: np.ndarray, is_found: bool) -> None:
    """Tell a vehicle that moves from one that is parked, and from a track that moves without it."""
    said = track.testimony
    if not is_found and track.filled < FILLED and abs(track.speed_ms) > ROLLING_MS:
        said.seen_s = -np.inf  # it has run off its vehicle
    if said.proposed_at is not None and track.filled < BARE:
        track.state[SPEED] = track.driven_m = 0.0  # what is part of the background stands, however its box wavers
    elif said.proposed_at is not None and track.filled > FILLED:
        has_shifted = overlap(outline[None], said.proposed_at[None]).item() < AGREE
        if abs(track.driven_m) > (NUDGED_M if has_shifted else DRIVEN_M):
            said.proposed_at = None


def _is_lower_part(claim: Claim, track: Track) -> bool:
    """As a box round a lorry's cab alone is."""
    off = (claim.edges - track.box) / np.tile(claim.edges[2:] - claim.edges[:2], 2)
    return bool(off[1] > 0.3 and np.abs(off[[0, 2, 3]]).max() < 0.25)


def _is_sound(track: Track) -> bool:
    return track.is_proven and track.agreement > SOUND_FIT
