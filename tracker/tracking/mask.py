"""A frame's foreground as a picture: 255 moving, 50 shadow, 0 background."""

import cv2
import numpy as np

from tracker.fitting.search import SHADOW_ODDS
from tracker.fitting.view import FRONT, SHADE
from tracker.foreground.codes import BRIGHTER, CAST, LEVEL_BITS, PATCH, ROAD
from tracker.tracking.stage import Stage

MOVING, SHADOW = 255, 50
# How far the fitted shapes sway the pixels' own odds, inside and outside them.
INSIDE_ODDS, OUTSIDE_ODDS = 2.0, -0.8


def foreground_mask(stage: Stage, size: tuple[int, int]) -> np.ndarray:
    evidence, odds, shade = stage.evidence, stage.setting.odds.astype(np.float32), stage.cover[SHADE]
    inside = stage.cover[FRONT] > 0
    ground = np.where(inside | (shade == 0), ROAD, np.where(shade > 1, CAST, PATCH))
    moving = (
        cv2.GaussianBlur(odds[ground, evidence.code] + np.where(inside, INSIDE_ODDS, OUTSIDE_ODDS), (0, 0), 1.2) > 0
    )
    darker = (evidence.code & LEVEL_BITS) > BRIGHTER
    shadow = darker & ((shade > 0) | (odds[SHADOW_ODDS, evidence.code] > 1))
    mask = np.where(moving, np.uint8(MOVING), shadow * np.uint8(SHADOW))
    mask = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if evidence.sway is None:
        return mask
    return cv2.warpAffine(mask, evidence.full_sway, size, flags=cv2.INTER_NEAREST)
