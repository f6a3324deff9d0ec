"""Makes decoded pictures alike: progressive, 8-bit 4:2:0, upright and of one size."""

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, groupby

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from tracker.video.decoding import Picture
from tracker.video.frame import Frame

Turn = tuple[bool, int, int]  # whether to swap the axes, then the step (1 or -1) down and across
UPRIGHT: Turn = (False, 1, 1)


class Layout:
    """The size, turn and range of a recording's first picture, to which all the others are brought."""

    def __init__(self, first: av.VideoFrame, sample_aspect: Fraction | None = None) -> None:
        self._turn = _turn_of(first) or UPRIGHT
        self._full_range = _is_full_range(first)
        swapped = self._turn[0]
        self.size = (first.height, first.width) if swapped else (first.width, first.height)
        # A wide pixel spans more of the view, so the focal length across is fewer pixels than the one down.
        self.pixel_aspect = float(sample_aspect or 1) ** (-1 if swapped else 1)

    def frames(self, pictures: Iterable[Picture[av.VideoFrame]]) -> Iterator[Picture[Frame]]:
        """Their index and time are left at 0."""
        reformatter, image, frame = VideoReformatter(), None, None
        for picture in _progressive(pictures):
            if picture.image is not image:
                image, frame = picture.image, self._frame(picture.image, reformatter) if picture.image else None
            yield Picture(frame, picture.stamp_s, picture.is_spare)

    def _frame(self, image: av.VideoFrame, reformatter: VideoReformatter) -> Frame:
        turn = _turn_of(image) or self._turn
        width, height = self.size[::-1] if turn[0] else self.size
        full_range = _is_full_range(image)
        alike = (image.width, image.height, full_range) == (width, height, self._full_range)
        if not alike or image.format.name not in ("yuv420p", "yuvj420p"):
            source, target = (ColorRange.JPEG if full else ColorRange.MPEG for full in (full_range, self._full_range))
            matrix = Colorspace.ITU601 if image.format.is_rgb else None
            image = reformatter.reformat(
                image, width, height, "yuv420p", None, matrix, src_color_range=source, dst_color_range=target, threads=1
            )
        y, u, v = (_turned(_view(plane), turn) for plane in image.planes)
        return Frame(0, 0.0, y, u, v, self._full_range)


def _view(plane: VideoPlane) -> np.ndarray:
    rows = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)  # type: ignore[call-overload]
    return rows[:, : plane.width]


def _is_full_range(image: av.VideoFrame) -> bool:
    return image.color_range == ColorRange.JPEG or image.format.is_rgb or image.format.has_palette


def _turn_of(image: av.VideoFrame) -> Turn | None:
    """From the display matrix, which unlike `rotation` also tells of a mirror image."""
    matrix = image.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # (x, y) is shown at (ax + cy, bx + dy)
    swapped = abs(b) > abs(a)
    down, across = (b, c) if swapped else (d, a)
    return swapped, -1 if down < 0 else 1, -1 if across < 0 else 1


def _turned(plane: np.ndarray, turn: Turn) -> np.ndarray:
    swapped, down, across = turn
    if swapped:
        plane = cv2.transpose(plane)
    if down < 0 or across < 0:
        plane = cv2.flip(plane, -1 if down == across else int(across < 0))
    return plane


def _progressive(pictures: Iterable[Picture[av.VideoFrame]]) -> Iterator[Picture[av.VideoFrame]]:
    def interlaced_kind(picture: Picture[av.VideoFrame]) -> tuple[int, int, str] | None:
        image = picture.image
        return (image.width, image.height, image.format.name) if image and image.interlaced_frame else None

    for kind, run in groupby(pictures, interlaced_kind):
        yield from _deinterlaced(run, *kind) if kind else run  # noqa: B031 (only one branch runs)


def _deinterlaced(
    run: Iterable[Picture[av.VideoFrame]], width: int, height: int, pixel_format: str
) -> Iterator[Picture[av.VideoFrame]]:
    """One picture for each pair of fields, at the first field's moment."""
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(width=width, height=height, format=pixel_format, time_base=Fraction(1, 25))
    graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
    stamps_s: deque[float] = deque()
    for picture in chain(run, [None]):
        graph.vpush(picture.image if picture else None)
        if picture:
            stamps_s.append(picture.stamp_s)
        while len(stamps_s) > (1 if picture else 0):  # the filter looks one picture ahead
            yield Picture(graph.vpull(), stamps_s.popleft())
