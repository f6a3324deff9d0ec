"""Carry vehicles through one frame, forward in time or back."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tracker.fitting.frame_fit import for_size
from tracker.fitting.measure import Care, in_light
from tracker.fitting.paper_fit import fit_as_printed
from tracker.tracking.body import limit_size
from tracker.tracking.carry import COHERENT, Convoy, Outcome, carry
from tracker.tracking.method import Method
from tracker.tracking.motion import FITTED, take_fit
from tracker.tracking.stage import Stage
from tracker.tracking.track import PROVEN_S, WAITING_MS, Track

YOUNG_S = 0.4  # for this long a track gets a second round of fitting
RESTING_S, WELL_FOLLOWED = 0.3, 0.8
SETTLING_S, NEW_VIEW_M, CREEPING_MS = 1.2, 0.6, 2.0
FAIR_AGREEMENT = 0.6
RECENT_S = 0.3
REVERSING_M = 2.0


def follow(tracks: Sequence[Track], stage: Stage, method: Method) -> list[tuple[Track, float]]:
    """Update tracks that have been predicted for this frame. Return each with the brightness of its shadow, or 0."""
    by_last_look, care, shades = defaultdict(list), in_light(method.tracking, stage.setting.sun), []
    for track in tracks:
        by_last_look[id(track.last_luma)].append(track)
    for group in by_last_look.values():
        convoy = Convoy(
            np.array([track.state for track in group]),
            np.array([track.covariance for track in group]),
            np.array([track.outline for track in group]),
            np.array([track.nearer for track in group]),
            np.array([_orders(track, stage.time_s, method) for track in group], float),
        )
        fleet, last_luma = group[0].body.fleet, group[0].last_luma
        table = carry(fleet.meshes, fleet.size_ranges, convoy, stage.view, last_luma, stage.setting, care)
        outcomes = map(Outcome._make, table.tolist())
        for track, state, covariance, outcome in zip(group, convoy.states, convoy.covariances, outcomes, strict=True):
            track.state[:], track.covariance = state, covariance
            if not (method.joint or _is_in_place(track, stage.time_s)):
                outcome = _fit_as_printed(track, stage, care, outcome)
            _take(track, outcome, stage)
            shades.append((track, outcome.shade))
    return shades


def _orders(track: Track, time_s: float, method: Method) -> tuple[float, ...]:
    elapsed_s = time_s - track.looked_s
    if _is_in_place(track, time_s) or not method.joint:
        rests_above = -np.inf
    elif method.all_views and track.is_proven and not track.rests and abs(elapsed_s) < RESTING_S:
        rests_above = WELL_FOLLOWED  # a proven outline adds little
    else:
        rests_above = np.inf
    rounds = 1 + (0 < time_s - track.born_s < YOUNG_S)
    return track.body.kind, track.slot, elapsed_s, track.area_px, rounds, rests_above


def _is_in_place(track: Track, time_s: float) -> bool:
    """From the same place an outline only repeats its errors, and would creep."""
    has_stayed = abs(track.driven_m - track.fitted_m) < NEW_VIEW_M and abs(track.speed_ms) < CREEPING_MS
    return has_stayed and abs(time_s - track.born_s) > SETTLING_S


def _fit_as_printed(track: Track, stage: Stage, care: Care, outcome: Outcome) -> Outcome:
    doubt, care = track.covariance[FITTED:, FITTED:].copy(), for_size(care, track.area_px)
    parameters, fitted, seen, agreement = fit_as_printed(
        track.body.mesh, track.parameters, doubt, stage.view_of(track), stage.setting, care
    )
    is_strained = limit_size(parameters, track.body.size_range)
    take_fit(track.state, track.covariance, parameters, fitted)
    return outcome._replace(is_fitted=True, is_strained=is_strained, seen=seen, agreement=agreement)


def _take(track: Track, outcome: Outcome, stage: Stage) -> None:
    elapsed_s = stage.time_s - track.looked_s
    track.looked_s, track.last_luma, track.ahead_s = stage.time_s, stage.view.luma, 0.0
    track.is_coherent, track.flow_px_s = outcome.coherence > COHERENT, complex(outcome.across_px_s, outcome.down_px_s)
    if outcome.is_fitted:
        track.rests, track.fitted_m = 0, track.driven_m
        track.seen, track.is_strained, agreement = outcome.seen, bool(outcome.is_strained), outcome.agreement
    else:
        track.rests, agreement = track.rests + 1, track.agreement
    track.driven_m += track.speed_ms * elapsed_s
    track.furthest_m = max(track.furthest_m, track.driven_m)
    # Vehicles reverse for a few metres; one that goes on was taken the wrong way round.
    if elapsed_s > 0 and track.driven_m < -max(REVERSING_M, 3 * track.furthest_m):
        track.turn_round()
    is_borne_out = _weigh(track, outcome, track.seen, agreement, abs(elapsed_s))
    track.moments.append(track.moment(stage.time_s, max(track.seen, 0.01) * is_borne_out))


def _weigh(track: Track, outcome: Outcome, seen: float, agreement: float, elapsed_s: float) -> bool:
    """Count this frame for or against the track."""
    track.area_px, track.shown_px, own_px = outcome.area_px, outcome.shown_px, outcome.own_px
    is_shown = track.shown_px > max(0.15 * track.area_px, 6)
    # A sliver of its own says little either way.
    filled = (outcome.changed_px + 0.06 * track.area_px + 1) / (own_px + 0.1 * track.area_px + 1.5)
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
