"""Question a vehicle's family: one lorry may have been taken for three cars, or two cars for a van."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from tracker.fitting.measure import Care
from tracker.fitting.outline import HEADING, LOG_SIZE, bounds
from tracker.foreground.background import Evidence
from tracker.geometry.lens import EYE
from tracker.tracking.body import LARGE_BULK, Body
from tracker.tracking.motion import CURVATURE, FITTED, SPEED
from tracker.tracking.placing import Trial, car_area_px, moves_as_one, try_out
from tracker.tracking.stage import Stage
from tracker.tracking.track import OWN_WAY_M, WAITING_MS, Track, boxes_meet

SWITCH_MARGIN = 0.05
VEHICLE_COST = 0.1
SPLIT_BULK, SPLIT_AGREEMENT = 0.7, 0.6


def review(stage: Stage, track: Track, rivals: Sequence[Body], care: Care, before: Evidence) -> list[Track]:
    """Change the track's family if a rival explains the frame better; return the tracks that it then takes in."""
    unit_px = car_area_px(stage.setting.lens, track.position_m)
    rest = stage.without([track])
    # Doubtful neighbours may be pieces of the same vehicle, so a larger rival is placed as if they were not there.
    pieces = [other for other in rest.tracks if other.touches(track) and _may_be_piece(other, track)]
    open_stage = rest.without(pieces) if pieces else rest
    present = try_out(rest, track.body, track.state, track.covariance, care, unit_px, 1).score
    best, taken, lead = None, [], SWITCH_MARGIN + 0.04 * abs(present)
    for body in rivals:
        is_larger = pieces and body.bulk > max(track.body.bulk, LARGE_BULK) - 0.1
        if trial := _rival(open_stage if is_larger else rest, track, body, care, unit_px):
            if body.is_large and not track.body.is_large and not moves_as_one(trial, open_stage, before):
                continue
            gaps_m = rest.view_for(trial.state[FITTED:])[1]
            inside = [
                other for other, gap_m in zip(rest.tracks, gaps_m, strict=True) if _is_part(other, gap_m, trial, track)
            ]
            against = present
            if inside or is_larger:
                bare = rest.without(inside)
                trial = try_out(bare, body, trial.state, trial.covariance, care, unit_px, 2)
                against = try_out(bare, track.body, track.state, track.covariance, care, unit_px, 1).score
                for k, other in enumerate(inside):
                    others = stage.without(inside[k:])
                    against += (
                        try_out(others, other.body, other.state, other.covariance, care, unit_px, 1).score
                        - VEHICLE_COST
                    )
            elif body.bulk < track.body.bulk - SPLIT_BULK and not body.is_small and track.agreement < SPLIT_AGREEMENT:
                against -= _companion(rest, track, trial, rivals, care, unit_px)
            if trial.score - against > lead and trial.gaps_m.min(initial=0) > -0.7:
                best, taken, lead = trial, inside, trial.score - against
    if best:
        track.become(best.body, best.state, best.covariance)
    return taken


def _rival(stage: Stage, track: Track, body: Body, care: Care, unit_px: float) -> Trial | None:
    """The rival, with its end that is nearer the camera where the track's is."""
    (x, y), (eye_x, eye_y) = track.position_m.tolist(), stage.setting.lens[EYE : EYE + 2].tolist()
    cos, sin, variances = math.cos(track.heading), math.sin(track.heading), track.covariance.diagonal().tolist()
    longer_m = math.exp(body.mean[0]) - math.exp(track.parameters[LOG_SIZE])
    ahead_m = math.copysign(0.5, cos * (x - eye_x) + sin * (y - eye_y)) * longer_m
    sds = 0.7 + 0.1 * abs(longer_m), variances[FITTED + HEADING] ** 0.5 + 0.02, variances[SPEED] ** 0.5 + 0.3
    centre_m = np.array([x + cos * ahead_m, y + sin * ahead_m])
    state, covariance = body.state(centre_m, track.heading, track.speed_ms, sds)
    state[CURVATURE] = track.state[CURVATURE]
    slides = (0.5, 0.2) if abs(longer_m) > 2 or track.agreement < 0.5 else ()
    trial = try_out(stage, body, state, covariance, care, unit_px, slides=slides)
    return trial if trial.score > -math.inf else None


def _companion(stage: Stage, track: Track, trial: Trial, bodies: Sequence[Body], care: Care, unit_px: float) -> float:
    """What a second vehicle would gain from the part of the track that the trial's smaller one leaves over."""
    if trial.score <= 0:
        return 0.0
    both = Stage(
        stage.evidence,
        stage.setting,
        [*stage.tracks, Track(trial.body, trial.state, trial.covariance, 0.0)],
        claim=False,
    )
    commonest = max(bodies, key=lambda body: body.family.share)
    state, covariance = commonest.state(track.position_m, track.heading, track.speed_ms, (1.0, 0.1, 1.0))
    second = try_out(both, commonest, state, covariance, care, unit_px, slides=(0.9, 0.25))
    return max(second.score - VEHICLE_COST, 0.0) if second.gaps_m.min() > 0 else 0.0


def _may_be_piece(other: Track, track: Track) -> bool:
    goes_its_own_way = abs(other.driven_m) > OWN_WAY_M and math.cos(other.heading - track.heading) < 0.5
    stands_apart = other.is_coherent and abs(other.speed_ms) < WAITING_MS and abs(track.speed_ms) > 1
    return not (other.is_proven or other.is_waiting or goes_its_own_way or stands_apart)


def _is_part(other: Track, gap_m: float, trial: Trial, track: Track) -> bool:
    """Whether another track may be nothing but a piece of the trial's vehicle."""
    if other.has_shown_better or not _may_be_piece(other, track):
        return False
    if gap_m < -0.4:
        return True
    if not boxes_meet(other.box, bounds(trial.outline)):
        return False
    mine, whole = (cv2.convexHull(outline[:, :2].astype(np.float32)) for outline in (other.outline, trial.outline))
    return cv2.intersectConvexConvex(mine, whole)[0] > 0.65 * min(cv2.contourArea(mine), other.area_px + 1)
