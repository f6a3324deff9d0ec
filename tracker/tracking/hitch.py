"""A vehicle and its trailer are one vehicle, though they may have been tracked as two."""

from collections.abc import Sequence

import numpy as np

from tracker.fitting.outline import LOG_SIZE, WEIGHTS
from tracker.tracking.body import Body
from tracker.tracking.motion import FITTED
from tracker.tracking.stage import Stage
from tracker.tracking.track import Track

# Nobody follows this closely at this speed for this many looks, unless hitched.
GAP_M, SPEED_MS, LOOKS = 1.7, 4.5, 5
SIDEWAYS_M, TOGETHER_S = 0.6, 4.0  # a trailer is in line with its vehicle, and comes into view with it
JOINED_SDS = 3.0


def join_trailer(stage: Stage, bodies: Sequence[Body], least_px: float) -> Stage | None:
    """The stage with one vehicle and its trailer made into a single track, if there is such a pair."""
    trailers = {lead: other for lead, other, gap_m in stage.neighbours(GAP_M) if gap_m < GAP_M and _trails(other, lead)}
    for lead in stage.tracks:
        trailer = trailers.get(lead) if lead.shown_px > least_px else None
        lead.hitched_looks = lead.hitched_looks + 1 if trailer else 0
        if trailer and lead.hitched_looks >= LOOKS and _join(lead, trailer, bodies):
            return stage.with_tracks([track for track in stage.tracks if track is not trailer])
    return None


def _trails(track: Track, lead: Track) -> bool:
    if (
        lead.speed_ms < SPEED_MS
        or not (lead.vehicle_id and track.vehicle_id)
        or abs(track.born_s - lead.born_s) > TOGETHER_S
    ):
        return False
    # A car in its own right, or a pair that was told apart in a better view, is only following closely.
    if (track.is_proven and track.body.family.classes[0] == "car") or (track.was_clearer and lead.was_clearer):
        return False
    offset = complex(*(track.position_m - lead.position_m)) * np.exp(-1j * lead.heading)
    is_in_line = abs(offset.imag) < SIDEWAYS_M and offset.real < 0
    is_as_fast = abs(track.speed_ms - lead.speed_ms) < 0.4 + 0.08 * lead.speed_ms
    is_seen = track.seen > 0.4 and track.filled > 0.6
    return is_in_line and is_as_fast and is_seen and not (track.body.is_small or lead.body.is_small)


def _join(lead: Track, trailer: Track, bodies: Sequence[Body]) -> bool:
    """Make the lead the likeliest family for the pair's size, unless none is likely."""
    length_m = np.linalg.norm(lead.position_m - trailer.position_m) + (lead.size_m[0] + trailer.size_m[0]) / 2
    size = np.log([length_m, *np.maximum(lead.size_m, trailer.size_m)[1:]])

    def distance(body: Body) -> float:
        apart = size - body.mean[:3]
        return apart @ np.linalg.solve(body.covariance[:3, :3] + 0.06**2 * np.eye(3), apart)

    body = min(bodies, key=distance)
    if distance(body) > JOINED_SDS**2:
        return False
    centre_m = lead.position_m - (length_m - lead.size_m[0]) / 2 * np.array(
        [np.cos(lead.heading), np.sin(lead.heading)]
    )
    state, covariance = body.state(centre_m, lead.heading, lead.speed_ms, (0.3, 0.03, 0.5))
    state[FITTED + LOG_SIZE : FITTED + WEIGHTS] = size
    lead.become(body, state, covariance)
    lead.close_ups, lead.hitched_looks, lead.is_joined = [], 0, True
    return True
