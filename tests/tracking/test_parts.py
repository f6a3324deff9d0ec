"""The tracker's kernels beside slow twins or known answers."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracker.fitting.outline import NO_SUN, posed, trace
from tracker.fitting.view import BEHIND, FRONT, SLOTS, View
from tracker.foreground.codes import BRIGHTER, FAINT, SAME, UNSEEN
from tracker.geometry.camera import Camera
from tracker.geometry.lens import lens_of
from tracker.shape.model import load_model
from tracker.simulate.scenes import passing, roadside_camera
from tracker.simulate.simulation import Simulation
from tracker.tracking.body import fleet_of
from tracker.tracking.cover import draw, footprint_of, paint, relate, separation, spans
from tracker.tracking.final.record import image_boxes
from tracker.tracking.final.smoothing import SmoothPath
from tracker.tracking.first_motion import find_motion
from tracker.tracking.ground import hide, learn_occluders
from tracker.tracking.motion import CURVATURE, FITTED, SWERVE_PER_M, predicted, take_fit, take_shift
from tracker.tracking.restless import Restless, count_flickers
from tracker.tracking.sun import CANDIDATES, Sun, score_suns
from tracker.tracking.support import SHADOW_BELOW, bodily, slide, support, unexplained, worth

randoms = st.integers(0, 2**32 - 1).map(np.random.default_rng)
CAR, LENS = fleet_of(load_model()).bodies[0], lens_of(Camera.looking((320, 240), 300, (0, -16, 12), 36))
SETTING = Sun().setting(LENS)


def car(x, y, heading=0.0):
    return np.concatenate([[x, y, heading], CAR.mean])


def outline_of(parameters, sun=NO_SUN):
    return trace(CAR.mesh, posed(CAR.mesh, parameters), LENS, sun, 32)


def filled(outline):
    return cv2.fillPoly(np.zeros((240, 320), np.uint8), [np.int32(outline[:, :2] * 16)], 1, shift=4)


def view_of(code):
    cover = np.zeros((3, 240, 320), np.uint8)
    return View(code, code, (1.0, 0.0, 1.0, 0.0), cover[:2], code, cover, (0.0, 0.0), 1, np.zeros(SLOTS, bool), 0.6)


@given(randoms)
def test_footprints_overlap_when_opencv_says_so(random):
    first, second = (car(*random.uniform(-3, 3, 2), random.uniform(0, 7)) for _ in range(2))
    boxes = [(p[:2].tolist(), np.exp(p[3:5]).tolist(), float(np.degrees(p[2]))) for p in (first, second)]
    assert (separation(footprint_of(first), footprint_of(second), 0.0, -16.0)[0] < 0) == bool(
        cv2.rotatedRectangleIntersection(*boxes)[0]
    )


@pytest.mark.parametrize("near_slot", [1, 2])
def test_the_nearer_vehicle_is_in_front_whichever_is_painted_first(near_slot):
    cars = np.array([car(0, 0), car(1, 2.1)])[:: 1 if near_slot == 1 else -1].copy()
    cover = np.zeros((3, 240, 320), np.uint8)
    outlines, figures = draw(CAR.fleet.meshes, np.zeros(2, int), np.pad(cars, ((0, 0), (FITTED, 0))), LENS, SETTING.sun)
    np.testing.assert_array_equal(outlines, [outline_of(own) for own in cars])
    relations = paint(figures, LENS, cover)
    gap_m = 2.1 - np.exp(CAR.mean[1])
    np.testing.assert_allclose(relations.gaps_m, [[np.inf, gap_m], [gap_m, np.inf]])
    assert relations.touching.tolist() == [[False, True], [True, False]]
    nearer, gaps_m = np.zeros(SLOTS, bool), np.empty(2)
    relate(car(0, 1), figures, LENS, nearer, gaps_m)
    assert np.flatnonzero(nearer).tolist() == [near_slot]
    both = cv2.erode(filled(outlines[0]) & filled(outlines[1]), np.ones((3, 3))) > 0
    assert both.any()
    assert (cover[FRONT][both] == near_slot).all()
    assert (cover[BEHIND][both] == 3 - near_slot).all()


@given(randoms)
def test_spans_boxes_and_support_agree_with_a_drawn_polygon(random):
    parameters = car(*random.uniform(-4, 4, 2), random.uniform(0, 7))
    outline = outline_of(parameters)
    drawn, (first, columns) = filled(outline), spans(outline, 240, 320)
    assert np.diff(columns).clip(0).sum() == pytest.approx(cv2.contourArea(np.float32(outline[:, :2])), rel=0.08)
    assert abs(first - np.flatnonzero(drawn.any(1))[0]) <= 1
    box = image_boxes(CAR.mesh, parameters[3:], parameters[None, :3], LENS)[0]
    np.testing.assert_allclose(box, [*outline[:, :2].min(0), *outline[:, :2].max(0)], atol=3)
    view = view_of(drawn * np.uint8(BRIGHTER))
    area, _, _, changed = support(outline, view)
    assert changed == pytest.approx(area, rel=0.1)
    assert worth(outline, view, SETTING.odds) == pytest.approx(area, rel=0.2)
    assert worth(outline, view_of(0 * drawn), SETTING.odds) < -area
    assert 4 * unexplained(view.code, view.cover, SETTING.odds).sum() == pytest.approx(drawn.sum(), rel=0.15)
    moved = outline + np.append([-8, 4], np.zeros(outline.shape[1] - 2))
    np.testing.assert_allclose(slide(moved, view, SETTING.odds, 0.4), [8, -4], atol=5)


@pytest.mark.parametrize(
    ("code", "levels", "is_shadow"),
    [(FAINT + 4, (38, 42), True), (FAINT + 4, (15, 55), False), (BRIGHTER, (140, 140), False)],
)
def test_even_shade_is_no_body_but_dark_paint_is(code, levels, is_shadow):
    outline, luma = outline_of(car(0, 0)), np.uint8(np.repeat(np.tile(levels, 20), 6)[:, None] * np.ones(320))
    view = view_of(filled(outline) * np.uint8(code))._replace(luma=luma, backdrop=np.full_like(luma, 100))
    assert (bodily(outline, view) < SHADOW_BELOW) == is_shadow


@pytest.mark.parametrize("sun", [(1.0, 0.0), (-0.7, -0.7), (0.2, -1.5)])
def test_votes_find_the_sun(sun):
    parameters = car(0, 0, 0.4)
    view = view_of(filled(outline_of(parameters, np.array([*sun, 0.0]))) * np.uint8(FAINT + 2))
    view.cover[FRONT] = filled(outline_of(parameters))
    scores, _ = score_suns(parameters, view, LENS, CANDIDATES, np.zeros(33))
    np.testing.assert_allclose(CANDIDATES[scores.argmax()], sun, atol=0.45)


def test_what_stays_the_same_under_vehicles_is_an_occluder():
    code, front, belief = (
        np.full((20, 20), BRIGHTER, np.uint8),
        np.ones((20, 20), np.uint8),
        np.zeros((20, 20), np.uint8),
    )
    code[:, 10] = SAME
    assert [learn_occluders(code, front, np.ones(SLOTS, bool), belief) for _ in range(20)][::19] == [False, True]
    hide(code.ravel(), front.ravel(), belief.ravel())
    assert np.flatnonzero(code[10] == UNSEEN).tolist() == [10]


def test_prediction_rolls_along_an_arc():
    state, covariance = CAR.state(np.zeros(2), 0.0, 5.0, (0.1, 0.1, 0.1))
    state[1] = 0.1
    after, doubt = predicted(state, covariance, CAR.mean, CAR.covariance, 0.2)
    np.testing.assert_allclose(after[FITTED : FITTED + 3], [10 * np.sin(0.1), 10 * (1 - np.cos(0.1)), 0.1], atol=1e-3)
    np.testing.assert_allclose(doubt[5:, 5:], CAR.covariance, atol=1e-9)
    assert np.linalg.eigvalsh(doubt).min() > 0


@given(randoms)
def test_updates_are_kalman_updates(random):
    root = random.normal(size=(8, 12))
    state, covariance, rows = random.normal(size=8), root @ root.T, np.eye(8)[FITTED:]
    gain = covariance @ rows.T @ np.linalg.inv(rows @ covariance @ rows.T + np.eye(6))
    after, doubt = state + gain @ random.normal(size=6), covariance - gain @ rows @ covariance
    doubt_after = doubt.copy()
    doubt_after[CURVATURE, CURVATURE] += (SWERVE_PER_M * (after - state)[FITTED + 2]) ** 2
    take_fit(state, covariance, after[FITTED:], doubt[FITTED:, FITTED:].copy())
    np.testing.assert_allclose(state, after, atol=1e-6)
    np.testing.assert_allclose(covariance, doubt_after, atol=1e-6)

    state, covariance = CAR.state(np.zeros(2), 0.0, 10.0, (0.1, 0.1, 5.0))
    take_shift(state, covariance, 0.1, np.array([1.1, 0.0]), 1e6 * np.eye(2), 0.0)
    assert state[0] == pytest.approx(11, abs=0.05)


def test_a_tail_that_swings_right_is_a_turn_to_the_left():
    state, covariance = CAR.state(np.zeros(2), 0.0, 5.0, (0.1, 0.001, 0.01))
    take_shift(state, covariance, 0.2, np.array([1.0, -0.25]), 1e6 * np.eye(2), -2.0)
    assert state[CURVATURE] == pytest.approx(0.1, abs=0.01)


@given(randoms)
def test_smoothing_keeps_a_bend_and_ignores_noise_and_a_stray_point(random):
    times_s = np.arange(0, 6, 0.1)
    true_m = 15 * np.column_stack([np.sin(times_s / 3), 1 - np.cos(times_s / 3)])
    seen_m = true_m + random.normal(0, 0.05, true_m.shape)
    seen_m[30] += 3
    path = SmoothPath(times_s, seen_m, np.tile(np.eye(2) / 0.05**2, (60, 1, 1)))
    assert np.abs(path.position_m(times_s) - true_m)[3:-3].max() < 0.09
    np.testing.assert_allclose(path.headings(times_s, times_s / 3 + 0.2)[5:-5], times_s[5:-5] / 3, atol=0.04)


@pytest.mark.parametrize(("travel_px", "driven_m", "is_leaf"), [(20, 0, True), (200, 0, False), (20, 9, False)])
def test_what_crosses_a_restless_picture_or_creeps_in_a_jam_is_kept(travel_px, driven_m, is_leaf):
    restless, over_it = Restless(), SimpleNamespace(slot=1, furthest_m=driven_m, is_proven=False)
    stage = SimpleNamespace(tracks=[over_it], cover=np.ones((3, 240, 320), np.uint8))
    for frame in range(60):
        restless.learn(SimpleNamespace(code=np.full((240, 320), frame % 2, np.uint8)), stage)
    boxes = np.array([0, 50, 110, 150]) + np.outer(np.linspace(0, travel_px, 20), [1, 0, 1, 0])
    assert restless.explains(SimpleNamespace(path=SimpleNamespace(box_px=boxes)), (320, 240)) == is_leaf


@given(randoms)
def test_flickers_are_counted_as_numpy_would(random):
    code, front = random.choice(np.uint8([SAME, BRIGHTER, UNSEEN]), (16, 24)), random.integers(0, 3, (16, 24), np.uint8)
    shares, changed, rates = (
        random.random(SLOTS, np.float32),
        random.random((4, 6)) < 0.5,
        random.random((4, 6), np.float32),
    )
    now = code[::4, ::4] == BRIGHTER
    expected = rates + shares[front[::4, ::4]] * ((now ^ changed) - rates)
    count_flickers(code, front, shares, changed, rates)
    np.testing.assert_allclose(rates, expected, atol=1e-5)
    np.testing.assert_array_equal(changed, now)


@pytest.mark.parametrize(("speed_kmh", "axis"), [(5, None), (60, None), (5, 0.0), (100, np.pi)])
def test_first_motion_is_found_for_a_near_vehicle_at_any_speed(speed_kmh, axis):
    camera = roadside_camera((480, 270), (-12, -12, 10))
    simulation = Simulation(camera, [passing("saloon", 0.5, speed_kmh)], 0.55, 10)
    *earlier, now = (SimpleNamespace(frame=frame, luma=np.array(frame.y)) for frame in simulation.frames())
    stage = SimpleNamespace(evidence=now, time_s=now.frame.time_s, setting=Sun().setting(lens_of(camera)))
    body = cv2.erode(np.uint8(simulation.silhouette(now.frame.index) > 0), np.ones((5, 5)))
    motion = find_motion(np.argwhere(body)[:, ::-1], stage, earlier[-4:], axis)
    # Its points are all put at one height, and those of the roof are higher, so seem quicker.
    assert 3.6 * motion.speed_ms == pytest.approx(speed_kmh, rel=0.2)
    assert np.cos(motion.heading) > 0.98
