"""One timed picture, as the planes that decoders produce."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from tracker.errors import InputError

SPARE_SPAN_S = 0.14  # a frame is spare if two that are stored before it are shown this close, one on each side


@dataclass(frozen=True)
class Frame:
    """An upright, progressive, 8-bit picture. Planes may have padded rows; `u` and `v` may be of any smaller size."""

    index: int
    time_s: float
    y: np.ndarray
    u: np.ndarray
    v: np.ndarray
    full_range: bool = False  # whether black is 0 rather than 16
    is_spare: bool = False  # the tracker does not look at it

    @property
    def size(self) -> tuple[int, int]:
        return self.y.shape[1], self.y.shape[0]

    def at(self, index: int, time_s: float, is_spare: bool | None = None) -> "Frame":
        """The same picture at another place in time."""
        is_spare = self.is_spare if is_spare is None else is_spare
        return Frame(index, time_s, self.y, self.u, self.v, self.full_range, is_spare)

    @classmethod
    def from_bgr(cls, image: np.ndarray, time_s: float, index: int = 0) -> Self:
        """From an 8-bit picture as OpenCV holds it: (height, width, 3) in BGR order, or (height, width) grey."""
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
            raise InputError(f"A frame must be uint8, grey or BGR; this one is {image.dtype} of shape {image.shape}.")
        colour = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
        y, v, u = cv2.split(cv2.cvtColor(colour, cv2.COLOR_BGR2YCrCb))
        return cls(index, time_s, y, u, v, full_range=True)

    def to_bgr(self) -> np.ndarray:
        u, v = (cv2.resize(plane, self.size) for plane in (self.u, self.v))
        planes = cv2.merge([self.y, v, u])
        if not self.full_range:
            luma, chroma = 255 / 219, 255 / 224
            stretch = [[luma, 0, 0, -16 * luma], [0, chroma, 0, 128 * (1 - chroma)], [0, 0, chroma, 128 * (1 - chroma)]]
            planes = cv2.transform(planes, np.array(stretch))
        return cv2.cvtColor(planes, cv2.COLOR_YCrCb2BGR)
