"""Tell the tracks that were vehicles from those that were not."""

import math
from statistics import median

from tracker.tracking.body import PEDESTRIAN, SMALL_BULK
from tracker.tracking.final_fit import FinalFit
from tracker.tracking.support import SHADOW_BELOW, bodily
from tracker.tracking.track import Track

GOOD_AGREEMENT, LEAST_EVIDENCE = 0.45, 0.1  # shares of the outline that lie on edges
UNEXPLAINED_PATH_M = 6.0
FLEETING_S, FLEETING_M = 2.0, 3.0
LEAST_OPEN = 0.25  # of its life, with most of it showing
LEAST_SEEN = 0.5  # of its outline, at best
PIECE = 0.65  # of its life, beside a larger vehicle


def is_vehicle(track: Track, final: FinalFit) -> bool:
    """False for a person, a shadow, a piece of another vehicle, and a fleeting thing that no family explains."""
    if final.family.classes[0] == PEDESTRIAN:
        return False
    if track.testimony.verdict is not None:
        return track.testimony.verdict
    life_s = track.moments[-1].time_s - track.born_s
    places = [(m.x, m.y) for m in track.moments if m.time_s >= track.born_s] or [(0.0, 0.0)]
    path_m = math.hypot(*(max(each) - min(each) for each in zip(*places, strict=True)))
    if not track.proof_px and life_s < FLEETING_S and (track.is_lost or path_m < FLEETING_M):
        return False
    if not track.proof_px and track.open_s < min(LEAST_OPEN * life_s, FLEETING_S):
        return False  # it only ever peeped from behind another, as that one's roof rack would
    views = (close_up.view for close_up in final.close_ups)
    if track.attached_s and median(map(bodily, final.fit.edges, views)) < SHADOW_BELOW:
        return False
    is_explained = final.fit.agreement >= GOOD_AGREEMENT
    is_small = final.shape.mean[:3].sum() < SMALL_BULK
    if is_small and max(moment.seen for moment in track.moments) < LEAST_SEEN:
        return False  # any scrap at the picture's edge fits a part of a two-wheeler
    if (is_small or not is_explained) and track.attached_s > PIECE * life_s:
        return False
    return is_explained or bool(path_m > UNEXPLAINED_PATH_M and final.fit.agreement > LEAST_EVIDENCE)
