"""Find where in a recording there is traffic by daylight, from a fixed number of glimpses however long it is."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import cv2
import numpy as np

from tracker.foreground.turn import until_moved
from tracker.pipeline.stretches import plan_stretches
from tracker.video.footage import Excerpt, Part
from tracker.video.frame import Frame

SPOTS, SPOT_S, GLIMPSE_S = 16, 40.0, 3.0
THUMBNAIL = (96, 54)
DARK_LEVEL, DAYLIGHT_LEVEL = 25.0, 80.0
LIT_SHARE = 0.7  # of the level of a spot's brightest glimpse
CHANGED_LEVELS, BUSY_SHARE = 20, 0.004  # of the picture
QUIET = 0.1  # the score of a bright spot where the glimpses show no traffic, as there may be some between them
LEAST_SCORE = 0.25  # of the best spot's


@dataclass(frozen=True)
class Spot:
    parts: Sequence[Part]  # that follow each other
    start_s: float
    end_s: float
    score: float = 1.0  # from 0 for the dark to 1 for steady traffic by day


def best_spots(parts: Sequence[Part], open_spot: Callable[[Spot], Excerpt]) -> list[Spot]:
    """The spots that are worth tracking, best first. Good ones that touch are joined."""
    spots, opening = [], list[Frame]()
    for spot in _spread(parts):
        frames = list(open_spot(spot).glimpses(0.0, spot.end_s - spot.start_s, GLIMPSE_S, keyframes_only=True))
        # Traffic that was seen after the camera had moved says nothing of the scene's view.
        ours = list(islice(until_moved([*opening, *frames]), len(opening), None))
        is_cut = ours and len(ours) < len(frames)
        spots.append(_scored(replace(spot, end_s=spot.start_s + ours[-1].time_s) if is_cut else spot, ours))
        opening = opening or frames[:2]
    best, joined = max((spot.score for spot in spots), default=0.0), list[Spot]()
    for spot in spots:
        last = joined[-1] if joined else None
        if last and last.end_s == spot.start_s and min(last.score, spot.score) >= best / 2:
            kept = dict.fromkeys([*last.parts, *spot.parts])
            joined[-1] = Spot(list(kept), last.start_s, spot.end_s, max(last.score, spot.score))
        elif spot.score >= LEAST_SCORE * best:
            joined.append(spot)
    return sorted(joined, key=lambda spot: -spot.score)


def _spread(parts: Sequence[Part]) -> Iterator[Spot]:
    spots = []
    for stretch in plan_stretches(parts, 0.0):
        end_s = min(stretch.end_s, stretch.parts[-1].end_s)
        edges_s = np.linspace(stretch.start_s, end_s, max(1, round((end_s - stretch.start_s) / SPOT_S)) + 1).tolist()
        spots += [Spot(stretch.parts, start_s, until_s) for start_s, until_s in pairwise(edges_s)]
    return (spots[k] for k in np.linspace(0, len(spots) - 1, min(SPOTS, len(spots))).round().astype(int))


def _scored(spot: Spot, frames: list[Frame]) -> Spot:
    """With its score, and without a dark opening."""
    small = {frame.time_s: cv2.resize(frame.y[::4, ::4], THUMBNAIL, interpolation=cv2.INTER_AREA) for frame in frames}
    if not small:
        return replace(spot, score=0.0)
    lumas = np.array(list(small.values()), float)
    # Lamps and black borders lie at the two ends of the levels, and the road between them.
    levels = np.percentile(lumas, 60, axis=(1, 2))
    first = int(np.argmax(levels >= min(DAYLIGHT_LEVEL, LIT_SHARE * levels.max())))
    lumas, levels = lumas[first:], levels[first:]
    daylight = np.interp(np.median(levels), [DARK_LEVEL, DAYLIGHT_LEVEL], [0.01, 1.0]) ** 2
    lumas *= (np.median(levels) + 1) / (levels[:, None, None] + 1)
    changed = (np.abs(lumas - np.median(lumas, axis=0)) > CHANGED_LEVELS).mean((1, 2))
    score = float(daylight * max(np.minimum(changed / BUSY_SHARE, 1).mean(), QUIET))
    return replace(spot, start_s=spot.start_s + (list(small)[first] if first else 0.0), score=score)
