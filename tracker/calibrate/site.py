"""Judge a site from a sample of its traffic: where vehicles can be measured, how well, and what to change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tracker.calibrate.grid import at_viewing_size, with_legend
from tracker.calibrate.specimens import Specimen
from tracker.fitting.outline import NO_SUN, NORMAL, WORLD, U, V, posed, trace
from tracker.geometry.camera import Camera, resize_pixels
from tracker.geometry.lens import lens_of
from tracker.shape.mesh import FINE
from tracker.tracking.final.record import MEASURABLE
from tracker.tracking.records import Vehicle

# A place is good if a metre there spans this many pixels, and a pixel no more than this much ground.
GOOD_PX_PER_M, GOOD_M_PER_PX = 16.0, 0.3
CAR_ACROSS_M = 2.3  # the root of the area of a car's box
SHORT_STRETCH_M, FEW_FRAMES, LONG_STEP_M = 15.0, 12, 2.0
LOW_ANGLE_DEG, WANTED_ANGLE_DEG = 10.0, 15.0
HIDDEN_OVERLAP, MUCH_HIDDEN = 0.3, 0.25
MUCH_BLUR_M = 0.12
DIM_LEVEL = 50
PROFILE_PX, LEAST_STEP_LEVELS, FEWEST_EDGES = 14, 25, 20
ZONE_BGR = np.array([(70, 70, 235), (40, 200, 250), (90, 220, 70)])  # counted only, rough, good
LANE_HALF_WIDTH_M = 1.6


@dataclass(frozen=True)
class SiteCheck:
    findings: list[str]
    advice: list[str]


def judge_site(
    camera: Camera, vehicles: Sequence[Vehicle], specimens: Sequence[Specimen], luma: np.ndarray, step_s: float
) -> SiteCheck:
    """`vehicles` were measured by `camera`, in frames `step_s` apart."""
    advice = ["Use daylight: the picture is dim, and outlines need light."] if np.median(luma) < DIM_LEVEL else []
    if not vehicles:
        return SiteCheck(["No vehicle was seen."], [*advice, "Check again with a minute that has traffic in it."])
    good = [_zones(camera, vehicle.path.position_m) == 2 for vehicle in vehicles]
    stretch_m = np.median(
        [np.abs(v.path.speed_ms[rows]).sum() * step_s for v, rows in zip(vehicles, good, strict=True)]
    )
    measured = [_measured_rows(vehicle) for vehicle in vehicles]
    # The near part of a way is what a measurement leans on.
    ranges_m = [np.linalg.norm(v.path.position_m - camera.position_m[:2], axis=1) for v in vehicles]
    range_m, height_m = np.median([np.percentile(each, 15) for each in ranges_m]), camera.position_m[2]
    angle_deg, frames = (
        np.degrees(np.arctan2(height_m, range_m)),
        np.median([rows.stop - rows.start for rows in measured]),
    )
    hidden, shutter_s = _hidden_share(vehicles), exposure_s(specimens)
    fast_ms = float(np.percentile([vehicle.speed_ms for vehicle in vehicles], 85))
    findings = [
        f"Seen: {len(vehicles)} vehicles, each measured over about {frames:.0f} frames.",
        f"View: {angle_deg:.0f} degrees down to the vehicles, which hide each other {hidden:.0%} of the time.",
    ]
    if camera.metric:
        findings += [f"Good for measuring: about {stretch_m:.0f} m of each vehicle's way.", *_errors(vehicles)]

    if stretch_m < SHORT_STRETCH_M:
        is_small = np.mean(np.concatenate(good)) < 0.5
        advice.append(
            "Move closer, zoom in or record more pixels: vehicles are mostly too small to measure well."
            if is_small
            else "Take in more road, by zooming out or turning along it: vehicles are in view for too short a way."
        )
    if angle_deg < LOW_ANGLE_DEG or hidden > MUCH_HIDDEN:
        wanted_m = max(range_m * np.tan(np.radians(WANTED_ANGLE_DEG)), 1.3 * height_m)
        how = f"to about {wanted_m:.0f} m from {height_m:.0f} m" if camera.metric else "by a third or more"
        advice.append(f"Mount the camera higher, {how}, or aim at nearer road: a low view hides vehicles and distance.")
    if shutter_s * fast_ms > MUCH_BLUR_M:
        wanted = 50 * np.ceil(2 * fast_ms / MUCH_BLUR_M / 50)
        advice.append(
            f"Use a faster shutter, 1/{wanted:.0f} s or less: the blur on vehicles suggests 1/{1 / shutter_s:.0f} s."
        )
    if frames < FEW_FRAMES or fast_ms * step_s > LONG_STEP_M:
        wanted = max(fast_ms / LONG_STEP_M, FEW_FRAMES / frames / step_s, 15)
        advice.append(f"Record more frames: at least {np.ceil(wanted):.0f} a second, where this has {1 / step_s:.0f}.")
    return SiteCheck(findings, advice)


def draw_zones(image: np.ndarray, camera: Camera, vehicles: Sequence[Vehicle]) -> np.ndarray:
    """The road that vehicles drove on, coloured by how well they can be measured there."""
    picture, shown = at_viewing_size(image, camera)
    road = np.zeros(picture.shape[:2], np.uint8)
    for path in (vehicle.path for vehicle in vehicles):
        aside_m = LANE_HALF_WIDTH_M * np.column_stack([-np.sin(path.heading_rad), np.cos(path.heading_rad)])
        left, right = (shown.image_from_ground(path.position_m + side * aside_m) for side in (1, -1))
        for quad in np.stack([left[:-1], left[1:], right[1:], right[:-1]], 1):
            if (np.abs(quad) < 10 * max(road.shape)).all():
                cv2.fillConvexPoly(road, quad.round().astype(np.int32), 1)
    pixels = resize_pixels(np.argwhere(road)[:, ::-1], shown.image_size, camera.image_size)
    picture[road > 0] = 0.6 * picture[road > 0] + 0.4 * ZONE_BGR[_zones(camera, camera.ground_from_image(pixels))]
    return with_legend(picture, "Green: measured well. Yellow: measured roughly. Red: counted only.")


def exposure_s(specimens: Sequence[Specimen]) -> float:
    """From how much wider the edges that move across themselves are than those that slide along. 0 if unclear."""
    found = [row for specimen in specimens for row in _edge_widths(specimen)]
    rates, widths_px = np.hstack(found) if found else np.zeros((2, 0))
    if len(rates) < 3 * FEWEST_EDGES:
        return 0.0
    slow, fast = rates < np.percentile(rates, 33), rates > np.percentile(rates, 75)
    if not fast.any() or not slow.any():
        return 0.0
    extra = widths_px[fast] ** 2 - np.median(widths_px[slow]) ** 2
    return float(np.sqrt(max(np.median(extra / rates[fast] ** 2), 0.0)))


def _edge_widths(specimen: Specimen) -> Iterator[np.ndarray]:
    """For each view: how fast its clear edges move along their normals, and their widths, in the luma's pixels."""
    camera, mesh = specimen.camera, specimen.family.mesh(FINE, len(specimen.shape) - 3)
    velocities_ms = np.gradient(specimen.poses[:, :2], specimen.times_s, axis=0)
    for view, pose, velocity_ms in zip(specimen.views, specimen.poses, velocities_ms, strict=True):
        outline = trace(mesh, posed(mesh, np.concatenate([pose, specimen.shape])), lens_of(camera), NO_SUN, 48)
        outline = outline[outline[:, WORLD + 2] > 0.5]  # the lower edges merge with the shadow
        normals, world, zoom = (
            outline[:, NORMAL : NORMAL + 2],
            outline[:, WORLD : WORLD + 3],
            np.reshape(view.zoom, (2, 2)),
        )
        motion = 1e3 * (camera.image_from_world(world + np.append(velocity_ms, 0) / 1e3) - outline[:, [U, V]])
        steps = np.arange(-PROFILE_PX, PROFILE_PX + 1)[:, None]
        places = (outline[:, None, [U, V]] * zoom[:, 0] + zoom[:, 1] + steps * normals[:, None]).astype(np.float32)
        if not len(places):
            continue
        luma, backdrop = (
            cv2.remap(plane, places[..., 0], places[..., 1], cv2.INTER_LINEAR).astype(float)
            for plane in (view.luma, view.backdrop)
        )
        # Coming in from the road, the width over which the difference from it first rises.
        apart = np.abs(luma - backdrop)[:, ::-1]
        slopes = np.diff(apart, axis=1)
        begun = np.maximum.accumulate(apart[:, 1:] > LEAST_STEP_LEVELS / 2, axis=1)
        rising = ~np.maximum.accumulate(begun & (slopes < 1), axis=1)
        heights, steepest = (apart[:, 1:] * rising).max(1), (slopes * rising).max(1)
        clear = (apart[:, 0] < LEAST_STEP_LEVELS / 3) & (heights > LEAST_STEP_LEVELS) & np.isfinite(motion[:, 0])
        yield np.array([np.abs((motion * normals).sum(1))[clear] * zoom[0, 0], heights[clear] / steepest[clear]])


def _zones(camera: Camera, places_m: np.ndarray) -> np.ndarray:
    """0 where a car is too small to measure, 1 where it is measured roughly, and 2 where well."""
    range_m = np.hypot(np.linalg.norm(places_m - camera.position_m[:2], axis=1), camera.position_m[2])
    px_per_m = camera.focal_px / range_m
    is_measured = px_per_m * CAR_ACROSS_M > MEASURABLE * camera.image_size[1]
    is_good = (px_per_m > GOOD_PX_PER_M) & (range_m / camera.position_m[2] / px_per_m < GOOD_M_PER_PX)
    return is_measured * (1 + is_good)


def _measured_rows(vehicle: Vehicle) -> slice:
    first, last = vehicle.measured_frames
    return slice(*np.searchsorted(vehicle.path.frame, [first, last + 1]).tolist())


def _hidden_share(vehicles: Sequence[Vehicle]) -> float:
    """Of the frames in which vehicles are measured, those with a nearer one's box over theirs."""
    hidden = []
    for vehicle in vehicles:
        rows = _measured_rows(vehicle)
        times_s, boxes = vehicle.path.time_s[rows], vehicle.path.box_px[rows]
        covered = np.zeros(len(boxes), bool)
        for other in (each.path for each in vehicles if each is not vehicle):
            theirs = np.column_stack(
                [np.interp(times_s, other.time_s, edge, np.nan, np.nan) for edge in other.box_px.T]
            )
            both = (np.minimum(boxes, theirs)[:, 2:] - np.maximum(boxes, theirs)[:, :2]).clip(0).prod(1)
            covered |= (theirs[:, 3] > boxes[:, 3]) & (both > HIDDEN_OVERLAP * (boxes[:, 2:] - boxes[:, :2]).prod(1))
        hidden.append(covered.mean())
    return float(np.mean(hidden))


def _errors(vehicles: Sequence[Vehicle]) -> Iterator[str]:
    speed = np.median([vehicle.speed_sd_ms / max(vehicle.speed_ms, 1.0) for vehicle in vehicles])
    length = np.median([vehicle.size_sd_m[0] / vehicle.size_m[0] for vehicle in vehicles])
    yield f"Error to expect for a usual vehicle (one deviation): speed {speed:.1%}, length {length:.1%}."
