"""Try a family at a place: the step that both births and changes of family are made of."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.compiled import as_variable, kernel
from tracker.fitting.flow import body_points, ground_shift
from tracker.fitting.frame_fit import fit_frame, for_size
from tracker.fitting.measure import Care, Setting, in_light
from tracker.fitting.outline import HEADING, LOG_SIZE, X, Y, outline_of
from tracker.fitting.view import View, as_seen_by
from tracker.foreground.background import Evidence
from tracker.geometry.lens import ground_point, pixels_per_metre, project
from tracker.shape.mesh import Mesh
from tracker.tracking.body import Body, limit_size
from tracker.tracking.cover import COVER_RAYS, relate
from tracker.tracking.motion import FITTED, SPEED
from tracker.tracking.stage import Stage
from tracker.tracking.support import slide, support, worth

CAR_AREA_M2 = 4.5  # of a car's silhouette: the unit of a trial's score
CAR_BULK = math.log(4.5 * 1.8 * 1.55)
EDGE_WORTH, USUAL_AGREEMENT = 1.6, 0.75
QUEUEING_MS, RIGID = 6.0, 0.8
RARITY_COST = 0.02
DOUBT_KEPT = 0.04  # one frame may mislead
FIT_ROUNDS, SLIDING_RAYS = 3, 20


class Trial(NamedTuple):
    body: Body
    state: np.ndarray
    covariance: np.ndarray
    outline: np.ndarray
    gaps_m: np.ndarray  # to each vehicle on the stage
    score: float
    area_px: float
    own_px: float
    filled: float
    agreement: float


class _Effort(NamedTuple):
    care: Care
    area_px: float  # that the vehicle should have
    rounds: int


def car_area_px(lens: np.ndarray, position_m: np.ndarray) -> float:
    return CAR_AREA_M2 * pixels_per_metre(lens, position_m[0], position_m[1], 0.7) ** 2


def try_out(
    stage: Stage,
    body: Body,
    state: np.ndarray,
    covariance: np.ndarray,
    care: Care,
    unit_px: float,
    rounds: int = FIT_ROUNDS,
    slides: Sequence[float] = (),
) -> Trial:
    """Fit a vehicle that is not on the stage, and score it in units of `unit_px`.

    First it slides over the picture to where it is best filled, by up to each of `slides` of its own size.
    If that takes it off the ground, its score is minus infinity.
    """
    state, covariance, setting = state.copy(), covariance.copy(), stage.setting
    effort = _Effort(in_light(care, setting.sun), unit_px * math.exp(2 / 3 * (body.bulk - CAR_BULK)), rounds)
    outline, gaps_m, gain_px, area_px, own_px, changed_px, agreement = _try_out(
        body.mesh,
        body.size_range,
        state,
        covariance,
        stage.view,
        stage.figures,
        setting,
        effort,
        np.array(slides, float),
    )
    score = gain_px / unit_px + RARITY_COST * math.log(body.family.share)
    filled = changed_px / max(own_px, 1)
    return Trial(body, state, covariance, outline, gaps_m, score, area_px, own_px, filled, agreement)


@kernel
def _try_out(
    mesh: Mesh, size_range: np.ndarray, state: np.ndarray, covariance: np.ndarray, common: View, figures: np.ndarray,
    setting: Setting, effort: _Effort, slides: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float, float, float, float, float]:  # fmt: skip
    """Update the state and covariance in place."""
    parameters, doubt, lens = state[FITTED:], covariance[FITTED:, FITTED:].copy(), setting.lens
    view, gaps_m = as_seen_by(common, common.slot, common.nearer.copy()), np.zeros(len(figures))
    middle_m = np.exp(parameters[LOG_SIZE + 2]) / 2
    for reach in slides:
        outline = outline_of(mesh, parameters, lens, as_variable(SLIDING_RAYS))
        right, down = slide(outline, view, setting.odds, reach)
        u, v = project(lens, parameters[X], parameters[Y], middle_m)
        x, y = ground_point(lens, u + right, v + down, middle_m)
        if np.isnan(x):
            return outline, gaps_m, -np.inf, 0.0, 0.0, 0.0, 0.0
        parameters[X], parameters[Y] = x, y
    relate(parameters, figures, lens, view.nearer, gaps_m)
    care = for_size(effort.care, effort.area_px)
    found, fitted, seen, agreement, _ = fit_frame(mesh, parameters, doubt, view, setting, care, effort.rounds)
    limit_size(found, size_range)
    for i in range(len(found)):
        parameters[i] = found[i]
        for j in range(FITTED):
            covariance[j, FITTED + i] = covariance[FITTED + i, j] = 0.0
        for j in range(len(found)):
            covariance[FITTED + i, FITTED + j] = fitted[i, j] + DOUBT_KEPT * doubt[i, j]
    relate(parameters, figures, lens, view.nearer, gaps_m)
    outline = outline_of(mesh, parameters, lens, as_variable(COVER_RAYS))
    area_px, _, own_px, changed_px = support(outline, view)
    edges = EDGE_WORTH * (agreement - USUAL_AGREEMENT) * min(2 * seen, 1.0)
    return outline, gaps_m, worth(outline, view, setting.odds) + edges * own_px, area_px, own_px, changed_px, agreement


def moves_as_one(trial: Trial, stage: Stage, before: Evidence) -> bool:
    """Whether all of a slow, long silhouette has come the same way since an earlier frame, as a queue would not."""
    parameters, speed_ms = trial.state[FITTED:], trial.state[SPEED]
    if abs(speed_ms) > QUEUEING_MS:
        return True
    lens, span_s = stage.setting.lens, stage.time_s - before.frame.time_s
    points = body_points(parameters, trial.outline, stage.view_for(parameters)[0], lens)
    guess_m, reach_m = np.array([speed_ms * span_s, 0.0]), np.array([0.4 * abs(speed_ms) * span_s + 0.03, 0.1])
    return (
        ground_shift(points, stage.evidence.luma, before.luma, lens, parameters[HEADING], guess_m, reach_m)[2] > RIGID
    )
