"""What the tracker hands out. Metres are the camera's own: see `Camera.metric` and `Camera.origin_m`."""

from dataclasses import dataclass

import numpy as np

CLASSES = ("car", "van", "pickup", "bus", "truck", "motorcycle", "bicycle", "unknown")


@dataclass(frozen=True)
class Trajectory:
    """A vehicle's smoothed path: one row for every frame from its first to its last."""

    frame: np.ndarray
    time_s: np.ndarray
    position_m: np.ndarray  # (n, 2): the centre of the footprint
    heading_rad: np.ndarray  # where the nose points
    speed_ms: np.ndarray  # negative when reversing
    speed_sd_ms: np.ndarray
    ground_px: np.ndarray  # (n, 2): the centre of the footprint in the scene's pixels, where its lines are
    box_px: np.ndarray  # (n, 4): left, top, right, bottom in that frame's own pixels, clipped to the picture
    shift_px: np.ndarray  # (n, 2): the camera's sway; add it to scene pixels to get that frame's


@dataclass(frozen=True)
class Outlines:
    """Where the vehicle's edge was found in its best views, so that it can be fitted again without the video."""

    frame: np.ndarray  # (views,)
    points: np.ndarray  # (views, points, 3), float32: u and v in scene pixels, and a weight that is 0 if unseen


@dataclass(frozen=True)
class Vehicle:
    """A vehicle that has left, measured from all its views."""

    vehicle_id: int
    vehicle_class: str  # one of CLASSES
    body_style: str  # a car's style, or "rigid" or "articulated" for a truck; empty if unsure or neither
    confidence: float  # in the class, from 0 to 1
    towing: bool
    colour: str
    unexplained: bool  # no family of the model fits it
    family: str
    size_m: np.ndarray  # length, width, height
    size_sd_m: np.ndarray
    weights: np.ndarray  # of the family's modes, in standard deviations
    covariance: np.ndarray  # of the logarithms of the size, then the weights
    path: Trajectory
    measured_frames: tuple[int, int]  # the stretch where it was whole and large enough to measure
    speed_ms: float  # distance over time on that stretch
    speed_sd_ms: float
    outlines: Outlines
    picture: np.ndarray | None = None  # BGR: its best view with the fitted shape, if pictures were asked for
    appearance: np.ndarray | None = None  # see appearance.py
    timed_by_lamps: bool = False  # its body was not seen, so its size is only the usual one


@dataclass(slots=True)
class Sighting:
    """A vehicle in the current frame, as estimated so far."""

    vehicle_id: int
    family: str
    position_m: np.ndarray
    heading_rad: float
    speed_ms: float
    size_m: np.ndarray
    outline_px: np.ndarray  # (points, 2) in this frame's pixels


@dataclass(frozen=True)
class Step:
    """The outcome of one frame."""

    current: list[Sighting]
    finished: list[Vehicle]
    is_fresh: bool = True  # if not, the frame was passed over, and `current` is of an earlier one
