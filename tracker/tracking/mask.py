"""A frame's foreground as a picture: 255 moving, 50 shadow, 0 background."""

import cv2
import numpy as np

from tracker.fitting.search import SHADOW_ODDS
from tracker.fitting.view import FRONT, SHADE
from tracker.foreground.codes import BRIGHTER, CAST, CODES, LEVEL_BITS, PATCH, ROAD
from tracker.tracking.stage import Stage

MOVING, SHADOW = 255, 50
# How far the fitted shapes sway the pixels' own odds, inside and outside them.
INSIDE_ODDS, OUTSIDE_ODDS = 2.0, -1.3
BLUR_PX = 1.2

# Each pixel's row in the tables below: what the ground would show, by the shade plane's value, or that it is inside.
_INSIDE = 3
_GROUNDS = np.array([ROAD, PATCH, *[CAST] * 254], np.uint8)


def foreground_mask(stage: Stage, size: tuple[int, int]) -> np.ndarray:
    evidence, odds, shade = stage.evidence, stage.setting.odds, stage.cover[SHADE]
    rows = np.where(stage.cover[FRONT], np.uint8(_INSIDE), cv2.LUT(shade, _GROUNDS))
    swayed = np.vstack([odds[[ROAD, PATCH, CAST]] + OUTSIDE_ODDS, odds[ROAD] + INSIDE_ODDS]).astype(np.float32)
    moving = cv2.GaussianBlur(_look_up(swayed, rows, evidence.code), (0, 0), BLUR_PX) > 0
    darker = (np.arange(CODES) & LEVEL_BITS) > BRIGHTER
    shadows = np.array([darker & (odds[SHADOW_ODDS] > 1), darker]) * np.uint8(SHADOW)
    mask = _look_up(shadows, shade > 0, evidence.code) | moving * np.uint8(MOVING)
    mask = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if evidence.sway is None:
        return mask
    return cv2.warpAffine(mask, evidence.full_sway, size, flags=cv2.INTER_NEAREST)


def _look_up(table: np.ndarray, rows: np.ndarray, code: np.ndarray) -> np.ndarray:
    """`table[rows, code]`, by the quicker way that bytes allow."""
    return cv2.LUT(rows * np.uint8(CODES) + code, np.resize(table, 256))
