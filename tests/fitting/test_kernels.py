"""Each fitting kernel beside a slow, obvious twin or a known answer."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from scipy.optimize import least_squares
from scipy.special import ndtr

from tracker.fitting import refit
from tracker.fitting.flow import ground_shift
from tracker.fitting.outline import ALONG, COLUMNS, FIRST, NO_SUN, NORMAL, RAY, SECOND, encloses, posed, slopes, trace
from tracker.fitting.profiles import GreyStatistics, leave_out, mahalanobis, normalise
from tracker.fitting.search import FOUND_COLUMNS, MOVE, SEEN, STRENGTH, VARIANCE, Search, search
from tracker.fitting.shadow_search import search_shadow
from tracker.fitting.solver import ROBUST_SDS, Terms, solve
from tracker.fitting.view import BLIND, FARTHER, FRONT, NEARER, SHADE, SLOTS, View, look
from tracker.foreground.codes import CAST, UNSEEN
from tracker.geometry.camera import Camera
from tracker.geometry.inverse import inverse
from tracker.geometry.lens import ground_point, lens_of, project, sample, sample_line
from tracker.shape.draw import world_from_vehicle
from tracker.shape.mesh import FINE
from tracker.shape.model import load_model
from tracker.tracking.sun import FIRST_GREY, Sun

CAMERA = replace(Camera.looking((640, 360), 600, (0, -20, 8), 20), distortion=(-0.15, 0.02, 0.001, -0.002, 0.0))
LENS = lens_of(CAMERA)
randoms = st.integers(0, 2**32 - 1).map(np.random.default_rng)
families = st.sampled_from([load_model().families[name] for name in ("car", "pickup", "bus")])
suns = st.sampled_from([NO_SUN, np.array([0.7, -0.4, 0.0])])


def random_vehicle(family, random):
    pose = [*random.uniform(-3, 3, 2), random.uniform(0, 7)]
    return family.mesh(FINE, 4), np.concatenate([pose, family.mean[:3], random.normal(size=4)])


def slow_pixels(mesh, parameters, sun):
    body = (mesh.mean + np.tensordot(parameters[6:], mesh.modes.astype(float), 1)).T * np.exp(parameters[3:6])
    world = world_from_vehicle(body, parameters[:2], parameters[2])
    return (
        CAMERA.image_from_ground(world[:, :2] + world[:, 2:] * sun[:2]) if len(sun) else CAMERA.image_from_world(world)
    )


@given(randoms)
def test_projection_and_sampling(random):
    point, plane, (u, v) = (
        random.uniform(-8, 8, 3),
        random.integers(0, 255, (9, 7), np.uint8),
        random.uniform(-2, 10, 2),
    )
    np.testing.assert_allclose(project(LENS, *point), CAMERA.image_from_world(point), atol=1e-6)
    assert sample(plane, u, v) == pytest.approx(
        map_coordinates(1.0 * plane, [[v], [u]], order=1, mode="nearest")[0], abs=0.6
    )


@given(randoms)
def test_a_line_is_sampled_as_its_points_are(random):
    planes, line, out = random.integers(0, 256, (2, 9, 7), np.uint8), random.uniform(-2, 4, 4), np.empty((2, 6))
    sample_line(*planes, tuple(line), *out)
    expected = [[sample(plane, *(line[:2] + k * line[2:])) for k in range(6)] for plane in planes]
    np.testing.assert_allclose(out, expected, atol=0.6)


@given(randoms)
def test_what_lies_at_a_place(random):
    view = view_of(np.full(12, 100))
    view.cover[:], view.code[:] = (
        random.integers(0, 4, view.cover.shape),
        random.choice([0, 5, UNSEEN], view.code.shape),
    )
    view.nearer[2] = True
    for u in range(12):
        (front, behind, shade), code = view.cover[:, 3, u].tolist(), view.code[3, u]
        other = behind if front == view.slot else front
        ground = BLIND if code == UNSEEN else NEARER if other == 2 else FARTHER if other else min(shade, CAST)
        assert look(view, u + 0.2, 2.8) == (code, ground)
    assert look(view, -1.0, 3.0) == (UNSEEN, BLIND)


@given(families, randoms, suns)
def test_the_outline_is_the_rim_of_the_drawn_mesh(family, random, sun):
    mesh, parameters = random_vehicle(family, random)
    drawn = np.zeros((720, 1280), np.uint8)
    for quad in np.round(slow_pixels(mesh, parameters, sun)[mesh.faces] * 2 * 16).astype(np.int32):
        cv2.fillConvexPoly(drawn, quad, 1, shift=4)
    rim = max(cv2.findContours(drawn, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    outline = trace(mesh, posed(mesh, parameters), LENS, sun, 48)
    assert max(abs(cv2.pointPolygonTest(rim, (2 * point[:2]).tolist(), True)) for point in outline) < 2.5
    assert ((outline[:, NORMAL:RAY] * outline[:, RAY : RAY + 2]).sum(1) > 0).all()
    for point in random.uniform(outline[:, :2].min(0), outline[:, :2].max(0), (10, 2)):
        assert encloses(outline, *point) == (
            cv2.pointPolygonTest(np.float32(outline[:, :2]), point.tolist(), False) > 0
        )


@given(families, randoms, suns)
def test_slopes_match_finite_differences(family, random, sun):
    mesh, parameters = random_vehicle(family, random)
    outline, rows = trace(mesh, posed(mesh, parameters), LENS, sun, 24), np.zeros((24, 13))
    slopes(mesh, parameters, LENS, sun, outline, rows, np.empty(24))

    def along_normals(change):
        pixels = slow_pixels(mesh, parameters + change[:10], sun + change[10 : 10 + len(sun)])
        first, second = pixels[outline[:, FIRST].astype(int)], pixels[outline[:, SECOND].astype(int)]
        return ((first + outline[:, ALONG, None] * (second - first)) * outline[:, NORMAL:RAY]).sum(1)

    numeric = np.array([along_normals(step) - along_normals(-step) for step in 1e-5 * np.eye(13)]).T / 2e-5
    assert np.abs(rows - numeric)[:, :12].max() < 0.03 * np.abs(numeric).max()


@given(randoms)
def test_the_solver_agrees_with_a_dense_one_and_ignores_outliers(random):
    rows, truth = random.normal(size=(3, 60, 7)), random.normal(size=13)

    def per_view(values):
        return np.hstack([values[:9].reshape(3, 3), np.tile(values[9:], (3, 1))])

    moves = np.einsum("vkp,vp->vk", rows, per_view(truth)) + random.normal(size=(3, 60))
    moves[:, :4] += 60
    variances = np.ones((3, 60))
    variances[:, -5:], moves[:, -5:] = np.inf, 1e3

    def misses(values):
        scaled = (np.einsum("vkp,vp->vk", rows, per_view(values)) - moves)[:, :-5] / ROBUST_SDS
        return np.append(ROBUST_SDS * np.sign(scaled) * np.sqrt(np.log1p(scaled**2)), per_view(values))

    steps, own, covariance, by_shared = solve(
        Terms(rows, moves, variances, np.ones(3)), np.eye(7), np.zeros((3, 7)), False
    )
    np.testing.assert_allclose(by_shared, -np.linalg.solve(own[:, :3, :3], own[:, :3, 3:]))
    np.testing.assert_allclose(covariance, np.linalg.inv(np.linalg.inv(np.linalg.inv(own)[:, 3:, 3:]).sum(0)))
    np.testing.assert_allclose(steps, per_view(least_squares(misses, truth).x), atol=0.12)


def view_of(row):
    """A picture that is the same all the way down, on a road of 100."""
    luma, cover = np.tile(np.round(row).astype(np.uint8), (20, 1)), np.zeros((3, 20, len(row)), np.uint8)
    code, tint = (np.abs(luma - 100.0) > 6).astype(np.uint8), np.full((2, *luma.shape), 128, np.uint8)
    return View(
        luma,
        np.full_like(luma, 100),
        (1.0, 0.0, 1.0, 0.0),
        tint,
        code,
        cover,
        (0.0, 0.0),
        1,
        np.zeros(SLOTS, bool),
        0.6,
    )


def point_at(u):
    point = np.zeros((1, COLUMNS))
    point[0, : RAY + 2] = u, 10, 1, 0, 1, 0
    return point


def find_edge(view, u):
    found = np.zeros((1, FOUND_COLUMNS))
    search(view, point_at(u), np.array([2.5]), Sun().odds, FIRST_GREY, Search(along_normal=True), found)
    return u + found[0, MOVE], found[0, VARIANCE]


@given(st.floats(18, 22), st.floats(0.5, 1.2), st.sampled_from([20, 150, 230]))
def test_an_edge_is_found_to_a_fraction_of_a_pixel(edge, blur, paint):
    view = view_of(paint + (100 - paint) * ndtr((np.arange(40) - edge) / blur))
    assert find_edge(view, 20)[0] == pytest.approx(edge, abs=0.15)


def test_the_outermost_edge_wins_and_a_hidden_point_takes_no_part():
    view = view_of(np.select([np.arange(40) < 18, np.arange(40) < 22], [250, 140], 100))
    assert find_edge(view, 19.5)[0] == pytest.approx(21.5, abs=0.2)
    view.cover[FRONT], view.nearer[2] = 2, True
    assert find_edge(view, 19.5)[1] == np.inf


@given(st.floats(18, 22))
def test_a_soft_shadows_rim_is_its_half_way_point(rim):
    view, found = view_of(60 + 40 * ndtr((np.arange(40) - rim) / 2)), np.zeros((1, FOUND_COLUMNS))
    view.cover[SHADE] = 2
    search_shadow(view, point_at(20), np.zeros((3, COLUMNS)), np.array([2.0]), np.array([15.0]), found)
    assert 20 + found[0, MOVE] == pytest.approx(rim, abs=0.15)


@given(randoms)
def test_grey_statistics_and_zhangs_rule(random):
    profiles, profile = random.normal(size=(200, 5)), np.empty(5)
    statistics = GreyStatistics(1, np.zeros(5), 1.0, 1e-9)
    statistics.add(profiles, np.zeros(200, int))
    derivative = random.normal(size=9)
    normalise(derivative, 4, profile)
    np.testing.assert_allclose(profile, derivative[2:7] / np.abs(derivative[2:7]).sum())
    apart = profile - profiles.mean(0)
    expected = apart @ np.linalg.solve(np.cov(profiles.T, bias=True), apart)
    assert mahalanobis(statistics.model(), 0, profile) == pytest.approx(expected)
    distances, variances = random.exponential(size=30), np.ones(30)
    leave_out(distances, variances, 1.5)
    np.testing.assert_array_equal(np.isinf(variances), distances > 1.5 * distances.mean())


@given(st.floats(-1.5, 1.5), st.floats(-0.5, 0.5))
def test_a_patterns_move_over_the_ground_is_recovered(ahead_m, left_m):
    ground = CAMERA.ground_from_image(np.dstack(np.meshgrid(np.arange(240.0, 400), np.arange(150.0, 240))), 0.7)

    def picture(x_m, y_m):
        x, y, plane = ground[..., 0] - x_m, ground[..., 1] - y_m, np.zeros((360, 640), np.uint8)
        plane[150:240, 240:400] = 128 + 50 * np.sin(x * x / 2 + 2 * x) + 50 * np.sin(2 * y + x)
        return plane

    points = np.array([(x, y, 0.7) for x in np.linspace(-1, 1, 8) for y in np.linspace(-2.5, -0.5, 8)])
    shift, _, explained = ground_shift(
        points, picture(ahead_m, left_m), picture(0, 0), LENS, 0.0, np.zeros(2), np.array([2.0, 1.0])
    )
    np.testing.assert_allclose(shift, [ahead_m, left_m], atol=0.03)
    assert explained > 0.9


@given(st.integers(0, 2**32 - 1), st.integers(1, 30))
def test_the_inverse_is_lapacks(seed, size):
    root = np.random.default_rng(seed).normal(size=(size, size + 3)) * np.logspace(-2, 2, size)[:, None]
    np.testing.assert_allclose(inverse(root @ root.T), np.linalg.inv(root @ root.T), rtol=1e-5, atol=1e-9)


@given(st.floats(0, 319), st.floats(0, 239), st.floats(0, 2), st.floats(-0.2, 0.1))
def test_a_ground_point_is_the_cameras(u, v, height_m, distortion):
    camera = replace(Camera.looking((320, 240), 300, (0, -16, 6), 15), distortion=(distortion, 0.0, 0.0, 0.0, 0.0))
    ours, exact = ground_point(lens_of(camera), u, v, height_m), camera.ground_from_image((u, v), height_m)
    if not np.linalg.norm(exact) > 300:  # at the horizon, any rounding is many metres
        np.testing.assert_allclose(ours, exact, rtol=1e-3, atol=1e-3)


@given(st.integers(0, 2**32 - 1).map(np.random.default_rng))
def test_a_refit_is_judged_as_numpy_would(random):
    outlines, found = random.normal(size=(3, 9, COLUMNS)), random.uniform(0, 2, (3, 9, FOUND_COLUMNS))
    found[..., SEEN], found[0, :4, VARIANCE] = random.random((3, 9)) < 0.8, np.inf
    terms = Terms(random.normal(size=(3, 9, 5)), found[..., MOVE].copy(), found[..., VARIANCE].copy(), random.random(3))
    steps, edges = random.normal(0, 0.5, (3, 5)), np.empty((3, 9, 3))
    figures = refit.judge(outlines, found, terms, steps, edges)
    misses, strengths = (
        terms.moves - np.einsum("vkp,vp->vk", terms.slopes, steps),
        found[..., STRENGTH] * (terms.variances < np.inf),
    )
    closeness = np.exp(-0.5 * misses**2 / terms.variances) * (strengths > refit.FAINTEST_EDGE)
    weights = found[..., SEEN] * terms.shares[:, None]
    expected = [
        np.average(np.log(refit.OUTLIER_CHANCE + closeness), weights=weights),
        np.average(closeness > refit.CLOSE, weights=weights),
        weights.sum(),
        np.average(closeness < refit.CLOSE, weights=weights * (strengths > refit.FIRM_EDGE)),
    ]
    np.testing.assert_allclose(figures, expected, atol=1e-3)
    pixels = outlines[..., :2] + terms.moves[..., None] * outlines[..., NORMAL:RAY]
    np.testing.assert_allclose(edges, np.dstack([pixels, closeness]))
