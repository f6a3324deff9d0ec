"""Pictures in, an MP4 file that browsers play out."""

from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from tracker.video.frame import Frame

TICKS_PER_S = 90_000
USUAL_RATE = 25  # only steers the encoder's choices; times come from the caller


def canvas(frame: Frame) -> np.ndarray:
    """A frame in BGR, to draw on and write. Colour is halved again then, so it need not be smoothed as in `to_bgr`."""
    if frame.full_range or frame.y.shape != (2 * frame.u.shape[0], 2 * frame.u.shape[1]):
        return frame.to_bgr()
    return cv2.cvtColorTwoPlane(frame.y, cv2.merge([frame.u, frame.v]), cv2.COLOR_YUV2BGR_NV12)


class VideoWriter:
    """Writes H.264 in yuv420p, with its index first. An odd width or height gains one repeated column or row.

    `quality` is x264's constant rate factor (lower is better and larger), and `preset` its trade of speed for size.
    A file that cannot be written raises OSError.
    """

    def __init__(
        self, path: Path, size: tuple[int, int], pixel_aspect: float = 1.0, quality: int = 23, preset: str = "veryfast"
    ) -> None:
        self._size = size
        self._last_tick = -1
        self._container = av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "+faststart"})
        # Without reordered frames, the MP4's duration is right however uneven the times are.
        options = {"crf": str(quality), "preset": preset, "bf": "0"}
        self._stream = self._container.add_stream("libx264", USUAL_RATE, options)
        codec = self._stream.codec_context
        codec.width, codec.height = (side + side % 2 for side in size)
        codec.pix_fmt = "yuv420p"
        codec.time_base = Fraction(1, TICKS_PER_S)
        codec.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(1000)
        codec.colorspace, codec.color_range = Colorspace.ITU601, ColorRange.MPEG  # what OpenCV converts to
        codec.thread_type = "AUTO"
        self._container.start_encoding()

    def write(self, bgr: np.ndarray, time_s: float) -> None:
        """Adds a picture, to be shown from `time_s` on."""
        width, height = self._size
        if bgr.shape != (height, width, 3):
            raise ValueError(f"Expected a BGR picture of {width}x{height}, not an array of shape {bgr.shape}.")
        if width % 2 or height % 2:
            bgr = cv2.copyMakeBorder(bgr, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        planes = np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420), np.uint8)
        picture = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        self._last_tick = picture.pts = max(round(time_s * TICKS_PER_S), self._last_tick + 1)
        self._container.mux(self._stream.encode(picture))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        with self._container:
            self._container.mux(self._stream.encode())
