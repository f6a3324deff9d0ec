"""Carry one vehicle through one frame, forward in time or back."""

import numpy as np

from tracker.compiled import brief
from tracker.fitting.flow import body_points, ground_shift
from tracker.fitting.frame_fit import fit_frame
from tracker.fitting.measure import in_light
from tracker.fitting.outline import HEADING, LOG_SIZE, WEIGHTS, X, Y
from tracker.fitting.paper_fit import fit_as_printed
from tracker.fitting.view import View
from tracker.tracking.method import Method, for_size
from tracker.tracking.motion import FITTED, SPEED, image_velocity, take_fit, take_shift
from tracker.tracking.stage import Stage
from tracker.tracking.support import support
from tracker.tracking.track import PROVEN_S, WAITING_MS, Track

YOUNG_S = 0.4  # for this long a track gets a second round of fitting
RESTING_S = 0.2
SETTLING_S, NEW_VIEW_M, CREEPING_MS = 1.2, 0.6, 2.0
FAIR_AGREEMENT = 0.6
RECENT_S = 0.3
REVERSING_M = 2.0


def follow(track: Track, stage: Stage, view: View, last_luma: np.ndarray, elapsed_s: float, method: Method) -> float:
    """Update a track that has been predicted for this frame. Return the brightness of its shadow, or 0."""
    state, covariance, lens = track.state, track.covariance, stage.setting.lens
    coherent = take_flow(state, covariance, track.outline, view, last_luma, lens, elapsed_s)
    track.is_coherent = coherent > 0.5
    if _may_rest(track, stage.time_s, elapsed_s, coherent > 0.8 and method.all_views):
        track.rests, agreement, shade = track.rests + 1, track.agreement, 0.0
    else:
        fit, rounds = fit_frame if method.joint else fit_as_printed, 1 + (0 < stage.time_s - track.born_s < YOUNG_S)
        parameters, fitted, track.seen, agreement, shade = fit(
            track.body.mesh,
            track.parameters,
            covariance[FITTED:, FITTED:].copy(),
            view,
            stage.setting,
            in_light(for_size(method.tracking, track.area_px), stage.setting.sun),
            rounds,
        )
        track.rests, track.is_strained = 0, track.body.limit_size(parameters[LOG_SIZE:WEIGHTS])
        take_fit(state, covariance, parameters, fitted)
        track.fitted_m = track.driven_m
    track.flow_px_s = image_velocity(state, lens)
    track.driven_m += track.speed_ms * elapsed_s
    track.furthest_m = max(track.furthest_m, track.driven_m)
    # Vehicles reverse for a few metres; one that goes on was taken the wrong way round.
    if elapsed_s > 0 and track.driven_m < -max(REVERSING_M, 3 * track.furthest_m):
        track.turn_round()
    is_borne_out = _weigh(track, view, track.seen, agreement, abs(elapsed_s))
    track.moments.append(track.moment(stage.time_s, max(track.seen, 0.01) * is_borne_out))
    return shade


def _may_rest(track: Track, time_s: float, elapsed_s: float, is_followed: bool) -> bool:
    """From the same place an outline only repeats its errors, and would creep. A proven one adds little anywhere."""
    is_in_place = abs(track.driven_m - track.fitted_m) < NEW_VIEW_M and abs(track.speed_ms) < CREEPING_MS
    if is_in_place and abs(time_s - track.born_s) > SETTLING_S:
        return True
    return is_followed and track.is_proven and not track.rests and abs(elapsed_s) < RESTING_S


@brief
def take_flow(
    state: np.ndarray, covariance: np.ndarray, outline: np.ndarray, view: View, last_luma: np.ndarray, lens: np.ndarray,
    elapsed_s: float,
) -> float:  # fmt: skip
    """Update in place with the move of the pattern on its body; return the share of that which moved as one."""
    heading, guess, reach_m = FITTED + HEADING, np.zeros(2), np.empty(2)
    guess[0] = state[SPEED] * elapsed_s
    reach_m[0] = 2.5 * abs(elapsed_s) * np.sqrt(covariance[SPEED, SPEED]) + 0.03
    reach_m[1] = 2 * abs(guess[0]) * np.sqrt(covariance[heading, heading]) + 0.03
    points = body_points(state[FITTED:], outline, view, lens)
    shift, information, coherent = ground_shift(points, view.luma, last_luma, lens, state[heading], guess, reach_m)
    if coherent > 0.5:
        cos, sin, ahead_m = np.cos(state[heading]), np.sin(state[heading]), 0.0
        for k in range(len(points)):
            ahead_m += cos * (points[k, X] - state[FITTED + X]) + sin * (points[k, Y] - state[FITTED + Y])
        take_shift(state, covariance, elapsed_s, shift, information, ahead_m / len(points))
    return coherent


def _weigh(track: Track, view: View, seen: float, agreement: float, elapsed_s: float) -> bool:
    """Count this frame for or against the track."""
    track.area_px, track.shown_px, own_px, changed_px = support(track.outline, view)
    is_shown = track.shown_px > max(0.15 * track.area_px, 6)
    # A sliver of its own says little either way.
    filled = (changed_px + 0.06 * track.area_px + 1) / (own_px + 0.1 * track.area_px + 1.5)
    track.open_s += elapsed_s * (track.shown_px > 0.5 * track.area_px)
    if is_shown:
        blend = min(elapsed_s / RECENT_S, 1)
        track.agreement += blend * min(4 * seen, 1) * (agreement - track.agreement)
        track.filled += blend * (filled - track.filled)
    if abs(track.speed_ms) > WAITING_MS and seen > 0.55 and own_px > 0.6 * track.area_px:
        fits = (
            1.0 if agreement > 0.7 and not track.is_strained else -1.0 if agreement < 0.5 or track.is_strained else 0.0
        )
        track.proof_s = min(max(track.proof_s + fits * elapsed_s, 0), 3 * PROVEN_S)
        if min(track.agreement, agreement) > FAIR_AGREEMENT and track.vehicle_id and not track.is_strained:
            track.fair_px = max(track.fair_px, track.shown_px)
        if track.is_proven and fits > 0:
            track.proof_px = max(track.proof_px, track.shown_px)
    if is_shown and filled > 0.35 and (agreement > 0.25 or seen < 0.15 or filled > 0.7):
        track.credit_s += elapsed_s * min(own_px / track.area_px * 1.5, 1)
        track.doubt_s, track.unseen_s = max(track.doubt_s - 0.5 * elapsed_s, 0), 0.0
        return True
    track.unseen_s += elapsed_s
    track.doubt_s += elapsed_s * (3 if filled < 0.2 else is_shown or filled < 0.35)
    return False
