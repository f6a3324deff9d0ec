"""Try a family at a place: the step that both births and changes of family are made of."""

import math
from typing import NamedTuple

import numpy as np

from tracker.compiled import kernel
from tracker.fitting.flow import body_points, ground_shift
from tracker.fitting.frame_fit import fit_frame
from tracker.fitting.measure import Care, in_light
from tracker.fitting.outline import HEADING, LOG_SIZE, WEIGHTS, X, Y, outline_of
from tracker.fitting.view import View
from tracker.foreground.background import Evidence
from tracker.geometry.lens import ground_point, pixels_per_metre, project
from tracker.shape.mesh import Mesh
from tracker.tracking.cover import COVER_RAYS
from tracker.tracking.method import for_size
from tracker.tracking.motion import FITTED, SPEED
from tracker.tracking.stage import Stage
from tracker.tracking.support import slide, support, worth
from tracker.tracking.track import Body

CAR_AREA_M2 = 4.5  # of a car's silhouette: the unit of a trial's score
CAR_BULK = math.log(4.5 * 1.8 * 1.55)
EDGE_WORTH, USUAL_AGREEMENT = 1.6, 0.75
QUEUEING_MS, RIGID = 6.0, 0.8
RARITY_COST = 0.02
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


def car_area_px(lens: np.ndarray, position_m: np.ndarray) -> float:
    return CAR_AREA_M2 * pixels_per_metre(lens, position_m[0], position_m[1], 0.7) ** 2


def settle(stage: Stage, body: Body, state: np.ndarray, reaches: tuple[float, ...]) -> bool:
    """Slide the vehicle over the picture to where it is best filled, in place. False if that is off the ground."""
    parameters, setting = state[FITTED:], stage.setting
    return _settle(body.mesh, parameters, stage.view_for(parameters)[0], setting.lens, setting.odds, np.array(reaches))


@kernel
def _settle(
    mesh: Mesh, parameters: np.ndarray, view: View, lens: np.ndarray, odds: np.ndarray, reaches: np.ndarray
) -> bool:
    middle_m = np.exp(parameters[LOG_SIZE + 2]) / 2
    for reach in reaches:
        right, down = slide(outline_of(mesh, parameters, lens, np.int64(SLIDING_RAYS)), view, odds, reach)
        u, v = project(lens, parameters[X], parameters[Y], middle_m)
        parameters[X], parameters[Y] = ground_point(lens, u + right, v + down, middle_m)
        if np.isnan(parameters[X]):
            return False
    return True


def try_out(
    stage: Stage,
    body: Body,
    state: np.ndarray,
    covariance: np.ndarray,
    care: Care,
    unit_px: float,
    rounds: int = FIT_ROUNDS,
) -> Trial:
    """Fit a vehicle that is not on the stage, and score it in units of `unit_px`."""
    state, doubt = state.copy(), covariance[FITTED:, FITTED:].copy()
    view = stage.view_for(state[FITTED:])[0]
    parameters, fitted, seen, agreement, _ = fit_frame(
        body.mesh,
        state[FITTED:],
        doubt,
        view,
        stage.setting,
        in_light(for_size(care, unit_px * math.exp(2 / 3 * (body.bulk - CAR_BULK))), stage.setting.sun),
        rounds,
    )
    body.limit_size(parameters[LOG_SIZE:WEIGHTS])
    state[FITTED:] = parameters
    of_motion, covariance = covariance[:FITTED, :FITTED], np.zeros(covariance.shape)
    covariance[:FITTED, :FITTED], covariance[FITTED:, FITTED:] = (
        of_motion,
        fitted + 0.04 * doubt,
    )  # one frame may mislead
    view, gaps_m = stage.view_for(parameters)
    outline = outline_of(body.mesh, parameters, stage.setting.lens, COVER_RAYS)
    area_px, _, own_px, changed_px = support(outline, view)
    edges = EDGE_WORTH * (agreement - USUAL_AGREEMENT) * min(2 * seen, 1)
    score = (worth(outline, view, stage.setting.odds) + edges * own_px) / unit_px + RARITY_COST * math.log(
        body.family.share
    )
    return Trial(
        body, state, covariance, outline, gaps_m, score, area_px, own_px, changed_px / max(own_px, 1), agreement
    )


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
