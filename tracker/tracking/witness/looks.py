"""Where the detector looks: at the whole picture, and in the room that is left, closely at what is small."""

import itertools

import cv2
import numpy as np

from tracker.detect.boxes import Boxes, area
from tracker.detect.detector import Detector
from tracker.detect.mosaic import Tile
from tracker.foreground.background import Evidence
from tracker.foreground.codes import UNSEEN
from tracker.geometry.camera import resize_pixels

CLEAR_SIDE_PX = 28.0  # in the network's picture; it often misses what is smaller
# A network that misses something at one size often finds it at another, so the whole picture takes these in turn.
SCALES = (1.0, 0.78)
MOST_CROP_SCALE = 1.3
CROP_ZOOM, LEAST_ZOOM = 2.2, 1.4  # over the whole picture's scale
LEAST_STRIP = 0.2  # of the network's side
GAP_PX = 4
CELLS = 48  # across the map of where a closer look is wanted


class Looks:
    """Boxes go in and come out in the scene's working pixels."""

    def __init__(self, detector: Detector, size: tuple[int, int]) -> None:
        self._detector, self._size = detector, size
        self._wanted = np.zeros((CELLS, CELLS), np.float32)
        self._scale, self._turns = min(np.divide(detector.size, size)), itertools.cycle(SCALES)
        self._crop, self._crop_scale = np.zeros(4), 0.0

    def want(self, edges: np.ndarray) -> None:
        """Ask for a closer look at those of these boxes that are small. Wishes add up until they are met."""
        small = edges[np.sqrt(area(edges)) * self._scale < CLEAR_SIDE_PX]
        cells = ((small[:, :2] + small[:, 2:]) / 2 / self._size * CELLS).astype(int).clip(0, CELLS - 1)
        np.add.at(self._wanted, (cells[:, 1], cells[:, 0]), 1)

    def look(self, evidence: Evidence) -> Boxes:
        frame = evidence.frame
        found = self._detector.find(frame, self._tiles(frame.size))
        edges = self._in_scene(found.edges, evidence)
        centres = ((edges[:, :2] + edges[:, 2:]) / 2).clip(0, np.subtract(self._size, 1)).astype(int)
        return Boxes(edges, found.scores).where(evidence.code[centres[:, 1], centres[:, 0]] != UNSEEN)

    def picture(self, evidence: Evidence) -> np.ndarray:
        return self._in_scene(np.array([0, 0, *evidence.frame.size]) - 0.5, evidence)[0]

    def clearness(self, edges: np.ndarray) -> np.ndarray:
        """How large each box was in the last look, where 1 is large enough."""
        is_cropped = (edges[:, :2] > self._crop[:2]).all(1) & (edges[:, 2:] < self._crop[2:]).all(1)
        return np.sqrt(area(edges)) * np.where(is_cropped, self._crop_scale, self._scale) / CLEAR_SIDE_PX

    def _in_scene(self, edges: np.ndarray, evidence: Evidence) -> np.ndarray:
        corners = resize_pixels(edges.reshape(-1, 2), evidence.frame.size, self._size)
        if evidence.sway is not None:
            back = cv2.invertAffineTransform(evidence.sway)
            corners = corners @ back[:, :2].T + back[:, 2]
        return corners.reshape(-1, 4)

    def _tiles(self, frame_size: tuple[int, int]) -> list[Tile]:
        full, room = np.array(frame_size), np.array(self._detector.size)
        scale = min(*room / full, 1.0) * next(self._turns)
        self._scale = scale * frame_size[0] / self._size[0]
        whole = np.maximum(np.round(full * scale), 1).astype(int)
        tiles = [Tile((0, 0, *frame_size), (0, 0, whole[0], whole[1]))]
        corner = np.where(np.arange(2) == np.argmax(room - whole), whole + GAP_PX, 0)
        crop_scale, self._crop = min(CROP_ZOOM * scale, MOST_CROP_SCALE), np.zeros(4)
        if min((room - corner) / room) < LEAST_STRIP or crop_scale < LEAST_ZOOM * scale or not self._wanted.any():
            return tiles
        sides = np.minimum((room - corner) / crop_scale, full).astype(int)
        # The best window has the most wishes, and has them near its middle.
        across, down = (np.hanning(int(side) // 2 * 2 + 3)[1:-1] ** 0.3 for side in 0.85 * sides / full * CELLS)
        worth = cv2.sepFilter2D(self._wanted, -1, across, down, borderType=cv2.BORDER_CONSTANT)
        middle = (np.array(cv2.minMaxLoc(worth)[3]) + 0.5) / CELLS * full
        start = np.clip(middle - sides / 2, 0, full - sides).astype(int) & -2
        window = np.concatenate([start, start + sides])
        left, top, right, bottom = np.round(window / np.tile(full, 2) * CELLS).astype(int)
        self._wanted[top:bottom, left:right] = 0
        self._crop, self._crop_scale = window * np.tile(self._size / full, 2), self._scale * crop_scale / scale
        return [*tiles, Tile(tuple(window), tuple(np.append(corner, room)))]
