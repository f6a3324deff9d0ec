"""What vehicles that are close together say of each other."""

import cmath
import math

from tracker.tracking.motion import SPEED
from tracker.tracking.stage import Stage
from tracker.tracking.track import SMALL_BULK, WAITING_MS, Track

NEAR_M, OVERLAP_M, SAME_LANE_M = 3.0, 0.6, 1.3


def weigh_neighbours(stage: Stage, elapsed_s: float) -> set[Track]:
    """Return the tracks that must go: two never stand on the same ground."""
    attached, ousted = set(), set()
    for track, other, gap_m in stage.neighbours(NEAR_M):
        if gap_m < -OVERLAP_M and _standing(other) > _standing(track):
            ousted.add(track)
        if gap_m < NEAR_M and not track.is_coherent:
            _keep_behind(track, other)
        if other.area_px > 1.5 * track.area_px and _moves_with(track, other):
            attached.add(track)
    for track in attached:
        track.attached_s += elapsed_s
    return ousted


def _keep_behind(track: Track, other: Track) -> None:
    """A vehicle that cannot be seen to move has not driven into the one in front."""
    if other.is_proven and track.speed_ms > other.speed_ms >= -WAITING_MS:
        ahead = complex(*(other.position_m - track.position_m)) * cmath.exp(-1j * track.heading)
        if ahead.real > 0 and abs(ahead.imag) < SAME_LANE_M and math.cos(other.heading - track.heading) > 0.9:
            track.state[SPEED] = other.speed_ms


def _moves_with(track: Track, larger: Track) -> bool:
    """As a piece of the larger vehicle, or of its shadow, would."""
    is_doubtful = not track.is_proven or track.body.bulk < SMALL_BULK
    return is_doubtful and abs(larger.flow_px_s - track.flow_px_s) < 0.4 * abs(larger.flow_px_s) + 1


def _standing(track: Track) -> float:
    worth = min(track.credit_s, 3.0) * track.agreement * track.filled * math.sqrt(track.size_m[0])
    return (1 + track.is_waiting) * worth + 1e-6 * track.slot
