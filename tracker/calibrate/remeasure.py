"""Measure a logged vehicle again with another camera, from its path and its outlines alone."""

from dataclasses import replace

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.linalg import block_diag
from scipy.special import logsumexp, softmax

from tracker.calibrate.mount import LOG_HEIGHT, mount_of
from tracker.calibrate.specimens import carried, likeliest_family, shape_of_size
from tracker.fitting.outline import NO_SUN, NORMAL, POSE, WORLD, U, V, posed, slopes, trace
from tracker.fitting.refit import INDEPENDENT_VIEWS, Gaussian
from tracker.fitting.solver import Terms, solve
from tracker.geometry.camera import Camera
from tracker.geometry.lens import lens_of
from tracker.shape.mesh import FINE
from tracker.shape.model import Family, ShapeModel
from tracker.shape.pdm import limit_weights
from tracker.tracking.final.deviations import camera_doubt
from tracker.tracking.final.identify import by_style
from tracker.tracking.final.record import likeliest_name
from tracker.tracking.records import Vehicle

# Past this change in a camera's view or in its scale, a shape is fitted again and not merely stretched.
SAME_VIEW, SAME_SCALE = np.array([0.04, 0.015, 0.015, 0.03]), 0.08
VIEWS, RAYS = 8, 48
OUTLINE_ERRORS_M = (0.1, 0.05, 0.03)  # one round for each
INDEPENDENT_POINTS = 30.0
POSE_SDS = np.array([1.5, 1.5, 0.02])
LEAST_SD = 0.002
STRETCH_SD = 0.05  # of a path that was tracked with the wrong camera
REFIT_SPEED_SD = 0.015  # what remains of that


def remeasured(vehicle: Vehicle, old: Camera, new: Camera, model: ShapeModel) -> Vehicle | None:
    """None if `new` puts any of its path above the horizon."""
    path, (first, last) = vehicle.path, vehicle.measured_frames
    poses, stretches = carried(np.column_stack([path.position_m, path.heading_rad]), old, new, vehicle.size_m[2] / 2)
    if not np.isfinite(stretches).all():
        return None
    rows = slice(*np.searchsorted(path.frame, [first, last + 1]))
    speeds_ms, before = path.speed_ms * stretches[:, 0], np.abs(path.speed_ms[rows]) + 1e-9
    gain = float(np.average(stretches[rows, 0], weights=before))
    growth = np.median(stretches[rows], axis=0)
    old_speed_sd, old_size_sd = camera_doubt(old, path.position_m[rows], vehicle.size_m)
    new_speed_sd, new_size_sd = camera_doubt(new, poses[rows, :2], vehicle.size_m * growth)

    def with_new_doubt(sd: np.ndarray, value: np.ndarray, old_sd: np.ndarray, new_sd: np.ndarray) -> np.ndarray:
        return np.sqrt(np.maximum(sd**2 - (old_sd * value) ** 2, (LEAST_SD * value) ** 2) + (new_sd * value) ** 2)

    speed_sds = np.array([old_speed_sd, new_speed_sd])
    moved = replace(
        vehicle,
        path=replace(
            path,
            position_m=poses[:, :2],
            heading_rad=(poses[:, 2] + np.pi) % (2 * np.pi) - np.pi,
            speed_ms=speeds_ms,
            speed_sd_ms=stretches[:, 0] * with_new_doubt(path.speed_sd_ms, path.speed_ms, *speed_sds),
        ),
        speed_ms=gain * vehicle.speed_ms,
        speed_sd_ms=gain * float(with_new_doubt(*np.array([vehicle.speed_sd_ms, vehicle.speed_ms]), *speed_sds)),
        size_m=growth * vehicle.size_m,
        size_sd_m=growth * with_new_doubt(vehicle.size_sd_m, vehicle.size_m, old_size_sd, new_size_sd),
    )
    change = np.abs(mount_of(new) - mount_of(old))
    is_alike = (change[:LOG_HEIGHT] < SAME_VIEW).all() and change[LOG_HEIGHT] < SAME_SCALE
    return moved if is_alike or not len(vehicle.outlines.frame) else _refitted(moved, new, model)


def _refitted(vehicle: Vehicle, camera: Camera, model: ShapeModel) -> Vehicle:
    outlines, path = vehicle.outlines, vehicle.path
    views = np.unique(np.linspace(0, len(outlines.frame) - 1, VIEWS).round().astype(int))
    rows = np.searchsorted(path.frame, outlines.frame[views]).clip(max=len(path.frame) - 1)
    poses, edges = np.column_stack([path.position_m, path.heading_rad])[rows], outlines.points[views]
    family, start = model.families[vehicle.family], np.concatenate([np.log(vehicle.size_m), vehicle.weights])
    # The stretched size still leans toward the old family's, so the fitted one gets a say too.
    for is_first in (True, False):
        rival = likeliest_family(model.families.values(), family, start[:3])
        if is_first or rival is not family:
            family, start = rival, start if rival is family else shape_of_size(rival, start[:3])
            shape, fitted, information = _fit(family, start, poses, edges, camera)
            start = shape.mean
    logs, shape = by_style(family, shape)
    if not np.isfinite(logsumexp(logs)):
        return vehicle
    size_m = np.ptp(posed(family.mesh(FINE, len(shape.mean) - 3), np.concatenate([np.zeros(3), shape.mean])), axis=1)
    chances = zip(family.classes, family.styles, softmax(logs), strict=True)
    name, style, _ = likeliest_name({(family.name, str(kind), str(style)): chance for kind, style, chance in chances})
    is_named = vehicle.vehicle_class != "unknown"
    return replace(
        _through(vehicle, rows, fitted[:, :2] - poses[:, :2], information[:, :2, :2]),
        family=family.name,
        vehicle_class=name if is_named else vehicle.vehicle_class,
        body_style=style if is_named else "",
        towing=family.name == "towing",
        size_m=size_m,
        size_sd_m=size_m * np.hypot(vehicle.size_sd_m / vehicle.size_m, np.sqrt(np.diag(shape.covariance)[:3])),
        weights=shape.mean[3:],
        covariance=shape.covariance,
    )


def _through(vehicle: Vehicle, rows: np.ndarray, offsets_m: np.ndarray, information: np.ndarray) -> Vehicle:
    """Its path moved to meet the poses that were fitted, by an offset that changes evenly with the distance driven."""
    path, (first, last) = vehicle.path, vehicle.measured_frames
    driven_m = cumulative_trapezoid(path.speed_ms, path.time_s, initial=0)
    terms = np.column_stack([np.ones(len(driven_m)), driven_m - driven_m[rows].mean()])
    normal = np.einsum("va,vb,vij->aibj", terms[rows], terms[rows], information).reshape(4, 4)
    pull = np.einsum("va,vij,vj->ai", terms[rows], information, offsets_m).ravel()
    change = np.linalg.solve(normal + np.diag([0, 0, 1, 1]) / STRETCH_SD**2, pull).reshape(2, 2)
    speeds_ms = path.speed_ms * (1 + np.column_stack([np.cos(path.heading_rad), np.sin(path.heading_rad)]) @ change[1])
    measured = (first <= path.frame) & (path.frame <= last)
    gain = (np.abs(speeds_ms[measured]).sum() + 1e-9) / (np.abs(path.speed_ms[measured]).sum() + 1e-9)
    return replace(
        vehicle,
        path=replace(path, position_m=path.position_m + terms @ change, speed_ms=speeds_ms),
        speed_ms=float(gain * vehicle.speed_ms),
        speed_sd_ms=float(np.hypot(gain * vehicle.speed_sd_ms, REFIT_SPEED_SD * vehicle.speed_ms)),
    )


def _fit(
    family: Family, shape: np.ndarray, poses: np.ndarray, edges: np.ndarray, camera: Camera
) -> tuple[Gaussian, np.ndarray, np.ndarray]:
    """The shape, the poses and their information. Each point of an outline is drawn to the nearest logged edge."""
    count, lens, mesh = len(poses), lens_of(camera), family.mesh(FINE, len(shape) - 3)
    values, means = (np.hstack([poses, np.tile(each, (count, 1))]) for each in (shape, family.mean))
    prior = block_diag(np.diag(POSE_SDS**-2.0), np.linalg.inv(family.covariance) / count)
    shares = np.full(count, INDEPENDENT_POINTS / RAYS * min(1.0, INDEPENDENT_VIEWS / count))
    rows = np.zeros((count, RAYS, values.shape[1]))
    for error_m in OUTLINE_ERRORS_M:
        traced = np.array([trace(mesh, posed(mesh, each), lens, NO_SUN, RAYS) for each in values])
        for each, outline, own in zip(values, traced, rows, strict=True):
            slopes(mesh, each, lens, NO_SUN, outline, own, np.empty(RAYS))
        ways = edges[:, None, :, :2] - traced[:, :, None, [U, V]]
        nearest = (ways**2).sum(-1).argmin(2)
        moves = (np.take_along_axis(ways, nearest[..., None, None], 2)[:, :, 0] * traced[..., NORMAL : NORMAL + 2]).sum(
            -1
        )
        errors_px = (
            error_m * camera.focal_px / np.linalg.norm(traced[..., WORLD : WORLD + 3] - camera.position_m, axis=-1)
        )
        with np.errstate(divide="ignore"):
            variances = (errors_px**2 + 0.25) / np.take_along_axis(edges[..., 2], nearest, 1)
        steps, per_view = solve(Terms(rows, moves, variances, shares), prior, (means - values) @ prior, False)[:2]
        values += steps
        limit_weights(values[0, POSE + 3 :], 1.3 * mesh.radius)
        values[1:, POSE:] = values[0, POSE:]
    by_shape = np.linalg.solve(per_view[:, :POSE, :POSE], per_view[:, :POSE, POSE:])
    information = (per_view[:, POSE:, POSE:] - per_view[:, POSE:, :POSE] @ by_shape).sum(0)
    return Gaussian(values[0, POSE:], np.linalg.inv(information)), values[:, :POSE], per_view[:, :POSE, :POSE]
