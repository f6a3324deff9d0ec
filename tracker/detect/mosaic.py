"""Several parts of a frame side by side in one picture, so that one run of the network sees them all."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tracker.detect.boxes import PERSON, Boxes, area, overlap
from tracker.detect.network import GREY
from tracker.video.frame import Frame

SAME_THING = 0.55  # boxes that overlap by more are of one thing
MOST_BOXES = 1000
CUT_PX = 2.5  # in the mosaic: a box this near the side of a crop may be of a piece

Rectangle = tuple[int, int, int, int]  # left, top, right, bottom


class Tile(NamedTuple):
    window: Rectangle  # of the frame
    place: Rectangle  # in the mosaic


def mosaic(frame: Frame, tiles: Sequence[Tile], size: tuple[int, int]) -> np.ndarray:
    """BGR. Each window is scaled before its colours are converted, which costs far less."""
    picture = np.full((size[1], size[0], 3), GREY, np.uint8)
    for window, (left, top, right, bottom) in tiles:
        y, u, v = (
            _cut(plane, window, frame.size, (right - left, bottom - top)) for plane in (frame.y, frame.u, frame.v)
        )
        picture[top:bottom, left:right] = Frame(0, 0.0, y, u, v, frame.full_range).to_bgr()
    return picture


def in_frame(boxes: Boxes, tiles: Sequence[Tile], frame_size: tuple[int, int]) -> Boxes:
    """One box for each thing that the mosaic shows whole, in the frame's pixels."""
    boxes = boxes.where(np.argsort(-boxes.scores.max(1), kind="stable")[:MOST_BOXES])
    centres, found = (boxes.edges[:, :2] + boxes.edges[:, 2:]) / 2, []
    for window, place in np.array(tiles):
        own = boxes.where(((centres >= place[:2]) & (centres < place[2:])).all(1))
        edges = np.clip(own.edges, np.tile(place[:2], 2), np.tile(place[2:], 2))
        is_cut = (np.abs(edges - place) < CUT_PX) & (window != (0, 0, *frame_size))
        scale = np.tile((window[2:] - window[:2]) / (place[2:] - place[:2]), 2)
        moved = (edges - np.tile(place[:2], 2)) * scale + np.tile(window[:2], 2) - 0.5
        found.append(Boxes(moved, own.scores).where(~is_cut.any(1) & (area(edges) > 0.5 * area(own.edges))))
    return _merged(Boxes(*map(np.concatenate, zip(*found, strict=True))))


def _cut(plane: np.ndarray, window: Rectangle, frame_size: tuple[int, int], size: tuple[int, int]) -> np.ndarray:
    left, top, right, bottom = np.multiply(window, np.tile(np.divide(plane.shape[::-1], frame_size), 2))
    part = plane[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))]
    while part.shape[1] > 2 * size[0] and part.shape[0] > 2 * size[1]:
        part = cv2.resize(part, (part.shape[1] // 2, part.shape[0] // 2))
    return cv2.resize(part, size)


def _merged(boxes: Boxes) -> Boxes:
    """The best box of each group, moved to the group's mean. A rider and the machine both stay."""
    best, is_person = boxes.scores.max(1), boxes.scores.argmax(1) == PERSON
    left, edges, scores = np.argsort(-best, kind="stable"), [], []
    while len(left):
        same = (overlap(boxes.edges[left[:1]], boxes.edges[left])[0] > SAME_THING) & (
            is_person[left] == is_person[left[0]]
        )
        same[0] = True
        edges.append(np.average(boxes.edges[left[same]], 0, best[left[same]] ** 2))
        scores.append(boxes.scores[left[same]].max(0))
        left = left[~same]
    return Boxes(np.reshape(edges, (-1, 4)), np.reshape(scores, (-1, boxes.scores.shape[1])))
