"""What vehicles that are close together say of each other."""

import cmath
import math

from tracker.tracking.motion import SPEED
from tracker.tracking.stage import Stage
from tracker.tracking.track import OWN_WAY_M, WAITING_MS, Track

NEAR_M, OVERLAP_M, SAME_LANE_M = 3.0, 0.6, 1.3
MOST_HELD_M = 1.5  # a deeper overlap is one vehicle tracked twice


def weigh_neighbours(stage: Stage, elapsed_s: float) -> set[Track]:
    """Return the tracks that must go: two never stand on the same ground."""
    attached, ousted = set(), set()
    for track, other, gap_m in stage.neighbours(NEAR_M):
        if gap_m < NEAR_M and (gap_m < 0 or not track.is_coherent) and _queues_behind(track, other):
            _hold_back(track, other, gap_m, stage.time_s)
        elif gap_m < -OVERLAP_M and _standing(other) > _standing(track) and not _queues_behind(other, track):
            ousted.add(track)
        if other.area_px > 1.5 * track.area_px and _moves_with(track, other):
            attached.add(track)
    for track in attached:
        track.attached_s += elapsed_s
    return ousted


def _queues_behind(track: Track, other: Track) -> bool:
    if not (
        other.is_proven and track.furthest_m > OWN_WAY_M and -WAITING_MS <= other.speed_ms <= max(track.speed_ms, 1)
    ):
        return False
    ahead = complex(*(other.position_m - track.position_m)) * cmath.exp(-1j * track.heading)
    is_in_line = abs(ahead.imag) < SAME_LANE_M and math.cos(other.heading - track.heading) > 0.9
    return is_in_line and ahead.real > (track.size_m[0] + other.size_m[0]) / 2 - MOST_HELD_M


def _hold_back(track: Track, other: Track, gap_m: float, time_s: float) -> None:
    """Whatever its outline seems to say, a vehicle has not driven into the one in front."""
    if not track.is_coherent:
        track.state[SPEED] = min(track.speed_ms, other.speed_ms)
    if gap_m < 0 and track.moments[-1].time_s == time_s:
        track.position_m[:] += gap_m * math.cos(track.heading), gap_m * math.sin(track.heading)


def _moves_with(track: Track, larger: Track) -> bool:
    """As a piece of the larger vehicle, or of its shadow, would."""
    is_doubtful = not track.is_proven or track.body.is_small
    # The near end of a long vehicle is far quicker in the picture than its middle, but not over the ground.
    ours, theirs = (cmath.rect(each.speed_ms, each.heading) for each in (track, larger))
    is_abreast = abs(ours - theirs) < 0.2 * abs(theirs) and track.body.is_small
    return is_doubtful and (is_abreast or abs(larger.flow_px_s - track.flow_px_s) < 0.4 * abs(larger.flow_px_s) + 1)


def _standing(track: Track) -> float:
    worth = min(track.credit_s, 3.0) * track.agreement * track.filled * math.sqrt(track.size_m[0])
    return (1 + 3 * (track.is_waiting and track.is_proven)) * worth + 1e-6 * track.slot
