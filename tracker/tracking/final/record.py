"""Make the record of a vehicle from its final fit."""

from collections import defaultdict
from statistics import median

import numpy as np

from tracker.compiled import kernel
from tracker.fitting.outline import posed
from tracker.fitting.refit import CLOSE
from tracker.geometry.camera import Camera, resize_pixels
from tracker.geometry.lens import lens_of, project
from tracker.shape.draw import draw_shape
from tracker.shape.mesh import COARSE, FINE, Mesh
from tracker.shape.model import ShapeModel
from tracker.tracking.final.appearance import appearance
from tracker.tracking.final.deviations import camera_doubt, path_doubt
from tracker.tracking.final.fit import FinalFit
from tracker.tracking.final.identify import colour_name
from tracker.tracking.final.phantoms import is_explained
from tracker.tracking.records import Outlines, Trajectory, Vehicle
from tracker.tracking.track import Track

SURE_CLASS = 0.5
SURE_STYLE = 0.4
PINNED_M, LINGERING_S, MOSTLY = 2.5, 7.0, 0.5
MEASURABLE = 0.04  # the root of its box's area, as a share of the picture's height
# What the fit cannot know about itself: a real body's departures from the model.
SIZE_ERROR = 0.026
SCALE_ERROR = 0.002
CREEP_MS = 0.02  # a standing vehicle's fitted position wavers
SPOT_SPEED_ERROR_MS = 0.12


def describe(
    track: Track, final: FinalFit, model: ShapeModel, camera: Camera, working_size: tuple[int, int], clock: np.ndarray
) -> Vehicle:
    """`clock` has the index, time and sway of each frame of the track."""
    family, shape = final.family, final.shape
    mesh = family.mesh(FINE, len(shape.mean) - 3)
    size_m = np.ptp(posed(mesh, np.concatenate([np.zeros(3), shape.mean])), axis=1)
    times_s, shift_px = clock[:, 1], clock[:, 2:]
    positions_m, velocity_ms = final.path.position_m(times_s), final.path.velocity_ms(times_s)
    headings = np.interp(times_s, [moment.time_s for moment in track.moments], final.headings)
    speeds_ms = np.hypot(*velocity_ms.T) * np.sign(
        velocity_ms[:, 0] * np.cos(headings) + velocity_ms[:, 1] * np.sin(headings)
    )
    poses = np.column_stack([positions_m, headings])
    boxes = image_boxes(family.mesh(COARSE, len(shape.mean) - 3), shape.mean, poses, lens_of(camera)) + np.tile(
        shift_px, 2
    )

    first, last = _measurable(track, final, times_s, speeds_ms, boxes, camera.image_size)
    stretch = slice(first, last + 1)
    span_s = times_s[last] - times_s[first]
    speed_ms = (
        abs(speeds_ms[first]) if not span_s else np.trapezoid(np.abs(speeds_ms[stretch]), times_s[stretch]) / span_s
    )
    scale_sd, end_sd_m = path_doubt(final, camera)
    camera_speed_sd, camera_size_sd = camera_doubt(camera, positions_m[stretch], size_m)
    share_sd = np.sqrt(scale_sd**2 + SCALE_ERROR**2 + camera_speed_sd**2)
    path = Trajectory(
        clock[:, 0].astype(np.int64),
        times_s,
        positions_m,
        (headings + np.pi) % (2 * np.pi) - np.pi,
        speeds_ms,
        np.hypot(share_sd * speeds_ms, SPOT_SPEED_ERROR_MS),
        camera.image_from_ground(positions_m),
        np.clip(boxes, 0, np.tile(camera.image_size, 2)),
        shift_px,
    )

    unexplained = not is_explained(final)
    vehicle_class, style, confidence = likeliest_name(final.chances)
    edges = final.fit.edges.astype(np.float32)
    edges[..., :2] = resize_pixels(edges[..., :2], working_size, camera.image_size)
    return Vehicle(
        vehicle_id=track.vehicle_id or 0,
        vehicle_class="unknown" if unexplained or confidence < SURE_CLASS else vehicle_class,
        body_style="" if unexplained or confidence < SURE_CLASS else style,
        confidence=confidence,
        towing=family.name == "towing",
        colour=colour_name(max(track.close_ups, key=lambda close_up: close_up.quality)),
        unexplained=unexplained,
        family=family.name,
        size_m=size_m,
        size_sd_m=size_m * np.sqrt(np.diag(shape.covariance)[:3] + SIZE_ERROR**2 + camera_size_sd**2),
        weights=shape.mean[3:],
        covariance=shape.covariance,
        path=path,
        measured_frames=(int(path.frame[first]), int(path.frame[last])),
        speed_ms=float(speed_ms),
        speed_sd_ms=float(np.linalg.norm([share_sd * speed_ms, end_sd_m / max(span_s, 0.1), CREEP_MS])),
        outlines=Outlines(np.array([close_up.frame for close_up in final.close_ups]), edges),
        picture=_picture(track, model, camera, final, size_m, path),
        appearance=appearance(final),
    )


@kernel
def image_boxes(mesh: Mesh, shape: np.ndarray, poses: np.ndarray, lens: np.ndarray) -> np.ndarray:
    """Left, top, right and bottom of the shape at each pose, not clipped."""
    parameters = np.zeros(3 + len(shape))
    for k in range(len(shape)):
        parameters[3 + k] = shape[k]
    body, boxes = posed(mesh, parameters), np.empty((len(poses), 4))
    for k in range(len(poses)):
        cos, sin = np.cos(poses[k, 2]), np.sin(poses[k, 2])
        left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
        for j in range(body.shape[1]):
            x, y = poses[k, 0] + cos * body[0, j] - sin * body[1, j], poses[k, 1] + sin * body[0, j] + cos * body[1, j]
            u, v = project(lens, x, y, body[2, j])
            left, top, right, bottom = min(left, u), min(top, v), max(right, u), max(bottom, v)
        boxes[k, 0], boxes[k, 1], boxes[k, 2], boxes[k, 3] = left, top, right, bottom
    return boxes


def _measurable(
    track: Track, final: FinalFit, times_s: np.ndarray, speeds_ms: np.ndarray, boxes: np.ndarray, size: tuple[int, int]
) -> tuple[int, int]:
    """The first and last row where the vehicle is in view, whole and large enough; failing that, the nearest thing."""
    seen = np.interp(times_s, [m.time_s for m in track.moments], [m.seen for m in track.moments]) > 0
    whole = (boxes[:, :2] > 0).all(1) & (boxes[:, 2:] < size).all(1)
    large = (boxes[:, 2:] - boxes[:, :2]).prod(1) > (MEASURABLE * size[1]) ** 2
    # Before the first view that fits well, the path is little more than a guess.
    agreements = (final.fit.edges[..., 2] > CLOSE).mean(1).tolist()
    least = 0.6 * median(agreements)
    good_s = [view.time_s for view, own in zip(final.close_ups, agreements, strict=True) if own >= least]
    spans_s = np.gradient(times_s)
    driven_m = np.cumsum(np.abs(speeds_ms) * spans_s)
    start_m, end_m = np.interp([good_s[0], good_s[-1]], times_s, driven_m)
    pinned = (driven_m >= start_m - PINNED_M) & (driven_m <= end_m + PINNED_M)
    usable = seen & whole & large
    if spans_s @ usable > LINGERING_S or (usable & pinned).sum() < MOSTLY * usable.sum():
        pinned[:] = True  # a crawl or a wait gives few views but is part of the speed, and its loose ends matter little
    for good in (usable & pinned, usable, seen & whole, seen):
        if good.any() and np.ptp(times_s[good]) > 0.3:
            rows = np.flatnonzero(good)
            return int(rows[0]), int(rows[-1])
    return 0, len(times_s) - 1


def likeliest_name(chances: dict[tuple[str, str, str], float]) -> tuple[str, str, float]:
    """The likeliest class, its style where that is told apart, and the chance of the class."""
    classes: defaultdict[str, float] = defaultdict(float)
    for (_, name, _), chance in chances.items():
        classes[name] += chance
    vehicle_class, confidence = max(classes.items(), key=lambda item: item[1])
    chance, style = max((chance, style) for (_, name, style), chance in chances.items() if name == vehicle_class)
    is_told = vehicle_class in ("car", "truck") and chance > SURE_STYLE * confidence
    return vehicle_class, style if is_told else "", float(min(confidence, 1.0))


def _picture(
    track: Track, model: ShapeModel, camera: Camera, final: FinalFit, size_m: np.ndarray, path: Trajectory
) -> np.ndarray | None:
    if track.best_frame is None:
        return None
    row = min(int(np.searchsorted(path.frame, track.best_frame.index)), len(path.frame) - 1)
    bgr, pose = track.best_frame.to_bgr(), (path.position_m[row], path.heading_rad[row])
    draw_shape(
        bgr, camera, model, final.family.name, size_m, final.shape.mean[3:], *pose, (0, 255, 255), path.shift_px[row]
    )
    corners = path.box_px[row].reshape(2, 2)
    margin = 0.25 * (corners[1] - corners[0]) + 8
    left, top, right, bottom = np.maximum(corners + [-margin, margin], 0).astype(int).ravel()
    return bgr[top:bottom, left:right].copy()
