"""Each passage's lane: from the scene's outlines, or else from where the traffic runs."""

import numpy as np
import pandas as pd

from tracker.calibrate.scene import Lane
from tracker.geometry.camera import Camera
from tracker.study.passages import STREAM

OUTSIDE = "outside lanes"
NARROWEST_LANE_M = 2.4
WIDEST_ROAD_M = 100.0
BIN_M, WANDER_M = 0.1, 0.5
LEAST_LANE_SHARE = 0.03  # of the busiest lane; less is vehicles that stray
DEEPEST_SHOULDER = 0.7  # between two lanes the traffic thins to under this share of the lesser


def assign_lanes(passages: pd.DataFrame, lanes: list[Lane], camera: Camera | None) -> pd.Series:
    """At a line that no outline covers, lanes are found, and numbered from the driver's left."""
    names = pd.Series(OUTSIDE, passages.index, dtype=object)
    if camera and lanes:
        from matplotlib.path import Path as Outline  # slow to load, and few scenes outline their lanes

        pixels = camera.image_from_ground(passages[["x_m", "y_m"]].to_numpy())
        for lane in reversed(lanes):
            names[Outline(lane.pixels).contains_points(pixels)] = lane.name
    for _, stream in passages[[*STREAM, "class", "x_m", "y_m", "towards_x", "towards_y"]].groupby(STREAM):
        if (names[stream.index] == OUTSIDE).all():
            along_x, along_y = stream[["towards_x", "towards_y"]].mean()
            rightward_m = ((stream.x_m * along_y - stream.y_m * along_x) / (np.hypot(along_x, along_y) or 1)).to_numpy()
            borders_m = lane_borders(rightward_m[stream["class"] != "bicycle"])
            names[stream.index] = (borders_m.searchsorted(rightward_m) + 1).astype(str)
    return names.astype(str)


def lane_borders(across_m: np.ndarray) -> np.ndarray:
    """The places between the crests of the traffic's density across the road."""
    if not len(across_m):
        return across_m
    edges_m = np.median(across_m) + np.arange(-WIDEST_ROAD_M / 2, WIDEST_ROAD_M / 2, BIN_M)
    blur = np.exp(-0.5 * (np.arange(-4 * WANDER_M, 4 * WANDER_M + BIN_M / 2, BIN_M) / WANDER_M) ** 2)
    density = np.convolve(np.histogram(across_m, edges_m)[0], blur, "same")
    crests: list[int] = []
    for place in np.argsort(-density, kind="stable"):
        if density[place] <= LEAST_LANE_SHARE * density.max():
            break
        is_crest = density[place] >= density[max(place - 1, 0) : place + 2].max()
        if is_crest and all(_are_apart(density, place, crest) for crest in crests):
            crests.append(place)
    centres_m = np.sort(edges_m[crests]) + BIN_M / 2
    return (centres_m[1:] + centres_m[:-1]) / 2


def _are_apart(density: np.ndarray, lesser: int, greater: int) -> bool:
    low, high = sorted((lesser, greater))
    return (high - low) * BIN_M >= NARROWEST_LANE_M and density[low:high].min() < DEEPEST_SHOULDER * density[lesser]
