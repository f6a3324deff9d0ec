"""Foreground that no vehicle or shadow accounts for proposes new vehicles."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tracker.fitting.measure import Care
from tracker.foreground.background import Evidence
from tracker.geometry.camera import Camera
from tracker.geometry.lens import ground_point, pixels_per_metre
from tracker.tracking.body import Body
from tracker.tracking.first_motion import BODY_HEIGHT_M, Motion
from tracker.tracking.motion import FITTED, SPEED
from tracker.tracking.placing import CAR_BULK, Trial, car_area_px, moves_as_one, try_out
from tracker.tracking.stage import Stage
from tracker.tracking.support import CASTER_M, SHADOW_BELOW, bodily, unexplained

SMALLEST_CAR = 0.032  # the root of its silhouette's area, as a share of the picture's height
SMALLEST_BLOB = 0.1  # of a car's silhouette there
RETRY_S = 0.25
RETRY_CELL_PX, MARGIN_PX = 12, 4
MOST_TRIES = 4  # in one frame


class Blob(NamedTuple):
    window: tuple[slice, slice]  # of the working picture, with a margin
    region: np.ndarray  # 1 on its pixels in the window
    cell: tuple[int, int]
    pixels: np.ndarray  # (n, 2), from top to bottom, every other pixel each way
    ground_m: np.ndarray
    area_px: float
    cars: float  # its area, in cars


class Births:
    def __init__(self, camera: Camera, bodies: Sequence[Body], care: Care) -> None:
        self._bodies, self._care = bodies, care
        width, height = camera.image_size
        self._retry_s = np.full((height // RETRY_CELL_PX + 1, width // RETRY_CELL_PX + 1), -np.inf)
        self._turn = 0
        self.smallest_px = (SMALLEST_CAR * min(height, width)) ** 2

    def blobs(self, stage: Stage, least_px: float = 0.0) -> Iterator[Blob]:
        """Unexplained regions that are large enough and have not just been tried, largest first."""
        seeds = unexplained(stage.evidence.code, stage.cover, stage.setting.odds)
        seeds = cv2.morphologyEx(seeds, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        seeds = cv2.morphologyEx(seeds, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        contours = cv2.findContours(seeds, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        boxes = sorted(
            ((cv2.boundingRect(contour), k) for k, contour in enumerate(contours)), key=lambda b: -b[0][2] * b[0][3]
        )
        tries = 0
        for (left, top, wide, tall), k in boxes:
            if 4 * wide * tall < max(0.5 * self.smallest_px, least_px):
                return
            cell = (2 * top + tall) // RETRY_CELL_PX, (2 * left + wide) // RETRY_CELL_PX
            if self._retry_s[cell] > stage.time_s:
                continue
            self._retry_s[cell] = stage.time_s + RETRY_S
            ground_m = np.array(ground_point(stage.setting.lens, 2.0 * left + wide, 2.0 * (top + tall), 0.0))
            if not np.isfinite(ground_m[0]):
                continue
            car_px = car_area_px(stage.setting.lens, ground_m)
            if (
                min(3 * car_px, max(car_px, 2 * wide * tall)) < self.smallest_px
                or 4 * wide * tall < SMALLEST_BLOB * car_px
            ):
                continue
            inside = cv2.drawContours(
                np.zeros((tall, wide), np.uint8), contours, k, 1, cv2.FILLED, offset=(-left, -top)
            )
            inside = cv2.bitwise_and(inside, seeds[top : top + tall, left : left + wide])
            if 4 * (area := cv2.countNonZero(inside)) < 0.7 * SMALLEST_BLOB * car_px:
                continue
            pixels = 2.0 * (cv2.findNonZero(inside).reshape(-1, 2) + (left, top))
            above, before = min(2 * top, MARGIN_PX), min(2 * left, MARGIN_PX)
            window = np.s_[
                2 * top - above : 2 * (top + tall) + MARGIN_PX, 2 * left - before : 2 * (left + wide) + MARGIN_PX
            ]
            region = np.zeros_like(stage.evidence.code[window])
            region[above : above + 2 * tall : 2, before : before + 2 * wide : 2] = inside
            yield Blob(window, region, cell, pixels, ground_m, 4 * area, 4 * area / car_px)
            if (tries := tries + 1) == MOST_TRIES:
                return

    def postpone(self, blob: Blob, until_s: float) -> None:
        self._retry_s[blob.cell] = until_s

    def nearest_part(self, blob: Blob, lens: np.ndarray) -> np.ndarray:
        """A blob may be a whole queue: these are its pixels within about a car of its lowest point."""
        scale = pixels_per_metre(lens, blob.ground_m[0], blob.ground_m[1], BODY_HEIGHT_M)
        pixels = blob.pixels
        self._turn += 1
        if blob.cars > 1.5 and self._turn % 2:
            # The lowest vehicle may be one that cannot be placed, so every other try starts somewhere else.
            pixels = pixels[
                np.abs(pixels[:, 0] - pixels[int(self._turn * 0.309 % 1 * len(pixels)), 0]) < 0.7 * scale + 1
            ]
        foot = np.sort(pixels[-max(len(pixels) // 20, 1) :], axis=0)[len(pixels) // 40]
        wide_m = 2.0 if blob.cars > 1.5 and self._turn % 4 < 2 else 4.0
        across, down = blob.pixels.T
        near = blob.pixels[(np.abs(across - foot[0]) < wide_m * scale) & (np.abs(down - foot[1]) < 2.5 * scale)]
        return near if len(near) > 8 else blob.pixels

    def propose(self, stage: Stage, blob: Blob, pixels: np.ndarray, motion: Motion, before: Evidence) -> Trial | None:
        """The family and pose that best explain the nearest part of a blob."""
        unit_px = car_area_px(stage.setting.lens, blob.ground_m)
        sds = (
            1.0,
            min(np.hypot(motion.heading_sd, 0.08), 0.6),
            np.hypot(motion.speed_sd_ms, 0.15 * motion.speed_ms) + 0.3,
        )
        u, v = pixels.mean(0)
        start_m = np.array(ground_point(stage.setting.lens, u, v, BODY_HEIGHT_M))
        if not np.isfinite(start_m[0]):
            return None
        best = None
        for body in self._bodies:
            cars = np.exp(2 / 3 * (body.bulk - CAR_BULK))
            # A car is always tried, as a blob may be a piece of one or a row of them.
            too_small = cars < 0.5 and (blob.cars > 0.7 or not 0 < motion.speed_ms < body.top_speed_ms)
            if too_small or (cars > 1.2 and blob.cars < 0.5 * cars) or (cars > 2 and motion.speed_ms < 1):
                continue
            state, covariance = body.state(start_m, motion.heading, motion.speed_ms, sds)
            slides = (0.7, 0.2) if cars < 2 else (0.7, 0.35, 0.15)
            trial = try_out(stage, body, state, covariance, self._care, unit_px, slides=slides)
            is_best = (best is None or trial.score > best.score) and is_plausible(trial)
            if is_best and (cars < 2 or moves_as_one(trial, stage, before)):
                best = trial
        return None if best and _is_shadow(best, stage) else best


def _is_shadow(trial: Trial, stage: Stage) -> bool:
    has_caster = trial.gaps_m.min(initial=np.inf) < CASTER_M
    return has_caster and bodily(trial.outline, stage.view_for(trial.state[FITTED:])[0]) < SHADOW_BELOW


def is_plausible(trial: Trial) -> bool:
    is_clear = trial.gaps_m.min(initial=0) > -0.3 and trial.own_px > 0.3 * trial.area_px
    least_agreement = 0.3 if trial.state[SPEED] else 0.5 if trial.score > 0.4 else 0.6
    return is_clear and trial.filled > 0.4 and trial.agreement > least_agreement and trial.score > 0
