"""Keep full-size crops of a vehicle along its way, for the fit to all its views."""

import cv2
import numpy as np

from tracker.fitting.outline import LOG_SIZE, bounds
from tracker.fitting.view import View
from tracker.foreground.background import Background
from tracker.tracking.cover import PATCH
from tracker.tracking.stage import Stage
from tracker.tracking.track import CloseUp, Track

FEW_CLOSE_UPS, ENOUGH_CLOSE_UPS, MOST_CLOSE_UPS = 3, 8, 24
WORTH_KEEPING = 0.2  # of the best quality so far; the final fit would hardly ever choose a poorer view
FIRST_SPACING_M = 1.0
SPACING_PX_M = 150.0
LONGEST_SHUTTER_S = 1 / 30
MARGIN = 0.22  # of the outline's size
# Past this the model's own error is many pixels, and a crop is halved.
LARGEST_CROP_PX = 450 * 450


def keep_close_up(track: Track, stage: Stage, background: Background, keep_frame: bool) -> None:
    moment = track.moments[-1]
    if moment.seen < 0.2 or moment.time_s != stage.time_s:
        return
    # A metre of road is worth fewer pixels the farther off it is.
    spacing_m = max(FIRST_SPACING_M * 2**track.thinnings, SPACING_PX_M / (track.area_px + 1) ** 0.5)
    if len(track.close_ups) < FEW_CLOSE_UPS:  # it may creep, or soon be hidden
        spacing_m = min(spacing_m, FIRST_SPACING_M) if track.close_ups else 0.0
    if abs(track.driven_m - track.last_close_up_m) < spacing_m:
        return
    quality = moment.seen**3 * min(track.shown_px**0.5, 110.0)
    best = max((kept.quality for kept in track.close_ups), default=0.0)
    if quality < WORTH_KEEPING * best and len(track.close_ups) > ENOUGH_CLOSE_UPS:
        return
    evidence, (left, top, right, bottom) = stage.evidence, _crop_box(track, stage, background.size)
    if min(right - left, bottom - top) < 6:
        return
    luma, backdrop, full = background.close_up(evidence, (left, top, right, bottom))
    shrink = 1
    while luma.size > LARGEST_CROP_PX:
        luma, backdrop = (
            cv2.resize(plane[: len(plane) & -2, : plane.shape[1] & -2], None, fx=0.5, fy=0.5)
            for plane in (luma, backdrop)
        )
        shrink *= 2
    across, down = (full / small / shrink for full, small in zip(evidence.frame.size, background.size, strict=True))
    zoom = (across, across / 2 - 0.5 - full[0] / shrink, down, down / 2 - 0.5 - full[1] / shrink)
    tint, code, cover, planes = (
        np.array(array[..., top:bottom, left:right])
        for array in (evidence.tint, evidence.code, stage.cover, evidence.planes)
    )
    view = View(
        luma,
        backdrop,
        zoom,
        tint,
        code,
        cover,
        (float(left), float(top)),
        track.slot,
        track.nearer,
        stage.shade,
        track.flow_px_s * LONGEST_SHUTTER_S,
    )
    if keep_frame and quality >= best:
        track.best_frame = evidence.frame
    track.close_ups.append(
        CloseUp(
            evidence.frame.index,
            stage.time_s,
            view,
            quality,
            planes,
            track.body.family,
            track.parameters[LOG_SIZE:].copy(),
        )
    )
    track.last_close_up_m = track.driven_m
    if len(track.close_ups) > MOST_CLOSE_UPS:
        del track.close_ups[1::2]
        track.thinnings += 1


def _crop_box(track: Track, stage: Stage, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """Round the vehicle and its shadow, in working pixels."""
    left, top, right, bottom = track.box
    across, down = MARGIN * min(right - left, size[0]) + 6, MARGIN * min(bottom - top, size[1]) + 6
    left, top, right, bottom = bounds(track.figure[:PATCH])
    return (
        int(min(max(left - across, 0), size[0])),
        int(min(max(top - down, 0), size[1])),
        int(min(max(right + across, 0), size[0])),
        int(min(max(bottom + down, 0), size[1])),
    )
