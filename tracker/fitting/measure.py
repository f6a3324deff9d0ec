"""Turn one view of a posed shape into residual terms for the solver."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from tracker.compiled import kernel, part
from tracker.fitting.outline import HEADING, LOG_SIZE, NORMAL, WEIGHTS, WORLD, U, V, X, Y, posed, slopes, trace
from tracker.fitting.profiles import GreyModel
from tracker.fitting.search import FOUND_COLUMNS, MOVE, VARIANCE, Search, search
from tracker.fitting.shadow_search import search_shadow
from tracker.fitting.view import View
from tracker.geometry.lens import pixels_per_metre
from tracker.shape.mesh import Mesh

Rim = tuple[np.ndarray, np.ndarray, np.ndarray]  # an outline, its slopes, and its pixels for a metre of ground

DARKEST_IN_SUN = 0.45
SUNNY = 0.2  # a shadow longer than this share of the height is the sun's, not the sky's


class Setting(NamedTuple):
    """What is the same for every vehicle in a frame."""

    lens: np.ndarray
    sun: np.ndarray  # see outline.py
    sun_sd: float
    odds: np.ndarray  # see search.py
    shade: float  # see view.py
    grey: GreyModel


class Care(NamedTuple):
    """How closely an outline is measured."""

    rays: int
    shadow_rays: int
    model_error_m: float  # how far a real outline lies from the best that the model can do
    shadow_error_m: float
    pixel_error: float  # in the pixels of the view's luma
    independent_points: float  # what one whole outline is worth, as neighbours err together
    search: Search


def in_light(care: Care, sun: np.ndarray) -> Care:
    """In sunshine the patch lies on top of the cast shadow, so the ground can be darker than either."""
    return _in_sunshine(care) if math.hypot(sun[0], sun[1]) > SUNNY else care


@cache
def _in_sunshine(care: Care) -> Care:
    return care._replace(search=care.search._replace(darkest_shade=DARKEST_IN_SUN))


@kernel
def measure(
    mesh: Mesh, parameters: np.ndarray, doubt: np.ndarray, view: View, setting: Setting, care: Care, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Fill `rows` with slopes. Return the outline, what was found (the body's points, then the shadow's) and the
    share of a measurement that each point is. `doubt` is the covariance of the parameters, and sets the gates."""
    world, no_sun = posed(mesh, parameters), setting.sun[:0]  # with a constant, its callees would be compiled twice
    found = np.zeros((care.rays + care.shadow_rays, FOUND_COLUMNS))
    outline = trace(mesh, world, setting.lens, no_sun, care.rays)
    ground_px = np.empty(len(found))
    slopes(mesh, parameters, setting.lens, no_sun, outline, rows[: care.rays], ground_px)
    floors = np.empty(len(found))
    for k in range(care.rays):
        scale = pixels_per_metre(setting.lens, outline[k, WORLD], outline[k, WORLD + 1], outline[k, WORLD + 2])
        floors[k] = (scale * care.model_error_m) ** 2 + (care.pixel_error / view.zoom[0]) ** 2
    search(
        view,
        outline,
        _gates(rows, doubt, floors[: care.rays]),
        setting.odds,
        setting.grey,
        care.search,
        found[: care.rays],
    )
    if care.shadow_rays:
        rim = trace(mesh, world, setting.lens, setting.sun, care.shadow_rays)
        slopes(mesh, parameters, setting.lens, setting.sun, rim, rows[care.rays :], ground_px)
        if np.hypot(setting.sun[0], setting.sun[1]) > SUNNY:
            overhead, patch_px = np.zeros(len(setting.sun)), np.empty(len(found))
            patch, patch_rows = (
                trace(mesh, world, setting.lens, overhead, len(rim)),
                np.zeros((len(rim), rows.shape[1])),
            )
            slopes(mesh, parameters, setting.lens, overhead, patch, patch_rows, patch_px)
            _take_sunward(parameters, setting.sun, (rim, rows[care.rays :], ground_px), (patch, patch_rows, patch_px))
        error_m = care.shadow_error_m * (1 + np.hypot(setting.sun[0], setting.sun[1]) / 2)
        for k in range(care.shadow_rays):
            rim[k, U] += setting.sun[2] * ground_px[k] * rim[k, NORMAL]
            rim[k, V] += setting.sun[2] * ground_px[k] * rim[k, NORMAL + 1]
            floors[care.rays + k] = (ground_px[k] * error_m) ** 2 + (care.pixel_error / view.zoom[0]) ** 2
        gates = _gates(rows[care.rays :], doubt, floors[care.rays :])
        for k in range(care.shadow_rays):
            doubt_px = setting.sun_sd * rim[k, WORLD + 2] * ground_px[k]
            gates[k] = np.sqrt(gates[k] ** 2 + doubt_px**2)
            floors[care.rays + k] += doubt_px**2 * (rows.shape[1] == len(parameters))  # unless the sun is being fitted
        search_shadow(view, rim, outline, gates, ground_px, found[care.rays :])
    for k in range(len(found)):
        found[k, VARIANCE] += floors[k]
        if not np.isfinite(found[k, MOVE]):
            found[k, MOVE], found[k, VARIANCE] = 0.0, np.inf
    perimeter = 0.0
    for k in range(care.rays):
        perimeter += np.sqrt((outline[k, U] - outline[k - 1, U]) ** 2 + (outline[k, V] - outline[k - 1, V]) ** 2)
    return outline, found, min(care.independent_points, perimeter * view.zoom[0] / 4) / care.rays


@part
def _take_sunward(parameters: np.ndarray, sun: np.ndarray, cast: Rim, patch: Rim) -> None:
    """On the sunny side the cast shadow ends under the vehicle, so the rim that shows there is the patch's."""
    (rim, rows, ground_px), cos, sin = cast, np.cos(parameters[HEADING]), np.sin(parameters[HEADING])
    for k in range(len(rim)):
        z = rim[k, WORLD + 2]
        dx, dy = rim[k, WORLD] + sun[0] * z - parameters[X], rim[k, WORLD + 1] + sun[1] * z - parameters[Y]
        ahead, left = abs(cos * dx + sin * dy), abs(cos * dy - sin * dx)
        if 2 * ahead < np.exp(parameters[LOG_SIZE]) + 0.1 and 2 * left < np.exp(parameters[LOG_SIZE + 1]) + 0.1:
            for i in range(rim.shape[1]):
                rim[k, i] = patch[0][k, i]
            for i in range(rows.shape[1]):
                is_of_sun = len(parameters) <= i < len(parameters) + 2
                rows[k, i] = 0.0 if is_of_sun else patch[1][k, i]
            rim[k, WORLD + 2], ground_px[k] = 0.0, patch[2][k]


@kernel
def _gates(rows: np.ndarray, doubt: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """How far off each point may be, in pixels, from the doubt in pose and size and the model's own error."""
    spread = np.empty(len(floors))
    for k in range(len(floors)):
        variance = 4 * floors[k]
        for i in range(WEIGHTS):
            for j in range(WEIGHTS):
                variance += rows[k, i] * doubt[i, j] * rows[k, j]
        spread[k] = np.sqrt(variance)
    return spread
