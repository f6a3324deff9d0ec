"""Make the record of a vehicle of which only the lamps were seen."""

import numpy as np

from tracker.geometry.camera import Camera
from tracker.geometry.lens import lens_of
from tracker.shape.mesh import COARSE
from tracker.shape.model import ShapeModel
from tracker.tracking.final.deviations import camera_doubt
from tracker.tracking.final.record import SPOT_SPEED_ERROR_MS, image_boxes
from tracker.tracking.final.smoothing import SmoothPath
from tracker.tracking.night.groups import Group
from tracker.tracking.night.trails import LAMP_HEIGHT_M, LAMP_HEIGHT_SD_M
from tracker.tracking.records import Outlines, Trajectory, Vehicle

LAMP_ERROR_PX, LAMP_ERROR_M = 0.7, 0.05
MEASURED_WITHIN = 2.5  # times its least distance from the camera


def describe_lamps(group: Group, vehicle_id: int, model: ShapeModel, camera: Camera, clock: np.ndarray) -> Vehicle:
    """It has the commonest family's shape, and the spread of sizes of all traffic. `clock` is as for `describe`."""
    families = list(model.families.values())
    family = max(families, key=lambda each: each.share)
    shape = family.mean + np.log(group.scale) * (np.arange(len(family.mean)) < 3)
    size_m, times_s, shift_px = np.exp(shape[:3]), clock[:, 1], clock[:, 2:]
    spread = np.average(
        [(np.exp(each.mean[:3] - family.mean[:3]) - 1) ** 2 + np.diag(each.covariance)[:3] for each in families],
        axis=0,
        weights=[each.share for each in families],
    )
    lamps_m = np.column_stack([group.places.real, group.places.imag])
    smooth = SmoothPath(group.times_s, lamps_m, _information(lamps_m, group.camera))
    ways, speeds_ms = group.ways(times_s), np.hypot(*smooth.velocity_ms(times_s).T)
    to_centre = ways * size_m[0] / 2 * (1 if group.is_tail else -1)
    positions_m = smooth.position_m(times_s) + np.column_stack([to_centre.real, to_centre.imag])
    poses = np.column_stack([positions_m, np.angle(ways)])
    boxes = image_boxes(family.mesh(COARSE, len(shape) - 3), shape, poses, lens_of(camera)) + np.tile(shift_px, 2)

    distances_m = np.linalg.norm(positions_m - camera.position_m[:2], axis=1)
    first, last = np.flatnonzero(distances_m <= MEASURED_WITHIN * distances_m.min())[[0, -1]]
    speed_ms = float(speeds_ms[first : last + 1].mean())
    height_sd = LAMP_HEIGHT_SD_M / max(camera.position_m[2] - LAMP_HEIGHT_M, LAMP_HEIGHT_SD_M)
    share_sd = np.hypot(height_sd, camera_doubt(camera, positions_m[first : last + 1], size_m)[0])
    frames = clock[:, 0].astype(np.int64)
    path = Trajectory(
        *(frames, times_s, positions_m, poses[:, 2], speeds_ms),
        speed_sd_ms=np.hypot(share_sd * speeds_ms, SPOT_SPEED_ERROR_MS),
        ground_px=camera.image_from_ground(positions_m),
        box_px=np.clip(boxes, 0, np.tile(camera.image_size, 2)),
        shift_px=shift_px,
    )
    covariance = family.covariance.copy()
    covariance[:3, :3] += np.diag(spread - np.diag(covariance)[:3]).clip(0)
    return Vehicle(
        vehicle_id=vehicle_id,
        vehicle_class="unknown",
        body_style="",
        confidence=0.0,
        towing=False,
        colour="",
        unexplained=False,
        family=family.name,
        size_m=size_m,
        size_sd_m=size_m * np.sqrt(spread),
        weights=shape[3:],
        covariance=covariance,
        path=path,
        measured_frames=(int(frames[first]), int(frames[last])),
        speed_ms=speed_ms,
        speed_sd_ms=float(np.hypot(share_sd * speed_ms, SPOT_SPEED_ERROR_MS)),
        outlines=Outlines(np.empty(0, np.int64), np.empty((0, 0, 3), np.float32)),
        timed_by_lamps=True,
    )


def _information(places_m: np.ndarray, camera: Camera) -> np.ndarray:
    """A pixel is worth more road along the line of sight than across it."""
    sight = places_m - camera.position_m[:2]
    flat_m = np.linalg.norm(sight, axis=1, keepdims=True) + 1e-9
    range_m = np.hypot(flat_m, camera.position_m[2])[..., None]
    across_m = LAMP_ERROR_M + LAMP_ERROR_PX * range_m / camera.focal_px
    along = np.einsum("ni,nj->nij", sight / flat_m, sight / flat_m)
    return (np.eye(2) - along + along * (camera.position_m[2] / range_m) ** 2) / across_m**2
