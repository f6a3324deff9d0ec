"""The background model, and the evidence that comparing a frame with it gives."""

import math
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tracker.foreground.empty_road import EmptyRoad
from tracker.foreground.light import BAND_ROWS, Light
from tracker.foreground.steady import Steadier, enlarged, steadied, swayed_out, warped
from tracker.foreground.subtract import LUMA, NOISE, compare, learn, learn_detail, learning_rates, mark_texture
from tracker.video.frame import Frame

Box = tuple[int, int, int, int]  # left, top, right, bottom

FOLLOW_S = 3.0  # how quickly pixels that match the background are followed
ABSORB_S = 12.0  # and those that differ, where no vehicle accounts for it
LEARN_EVERY = 6  # each frame teaches one row in this many
DETAIL_STRIPS, DETAIL_EVERY = 16, 3
DETAIL_RATE = 128  # out of 255, each time a strip's turn comes
LANDMARKS_EVERY_S = 4.0
MARGIN, SPARED_MARGIN = np.ones((5, 5), np.uint8), np.ones((9, 9), np.uint8)
SPARED_LESSONS = 13  # one in this many teaches a spared region


@dataclass(frozen=True)
class Evidence:
    """One frame against the background, at the working size and in the scene's steady coordinates."""

    frame: Frame
    planes: np.ndarray  # Y, U, V
    code: np.ndarray  # see codes.py
    backdrop: np.ndarray  # the luma that the empty scene would have now
    tint: np.ndarray  # (2, height, width): change of colour that a shadow would not explain, about 128
    sway: np.ndarray | None  # 2 x 3, from the scene's working pixels to this frame's; None if it has not moved
    mirror: np.ndarray | None = None  # 1 where a wet road's reflections have been taken out

    @property
    def luma(self) -> np.ndarray:
        return self.planes[0]

    @cached_property
    def full_sway(self) -> np.ndarray:
        """The same between full-size pixels."""
        return np.eye(2, 3) if self.sway is None else enlarged(self.sway, self.code.shape[::-1], self.frame.size)

    @property
    def shift_px(self) -> np.ndarray:
        """How far the middle of the scene has moved in this frame, in full-size pixels."""
        if self.sway is None:
            return np.zeros(2)
        middle = np.divide(self.code.shape[::-1], 2)
        return (self.sway @ [*middle, 1] - middle) * self.frame.size / (2 * middle)


class Background:
    def __init__(self, empty: EmptyRoad, ignored: np.ndarray) -> None:
        """`ignored` is at the working size."""
        planes = empty.planes
        self.black = 0.0 if empty.full_range else 16.0
        self.size = planes.shape[2], planes.shape[1]
        self._model = np.empty((4, *planes.shape[1:]), np.float32)
        self._model[:NOISE] = planes - np.array([self.black, 128, 128])[:, None, None]
        np.maximum(self._model[LUMA], 0, out=self._model[LUMA])
        self._model[NOISE] = empty.noise
        self._detail = empty.detail.copy()
        self._ignored = ignored
        self._busy = ignored
        self._light = Light(self.size)
        self._steadier = Steadier(planes[0])
        self._landmarks_s = -np.inf
        self._lessons = 0
        self._spared: list[tuple[float, tuple[slice, slice], np.ndarray]] = []
        self.is_frozen = False  # while the picture may not be of the scene at all

    def subtract(self, frame: Frame, planes: np.ndarray, peek: bool = False) -> Evidence:
        """With `peek` the frame leaves no trace, so asking for masks changes no result."""
        steadier, light = (copy(self._steadier), copy(self._light)) if peek else (self._steadier, self._light)
        sway = steadier.measure(planes[0], self._busy)
        unseen = self._ignored
        if sway is not None:
            planes = steadied(planes, sway)
            unseen = unseen | swayed_out(sway, self.size)
        light.measure(planes[0], self._model[LUMA], self.black, self._busy | unseen)
        out = np.empty((5, *planes.shape[1:]), np.uint8)
        compare(planes, self._model, light.gain, self.black, out)
        mark_texture(out[0], out[4], planes[0], unseen)
        return Evidence(frame, planes, out[0], out[1], out[2:4], sway)

    def learn(self, evidence: Evidence, covered: np.ndarray, elapsed_s: float) -> None:
        """Learn everywhere but under `covered`, so that a queue never fades into the road."""
        self._spared = [place for place in self._spared if place[0] > evidence.frame.time_s]
        if self._lessons % SPARED_LESSONS:
            for _, window, region in self._spared:
                covered[window] |= region
        self._busy = covered
        same, changed = (math.ceil(255 * -math.expm1(-LEARN_EVERY * elapsed_s / s)) for s in (FOLLOW_S, ABSORB_S))
        rows, shares = (self._lessons % LEARN_EVERY, LEARN_EVERY), np.empty_like(covered)
        learning_rates(evidence.code, self._busy, same, changed, rows, shares)
        learn(evidence.planes, self._model, self._light.gain, self.black, shares, rows)
        if self._lessons % DETAIL_EVERY == 1:
            self._learn_detail(evidence, self._lessons // DETAIL_EVERY % DETAIL_STRIPS)
        self._lessons += 1
        if evidence.frame.time_s - self._landmarks_s > LANDMARKS_EVERY_S:
            self._landmarks_s = evidence.frame.time_s
            self._steadier.refer_to(evidence.backdrop)

    def spare(self, window: tuple[slice, slice], region: np.ndarray, until_s: float) -> None:
        """Learn a region only slowly for now: something stands there that may yet prove to be a vehicle."""
        self._spared.append((until_s, window, cv2.dilate(region, SPARED_MARGIN)))

    def replace(self, evidence: Evidence, window: tuple[slice, slice], where: np.ndarray) -> None:
        """Take the picture as background at once, where `where` is set in the window: a vehicle has left."""
        if self.is_frozen:
            return
        rates = np.zeros_like(evidence.code)
        rates[window] = 255 * where
        learn(evidence.planes, self._model, self._light.gain, self.black, rates, (0, 1))

    def close_up(self, evidence: Evidence, box: Box) -> tuple[np.ndarray, np.ndarray, Box]:
        """The frame's and the background's luma at full size over a box of working pixels, and their full-size box."""
        left, top, right, bottom = box
        full = self._full_box(box)
        gain = float(self._light.gain[(top + bottom) // 2 // BAND_ROWS, (left + right) // 2])
        backdrop = cv2.convertScaleAbs(
            self._detail[full[1] : full[3], full[0] : full[2]], None, gain, self.black * (1 - gain)
        )
        luma = self._full_luma(evidence, full)
        if evidence.mirror is not None:
            mirror = cv2.resize(
                evidence.mirror[top:bottom, left:right], luma.shape[::-1], interpolation=cv2.INTER_NEAREST
            )
            cv2.copyTo(backdrop, mirror, luma)
        return luma, backdrop, full

    def _full_box(self, box: Box) -> Box:
        across, down = self._detail.shape[1] / self.size[0], self._detail.shape[0] / self.size[1]
        return round(box[0] * across), round(box[1] * down), round(box[2] * across), round(box[3] * down)

    def _full_luma(self, evidence: Evidence, box: Box) -> np.ndarray:
        if evidence.sway is None:
            return np.array(evidence.frame.y[box[1] : box[3], box[0] : box[2]])
        return warped(evidence.frame.y, evidence.full_sway, box)

    def _learn_detail(self, evidence: Evidence, strip: int) -> None:
        top, bottom = (self.size[1] * k // DETAIL_STRIPS for k in (strip, strip + 1))
        box = self._full_box((0, top, self.size[0], bottom))
        size = int(box[2]), int(box[3] - box[1])
        if size[1] > 0:
            busy = cv2.dilate(self._busy[top:bottom], MARGIN)
            clear = ((evidence.code[top:bottom] | busy) == 0) * np.uint8(DETAIL_RATE)
            rates, gain = (
                cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST)
                for plane in (clear, self._light.gain[top // BAND_ROWS : -(-bottom // BAND_ROWS)])
            )
            luma = self._full_luma(evidence, box)
            learn_detail(luma, self._detail[box[1] : box[3]], rates, gain, self.black)
