"""Following many vehicles at once, trying one out, and choosing when to look."""

from copy import copy
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tracker.fitting.frame_fit import fit_frame, for_size
from tracker.fitting.outline import LOG_SIZE, WEIGHTS, outline_of
from tracker.foreground.background import Evidence
from tracker.foreground.codes import BRIGHTER
from tracker.geometry.camera import Camera
from tracker.geometry.lens import lens_of
from tracker.shape.model import ShapeModel, load_model
from tracker.tracking import pace
from tracker.tracking.body import fleet_of, limit_size
from tracker.tracking.carry import take_flow
from tracker.tracking.following import follow
from tracker.tracking.method import METHODS, TRACKING
from tracker.tracking.motion import FITTED, take_fit
from tracker.tracking.placing import try_out
from tracker.tracking.stage import Stage
from tracker.tracking.sun import Sun
from tracker.tracking.support import support
from tracker.tracking.track import Track
from tracker.video.frame import Frame

BODIES = {body.family.name: body for body in fleet_of(load_model()).bodies}
SETTING = Sun().setting(lens_of(Camera.looking((320, 240), 300, (0, -16, 12), 36)))
PLACES = (("car", -4.0, -2.0), ("van", 0.5, 0.5), ("car", 4.0, -2.5))


def track_at(name, x, y, speed_ms=3.0):
    return Track(BODIES[name], *BODIES[name].state(np.array([x, y]), 0.0, speed_ms, (0.3, 0.05, 1.0)), 0.0)


def evidence_of(tracks, time_s):
    luma = np.full((240, 320), 100, np.uint8)
    for track, paint in zip(tracks, (220, 170, 250), strict=False):
        outline = outline_of(track.body.mesh, track.parameters, SETTING.lens, 64)
        cv2.fillPoly(luma, [np.int32(outline[:, :2] * 16)], paint, shift=4)
    planes, code = np.array([luma, *np.full((2, 240, 320), 128, np.uint8)]), (luma > 100) * np.uint8(BRIGHTER)
    return Evidence(Frame(0, time_s, *planes), planes, code, np.full_like(luma, 100), planes[1:], None)


def test_following_all_at_once_is_following_each_by_itself():
    tracks = [track_at(*place) for place in PLACES]
    lumas = [evidence_of(tracks, 0.0).luma for _ in range(2)]
    for k, track in enumerate(tracks):
        track.last_luma, track.area_px = lumas[k % 2], 900.0 * (k + 1)
        track.predict(0.1)
    stage = Stage(evidence_of([track_at(name, x + 0.4, y) for name, x, y in PLACES], 0.1), SETTING, tracks)
    expected = []
    for track in tracks:
        state, covariance, view = track.state.copy(), track.covariance.copy(), stage.view_of(track)
        take_flow(state, covariance, track.outline, view, track.last_luma, SETTING.lens, 0.1)
        doubt, care = covariance[FITTED:, FITTED:].copy(), for_size(TRACKING, track.area_px)
        parameters, fitted, seen, _, _ = fit_frame(track.body.mesh, state[FITTED:], doubt, view, SETTING, care, 2)
        take_fit(state, covariance, parameters, fitted)
        expected.append([*state, *covariance.ravel(), seen, *support(track.outline, view)[:2]])
    follow(tracks, stage, METHODS["full"])
    ours = [[*t.state, *t.covariance.ravel(), t.seen, t.area_px, t.shown_px] for t in tracks]
    np.testing.assert_allclose(ours, expected, atol=1e-12)
    assert [track.position_m[0] for track in tracks] == pytest.approx([x + 0.4 for _, x, _ in PLACES], abs=0.15)


def test_a_trial_slides_onto_its_vehicle_and_beats_another_family():
    stage, scores = Stage(evidence_of([track_at("van", 0.0, 0.0)], 0.0), SETTING, []), {}
    for name in ("van", "bus", "two-wheeler"):
        start = track_at(name, 1.2, 0.4)
        trial = try_out(stage, start.body, start.state, start.covariance, TRACKING, 1000.0, slides=(0.7, 0.2))
        scores[name] = trial.score
        assert start.position_m.tolist() == [1.2, 0.4]
        if name == "van":
            np.testing.assert_allclose(trial.state[FITTED : FITTED + 2], 0, atol=0.2)
    assert max(scores, key=scores.get) == "van"


def test_a_size_is_held_within_its_familys_range():
    body, parameters = BODIES["car"], track_at("car", 0.0, 0.0).parameters
    assert not limit_size(parameters, body.size_range)
    parameters[LOG_SIZE:WEIGHTS] += (9, -9, 0)
    assert limit_size(parameters, body.size_range)
    assert parameters[LOG_SIZE:WEIGHTS].tolist() == [body.size_range[1, 0], body.size_range[0, 1], body.mean[2]]


def test_a_family_with_few_modes_has_a_state_as_long_as_any():
    van = BODIES["van"].family
    plain = replace(van, points=replace(van.points, shares=np.append(0.99, van.points.shares[1:] / 100)))
    assert plain.main_modes == 1
    body = fleet_of(ShapeModel({"van": plain})).bodies[0]
    assert (len(body.mean), body.mesh.modes.any((1, 2)).tolist()) == (len(BODIES["car"].mean), [1, 0, 0, 0])


def test_a_car_that_takes_over_a_walkers_track_does_not_take_its_past():
    walker, van = track_at("pedestrian", 0.0, 0.0, 1.5), track_at("van", -7.0, 1.0)
    walker.moments, walker.furthest_m = [walker.moment(float(time_s), 1.0) for time_s in range(9)], 12.0
    walker.become(van.body, van.state, van.covariance)
    assert [(moment.time_s, moment.x) for moment in walker.moments] == [(8.0, -7.0)]


@pytest.mark.parametrize(
    ("count", "sizes_per_s", "is_proven", "step_s"),
    [
        (3, 1.0, False, pace.LONG_STEP_S),
        (3, 5.0, False, pace.SHORT_STEP_S),
        (10, 1.0, True, pace.LONGEST_STEP_S),
        (10, 5.0, True, pace.LONG_STEP_S),
        (10, 5.0, False, pace.SHORT_STEP_S),
        (25, 5.0, True, pace.LONGEST_STEP_S),
        (25, 5.0, False, pace.LONG_STEP_S),
    ],
)
def test_looks_come_sooner_for_doubt_and_speed_and_later_in_a_crowd(count, sizes_per_s, is_proven, step_s):
    track = track_at("car", 0.0, 0.0)
    track.area_px, track.flow_px_s, track.proof_s = 2500.0, 50 * sizes_per_s, float(is_proven)
    assert pace.step_for([copy(track) for _ in range(count)], False, 1000.0) == step_s
