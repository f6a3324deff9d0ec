"""Tell the tracks that were vehicles from those that were not, and the vehicles that the model explains."""

import math
from statistics import median

from tracker.geometry.inverse import inverse
from tracker.tracking.body import PEDESTRIAN
from tracker.tracking.final.fit import FinalFit
from tracker.tracking.support import SHADOW_BELOW, bodily
from tracker.tracking.track import Track

GOOD_AGREEMENT, LEAST_EVIDENCE = 0.45, 0.1  # shares of the outline that lie on edges
SURE_AGREEMENT, FAIR_AGREEMENT, LEAST_AGREEMENT = 0.7, 0.4, 0.28
MOST_MISFIT = 0.115
POOR_MISFIT, SURE_MISFIT = 0.75, 1.5  # times that, for a fit that is doubtful or sure on other grounds
ODD_SIZE_SDS = 3.0
UNEXPLAINED_PATH_M = 6.0
FLEETING_S, FLEETING_M = 2.0, 3.0
LEAST_OPEN = 0.25  # of its life, with most of it showing
LEAST_SEEN = 0.5  # of its outline, at best
CLINGING_S = 1.0  # beside a larger vehicle
GLIMPSED, CLEAR_VIEW = 10.0, 40.0  # qualities of its best view
PIECE, SMALL_PIECE = 0.65, 0.5  # of its life, beside a larger vehicle; the latter if small and never proven


def is_vehicle(track: Track, final: FinalFit) -> bool:
    """False for a person, a shadow, a piece of another vehicle, and a fleeting thing that no family explains."""
    if final.family.classes[0] == PEDESTRIAN:
        return False
    if track.testimony.verdict is not None:
        return track.testimony.verdict
    life_s = track.moments[-1].time_s - track.born_s
    places = [(m.x, m.y) for m in track.moments if m.time_s >= track.born_s] or [(0.0, 0.0)]
    path_m = math.hypot(*(max(each) - min(each) for each in zip(*places, strict=True)))
    quality = max(close_up.quality for close_up in track.close_ups)
    was_clear = quality > CLEAR_VIEW and final.fit.agreement > FAIR_AGREEMENT
    if not track.proof_px and life_s < FLEETING_S and ((track.is_lost and not was_clear) or path_m < FLEETING_M):
        return False
    if not track.proof_px and track.open_s < min(LEAST_OPEN * life_s, FLEETING_S):
        return False  # it only ever peeped from behind another, as that one's roof rack would
    if track.attached_s > CLINGING_S and quality < GLIMPSED:
        return False  # the top of a tall one can pass for a car that follows it, half hidden
    views = (close_up.view for close_up in final.close_ups)
    if track.attached_s and median(map(bodily, final.fit.edges, views)) < SHADOW_BELOW:
        return False
    fits_well = final.fit.agreement >= GOOD_AGREEMENT
    if final.is_small and max(moment.seen for moment in track.moments) < LEAST_SEEN:
        return False  # any scrap at the picture's edge fits a part of a two-wheeler
    went_alone = fits_well and life_s - track.attached_s > FLEETING_S  # far off, it may only have caught up
    most_attached_s = (SMALL_PIECE if final.is_small and not track.proof_px else PIECE) * life_s
    if (final.is_small or not fits_well) and track.attached_s > most_attached_s and not went_alone:
        return False
    return fits_well or bool(path_m > UNEXPLAINED_PATH_M and final.fit.agreement > LEAST_EVIDENCE)


def is_explained(final: FinalFit) -> bool:
    """Whether its family's outline meets the firm edges that were found."""
    apart, agreement = final.shape.mean[:3] - final.family.mean[:3], final.fit.agreement
    is_odd_size = apart @ inverse(final.family.covariance[:3, :3]) @ apart > ODD_SIZE_SDS**2
    is_poor = is_odd_size or agreement <= GOOD_AGREEMENT
    allowed = MOST_MISFIT * (SURE_MISFIT if agreement > SURE_AGREEMENT else POOR_MISFIT if is_poor else 1)
    # The road shows through a two-wheeler, so its edges are not all on its outline.
    return final.fit.misfit <= allowed * (2 if final.is_small else 1) and agreement >= LEAST_AGREEMENT
