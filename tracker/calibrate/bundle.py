"""Refine a camera together with the shapes and poses of many vehicles.

Each round searches the outlines afresh and has the solver condense each view. A vehicle's own unknowns are then
eliminated, which leaves a small system in what all share: the camera, the sun and how the fleet differs from the model.
Outlines cannot tell scale, so within a round the camera's height is held and the scale acts on the sizes' priors alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from tracker.calibrate.driving import driving_terms, trust_in
from tracker.calibrate.mount import LOG_HEIGHT, MOUNT, NUDGE, mount_of, mounted
from tracker.calibrate.specimens import Specimen, carried
from tracker.calibrate.twins import twin_terms
from tracker.fitting.measure import Care, Setting, measure
from tracker.fitting.outline import HEADING, NORMAL, POSE, SUN_PARAMETERS, WORLD, posed, trace
from tracker.fitting.refit import INDEPENDENT_VIEWS, Gaussian
from tracker.fitting.search import MOVE, SEEN, STRENGTH, VARIANCE
from tracker.fitting.solver import Terms, solve
from tracker.geometry.camera import Camera
from tracker.geometry.lens import lens_of
from tracker.shape.mesh import FINE
from tracker.shape.pdm import limit_weights

# The shared unknowns: the mount, how the fleet's three sizes differ, how its cars' first weights do, and the sun.
COMMON_MODES = 12
_SIZES = slice(MOUNT, MOUNT + 3)
_WEIGHTS = slice(_SIZES.stop, _SIZES.stop + COMMON_MODES)
_SUN = slice(_WEIGHTS.stop, _WEIGHTS.stop + SUN_PARAMETERS)
SHARED = _SUN.stop

USUAL_MOUNT = np.array([0.0, 0.4, 0.0, -0.03, 2.0])
USUAL_MOUNT_SD = np.array([0.6, 1.0, 0.08, 0.12, 3.0])
SUN_SD = np.array([0.3, 0.3, 0.08])
PROPORTION_SDS = np.array([0.03, 0.04, 0.04])  # a fleet's own, and what outlines get wrong in all its vehicles
COMMON_WEIGHT_SD = 0.4
ODD_SIZE_FREEDOM = 5.0
LARGEST_STEP = np.array([0.25, 0.12, 0.06, 0.12, 0.4])
HELD = 1e12  # the information on what a vehicle alone may not change
POSE_DAMPING = np.array([1.5, 1.5, 0.15]) ** -2.0


@dataclass(frozen=True)
class Bundle:
    """An estimate under way. Its camera is for the working picture, and takes the fleet to be of the model's size."""

    camera: Camera
    specimens: list[Specimen]
    suns: np.ndarray  # (sittings, 3)
    fleet: np.ndarray
    covariance: np.ndarray  # of the mount
    agreement: float  # the share of the outlines that lies on edges
    step: np.ndarray  # the mount's last


class _Condensed(NamedTuple):
    """One vehicle with its own unknowns eliminated."""

    normal: np.ndarray
    gradient: np.ndarray
    own_step: np.ndarray  # for no shared step
    own_by_shared: np.ndarray
    agreement: float


def begin(camera: Camera, specimens: Sequence[Specimen], settings: Mapping[int, Setting]) -> Bundle:
    seen, suns = (
        [specimen.seen_by(camera) for specimen in specimens],
        np.array([each.sun for each in settings.values()]),
    )
    return Bundle(
        camera, _placed(seen), suns, np.zeros(_SUN.start - MOUNT), np.diag(USUAL_MOUNT_SD**2), 0.0, np.zeros(MOUNT)
    )


def refine(bundle: Bundle, settings: Mapping[int, Setting], care: Care, doubt_m: float, leniency: float) -> Bundle:
    """One round. `settings` has each sitting's, and `doubt_m` is how far off the outlines may still be."""
    mount, lens = mount_of(bundle.camera), lens_of(bundle.camera)
    cameras = [bundle.camera, *(mounted(bundle.camera, mount + nudge) for nudge in NUDGE * np.eye(MOUNT)[:LOG_HEIGHT])]
    sds = np.r_[USUAL_MOUNT_SD, PROPORTION_SDS, [COMMON_WEIGHT_SD] * COMMON_MODES, np.tile(SUN_SD, len(settings))]
    ways = np.r_[USUAL_MOUNT - mount, -bundle.fleet, np.ravel([each.sun for each in settings.values()] - bundle.suns)]
    normal, gradient, parts = np.diag(sds**-2.0), ways / sds**2, []
    for specimen in bundle.specimens:
        row = list(settings).index(specimen.sitting)
        setting = settings[specimen.sitting]._replace(lens=lens, sun=bundle.suns[row])
        outlines = _outline_terms(specimen, cameras, setting, care, doubt_m)
        part = _condense(specimen, *outlines, cameras, bundle.fleet, leniency)
        places = np.r_[: _SUN.start, np.r_[_SUN] + SUN_PARAMETERS * row]
        normal[np.ix_(places, places)] += part.normal
        gradient[places] += part.gradient
        parts.append((specimen, part, places))
    covariance = np.linalg.inv(normal)
    step = covariance @ gradient
    step /= max(1.0, np.abs(step[:MOUNT] / LARGEST_STEP).max())

    turn = np.append(step[:LOG_HEIGHT], 0.0)
    nudged, camera = (mounted(bundle.camera, mount + change) for change in (NUDGE * turn, step[:MOUNT]))
    moved = [_stepped(each, part.own_step - part.own_by_shared @ step[at], nudged, camera) for each, part, at in parts]
    return Bundle(
        camera,
        _placed(moved),
        bundle.suns + step[_SUN.start :].reshape(-1, SUN_PARAMETERS),
        bundle.fleet + step[MOUNT : _SUN.start],
        covariance[:MOUNT, :MOUNT],
        sum(part.agreement for _, part, _ in parts) / max(len(parts), 1),
        step[:MOUNT],
    )


def _placed(specimens: list[Specimen]) -> list[Specimen]:
    return [each for each in specimens if np.isfinite(each.poses).all() and np.isfinite(each.shape).all()]


def _outline_terms(
    specimen: Specimen, cameras: list[Camera], setting: Setting, care: Care, doubt_m: float
) -> tuple[Terms, float]:
    """Slopes by the pose, the shape, the sun and each nudge of the camera; and how much of the outline was found."""
    count, size = len(specimen.views), POSE + len(specimen.shape) + SUN_PARAMETERS
    mesh, points = specimen.family.mesh(FINE, len(specimen.shape) - 3), care.rays + care.shadow_rays
    doubt = np.diag(np.square([doubt_m, doubt_m, 0.1 * doubt_m, *[0.25 * doubt_m] * 3]))
    slopes, traced, found, shares = np.zeros((count, points, size)), [], [], np.empty(count)
    for k, view in enumerate(specimen.views):
        parameters = np.concatenate([specimen.poses[k], specimen.shape])
        outline, edges, shares[k] = measure(mesh, parameters, doubt, view, setting, care, slopes[k])
        world = posed(mesh, parameters)
        cast, patch = (
            trace(mesh, world, setting.lens, sun, care.shadow_rays) for sun in (setting.sun, 0 * setting.sun)
        )
        cast[:, WORLD : WORLD + 2] += cast[:, WORLD + 2, None] * setting.sun[:2]
        # On the sunny side `measure` takes the rim of the patch beneath, which the sun does not move.
        rim = np.where(slopes[k, care.rays :, -SUN_PARAMETERS:-1].any(1, keepdims=True), cast, patch)
        rim[:, WORLD + 2] = 0.0
        traced.append(np.vstack([outline, rim]))
        found.append(edges)
    outlines, edges = np.array(traced), np.array(found)
    pixels = np.array([camera.image_from_world(outlines[..., WORLD : WORLD + 3]) for camera in cameras])
    by_camera = np.einsum("cvki,vki->vkc", pixels[1:] - pixels[0], outlines[..., NORMAL : NORMAL + 2]) / NUDGE
    variances = np.where(np.isfinite(by_camera[..., 0]), edges[..., VARIANCE], np.inf)
    shares *= min(1.0, INDEPENDENT_VIEWS / count)
    body = edges[:, : care.rays]
    on_edges = (body[..., MOVE] ** 2 < 4 * body[..., VARIANCE]) & (body[..., STRENGTH] > 0.3)
    agreement = (on_edges & np.isfinite(body[..., VARIANCE])).sum() / (body[..., SEEN].sum() + 1)
    return Terms(np.dstack([slopes, np.nan_to_num(by_camera)]), edges[..., MOVE].copy(), variances, shares), agreement


def _condense(
    specimen: Specimen, terms: Terms, agreement: float, cameras: list[Camera], fleet: np.ndarray, leniency: float
) -> _Condensed:
    count, modes = len(specimen.views), len(specimen.shape)
    poses, own = POSE * count, POSE * count + modes
    shape = slice(poses, own)
    prior, by_shared = _shape_prior(specimen, fleet)
    stiffness = np.linalg.inv(prior.covariance)

    # Each point is weighed by how well this vehicle alone can meet it.
    held = block_diag(np.diag(POSE_DAMPING), stiffness / count, HELD * np.eye(SUN_PARAMETERS + LOG_HEIGHT))
    pull = np.zeros(len(held))
    pull[POSE : POSE + modes] = stiffness @ (prior.mean - specimen.shape) / count
    steps = solve(terms, held, np.tile(pull, (count, 1)), False)[0]
    misses = terms.moves - np.einsum("vkp,vp->vk", terms.slopes, steps)
    weights = terms.shares[:, None] / (terms.variances + (misses / 2) ** 2)
    weighted = terms.slopes * weights[..., None]
    information, pulls = weighted.transpose(0, 2, 1) @ terms.slopes, np.einsum("vkp,vk->vp", weighted, terms.moves)

    normal, gradient = np.zeros((own + SHARED, own + SHARED)), np.zeros(own + SHARED)
    common = np.r_[shape, own + np.r_[_SUN, :LOG_HEIGHT]]
    for view in range(count):
        places = np.r_[POSE * view : POSE * (view + 1), common]
        normal[np.ix_(places, places)] += information[view]
        gradient[places] += pulls[view]

    misses, slopes = driving_terms(specimen.poses, specimen.times_s)
    weighted = slopes.T * trust_in(misses, leniency)
    normal[:poses, :poses] += weighted @ slopes + np.diag(np.tile(POSE_DAMPING * 1e-3, count))
    gradient[:poses] -= weighted @ misses

    if len(specimen.twins.views):
        places = np.r_[HEADING:poses:POSE, own : own + LOG_HEIGHT]
        information, pull = twin_terms(specimen.twins, cameras, specimen.poses[:, HEADING])
        normal[np.ix_(places, places)] += information
        gradient[places] += pull

    slopes = np.hstack([np.eye(modes), by_shared])
    normal[poses:, poses:] += slopes.T @ stiffness @ slopes
    gradient[poses:] += slopes.T @ stiffness @ (prior.mean - specimen.shape)

    solved = np.linalg.solve(normal[:own, :own], np.column_stack([gradient[:own], normal[:own, own:]]))
    taken = normal[own:, :own] @ solved
    return _Condensed(
        normal[own:, own:] - taken[:, 1:], gradient[own:] - taken[:, 0], solved[:, 0], solved[:, 1:], agreement
    )


def _shape_prior(specimen: Specimen, fleet: np.ndarray) -> tuple[Gaussian, np.ndarray]:
    """What is expected of its shape, and how its distance from that grows with each shared unknown."""
    family = specimen.family
    by_shared = np.zeros((len(specimen.shape), SHARED))
    by_shared[:3, LOG_HEIGHT], by_shared[:3, _SIZES] = 1.0, -np.eye(3)
    if family.name == "car":
        modes = min(COMMON_MODES, len(specimen.shape) - 3)
        by_shared[3 : 3 + modes, _WEIGHTS] = -np.eye(modes, COMMON_MODES)
    mean = family.mean - by_shared[:, MOUNT : _SUN.start] @ fleet
    apart = (specimen.shape - mean)[:3]
    oddness = (ODD_SIZE_FREEDOM + apart @ np.linalg.solve(family.covariance[:3, :3], apart)) / (ODD_SIZE_FREEDOM + 3)
    return Gaussian(mean, family.covariance * oddness), by_shared


def _stepped(specimen: Specimen, step: np.ndarray, nudged: Camera, camera: Camera) -> Specimen:
    """The part of a pose's step that only follows the camera is taken exactly, as it is far from linear."""
    level_m, old = float(np.exp(specimen.shape[2])) / 2, specimen.camera
    following = (
        carried(specimen.poses, old, nudged, level_m)[0] - carried(specimen.poses, old, old, level_m)[0]
    ) / NUDGE
    poses = specimen.poses + step[: specimen.poses.size].reshape(-1, POSE) - following
    shape = specimen.shape + step[specimen.poses.size :]
    shape[:3] += np.log(camera.position_m[2] / old.position_m[2])
    limit_weights(shape[3:], 1.3 * specimen.family.mesh(FINE, len(shape) - 3).radius)
    return replace(specimen, camera=camera, poses=carried(poses, old, camera, level_m)[0], shape=shape)
