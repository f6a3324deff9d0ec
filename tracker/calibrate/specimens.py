"""The few views of one vehicle that a camera is found from, and how they follow the camera as it changes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logsumexp

from tracker.calibrate.twins import NO_TWINS, Twins, find_twins
from tracker.fitting.outline import HEADING
from tracker.fitting.view import View
from tracker.geometry.camera import Camera
from tracker.shape.model import Family, ShapeModel
from tracker.tracking.final.fit import FinalFit, best_views
from tracker.tracking.final.phantoms import GOOD_AGREEMENT

MOST_VIEWS, FEWEST_VIEWS = 8, 3
LEAST_AGREEMENT = 0.25
SHORTEST_WAY = 0.8  # in its own lengths
FULL_WAY = 4.0
# Riders lean and trailers swing, and neither has a size to rely on.
UNRELIABLE_FAMILIES = ("two-wheeler", "towing", "pedestrian")
SIZE_SDS = np.array([0.03, 0.04, 0.07])  # of a fit; the dark under a vehicle is easily taken for more height
TRACKERS_ODDS = 2.0  # that the family which the outline chose is right
MISFIT_DENSITY = 0.1  # of the sizes of badly fitted vehicles, over their three logarithms
STEP_M = 0.05


@dataclass(frozen=True, eq=False)
class Specimen:
    """Its metres are those of `camera`, and its views' pixels are the working picture's."""

    camera: Camera
    family: Family
    shape: np.ndarray
    poses: np.ndarray  # (views, 3)
    times_s: np.ndarray
    views: list[View]
    is_well_fitted: bool
    sitting: int  # specimens of one sitting share a sun
    worth: float  # higher for one that was large, unhidden, well fitted and seen over a long way
    twins: Twins = NO_TWINS

    def seen_by(self, camera: Camera) -> Self:
        """The pose and size that keep about the same outlines in another camera."""
        shape, height_m = self.shape.copy(), float(np.exp(self.shape[2]))
        poses, stretches = carried(self.poses, self.camera, camera, height_m / 2)
        shape[:3] += np.median(np.log(stretches), axis=0)
        return replace(self, camera=camera, shape=shape, poses=poses)

    def with_twins(self) -> Self:
        return replace(self, twins=find_twins(self.camera, self.family, self.shape, self.poses, self.views))


def reconsidered(specimens: Sequence[Specimen], model: ShapeModel, doubt: float) -> list[Specimen]:
    """Each in the family that its size suggests, once all sizes are changed alike to make the likeliest traffic.

    A camera that is too high makes cars pass for vans, which would then vouch for it. `doubt` is the share by which
    the camera may still be stretching them all.
    """
    families = [family for family in model.families.values() if family.name not in UNRELIABLE_FAMILIES]
    sds = np.reshape(np.meshgrid(np.linspace(-2, 2, 11), *[np.linspace(-2, 2, 5)] * 2), (3, -1)).T
    changes = sds @ [[doubt] * 3, [doubt / 2, 0, 0], [0, 0, SIZE_SDS[2]]]  # overall, lengthwise and upward
    odds = np.array(
        [[_log_odds(family, each.family, each.shape[:3] + changes) for family in families] for each in specimens]
    ).reshape(len(specimens), len(families), len(changes))
    best = np.argmax(np.logaddexp(logsumexp(odds, axis=1), np.log(MISFIT_DENSITY)).sum(0) - (sds**2).sum(1) / 2)
    chosen = [families[k] for k in odds[:, :, best].argmax(1)]
    return [
        each if family is each.family else replace(each, family=family, shape=shape_of_size(family, each.shape[:3]))
        for each, family in zip(specimens, chosen, strict=True)
    ]


def likeliest_family(families: Iterable[Family], tracked: Family, log_size: np.ndarray) -> Family:
    return max(families, key=lambda family: _log_odds(family, tracked, log_size[None])[0])


def _log_odds(family: Family, tracked: Family, log_sizes: np.ndarray) -> np.ndarray:
    covariances = family.covariances[:, :3, :3] + np.diag(SIZE_SDS**2)
    apart = log_sizes[:, None] - family.means[:, :3]
    squares = np.einsum("nsi,sij,nsj->ns", apart, np.linalg.inv(covariances), apart)
    densities = np.exp(-squares / 2) @ (family.shares / np.sqrt(np.linalg.det(covariances)))
    return np.log(densities + 1e-300) + np.log(TRACKERS_ODDS) * (family is tracked)


def shape_of_size(family: Family, log_size: np.ndarray) -> np.ndarray:
    gain = family.covariance[:, :3] @ np.linalg.inv(family.covariance[:3, :3])
    return family.mean + gain @ (log_size - family.mean[:3])


def specimen_of(final: FinalFit, camera: Camera, sitting: int, drift_px: np.ndarray) -> Specimen | None:
    """None for a vehicle that would say little. Its tracker saw `camera`'s picture moved by `drift_px`."""
    close_ups = best_views(final.close_ups, MOST_VIEWS)
    times_s = np.array([close_up.time_s for close_up in close_ups])
    poses = final.fit.poses[np.searchsorted([close_up.time_s for close_up in final.close_ups], times_s)]
    way = np.linalg.norm(poses[-1, :2] - poses[0, :2]) / np.exp(final.shape.mean[0])
    if len(poses) < FEWEST_VIEWS or way < SHORTEST_WAY or final.fit.agreement < LEAST_AGREEMENT:
        return None
    if final.family.name in UNRELIABLE_FAMILIES:
        return None
    quality = np.mean([close_up.quality for close_up in close_ups])
    worth = float(quality * final.fit.agreement**2 * np.sqrt(min(way / FULL_WAY, 1.0)))
    views = [_moved_back(close_up.view, *drift_px.tolist()) for close_up in close_ups]
    return Specimen(
        camera,
        final.family,
        final.shape.mean,
        poses,
        times_s,
        views,
        final.fit.agreement >= GOOD_AGREEMENT,
        sitting,
        worth,
    )


def _moved_back(view: View, right_px: float, down_px: float) -> View:
    across, left, down, top = view.zoom
    zoom = across, left + across * right_px, down, top + down * down_px
    return view._replace(zoom=zoom, corner=(view.corner[0] - right_px, view.corner[1] - down_px))


def carried(poses: np.ndarray, old: Camera, new: Camera, level_m: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The poses at which `new` sees what `old` saw at the height `level_m`, and by what factors a length, a width and
    a height grow at each. Both are NaN for a place above the new horizon."""
    ahead = np.exp(1j * poses[:, HEADING])
    places = (poses[:, :2] @ [1, 1j])[:, None] + STEP_M * ahead[:, None] * [0, 1, 1j]
    pixels = old.image_from_world(np.dstack([places.real, places.imag, np.full(places.shape, level_m)]))
    new_level_m = level_m * new.position_m[2] / old.position_m[2]
    moved = new.ground_from_image(pixels, new_level_m) @ [1, 1j]
    forward, left = (moved[:, 1:] - moved[:, :1]).T / STEP_M
    upright = _upright_px(old, places[:, 0], level_m) / _upright_px(new, moved[:, 0], new_level_m)
    headings = poses[:, HEADING] + np.angle(forward / ahead)
    stretches = np.column_stack([np.abs(forward), np.abs((left * forward.conj()).imag) / np.abs(forward), upright])
    return np.column_stack([moved[:, 0].real, moved[:, 0].imag, headings]), stretches


def _upright_px(camera: Camera, places: np.ndarray, level_m: float) -> np.ndarray:
    """Pixels per metre, down the picture, of something that faces the camera there."""
    world = np.column_stack([places.real, places.imag, np.full(len(places), level_m)])
    up = -STEP_M * camera.rotation_matrix[1]
    return np.linalg.norm(camera.image_from_world(world + up) - camera.image_from_world(world), axis=1) / STEP_M
