"""The kernels of a finished vehicle's path and style, beside numpy and scipy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d
from scipy.stats import multivariate_normal

from tracker.geometry.camera import Camera
from tracker.geometry.lens import lens_of
from tracker.tracking.final import course, smoothing
from tracker.tracking.final.identify import with_priors

randoms = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def positive_definite(random, *shape):
    root = random.normal(size=(*shape, shape[-1] + 3))
    return root @ root.swapaxes(-1, -2)


@given(randoms, st.integers(8, 40))
def test_the_banded_solver_is_scipys(random, size):
    bands, pull = random.normal(size=(8, size)), random.normal(size=size)
    bands[0] = 40
    expected = solveh_banded(bands, pull, lower=True)
    smoothing.solve_banded(bands, pull)
    np.testing.assert_allclose(pull, expected, atol=1e-12)


@given(randoms)
def test_headings_blend_the_path_and_the_fit(random):
    velocities, fitted = random.normal(0, 2, (12, 2)), random.uniform(-9, 9, 12)
    velocity, nose = velocities @ [1, 1j], np.exp(1j * fitted)
    along = velocity * np.sign((velocity / nose).real) * np.abs(velocity) ** 3 / smoothing.ROLLING_MS**4
    blend = along / np.hypot(1, np.abs(along) / smoothing.PATH_TRUST) + smoothing.FITTED_TRUST * nose
    expected = fitted + np.angle(gaussian_filter1d(blend, 1.0, mode="nearest", radius=3) / nose)
    np.testing.assert_allclose(smoothing.blended_headings(velocities, fitted), expected, atol=1e-9)


@given(randoms)
def test_tracked_positions_are_shifted_as_the_fitted_ones_near_them(random):
    times_s, tracked_m, rows = np.arange(20) / 7, random.normal(size=(20, 2)), np.sort(random.choice(20, 4, False))
    fitted_m, information = random.normal(size=(4, 2)), positive_definite(random, 4, 2)
    trust = np.linalg.det(information) / np.trace(information, axis1=1, axis2=2)
    nearness = trust / (1 + ((times_s[:, None] - times_s[rows]) / course.NEAR_S) ** 2) ** 2
    expected = tracked_m + nearness @ (fitted_m - tracked_m[rows]) / nearness.sum(1, keepdims=True)
    shifted_m = course.shifted_to_meet(times_s, tracked_m, times_s[rows], fitted_m, information)
    np.testing.assert_allclose(shifted_m, expected, atol=1e-6)


@given(st.floats(0, 6), st.floats(5, 80))
def test_a_tracked_position_is_vaguest_along_the_line_of_sight(bearing, distance_m):
    camera, sight = Camera.looking((640, 360), 500, (0, 0, 8), 20), np.array([np.cos(bearing), np.sin(bearing)])
    information, range_m = (
        course.tracked_information(lens_of(camera), distance_m * sight[None])[0],
        np.hypot(distance_m, 8),
    )
    across_m = course.TRACKED_ERROR_PX * range_m / 500
    for way, error_m in ((sight, across_m * range_m / 8), (sight[::-1] * [1, -1], across_m)):
        np.testing.assert_allclose(information @ way, way / (error_m**2 + course.TRACKED_ERROR_M**2), atol=1e-6)


@given(randoms)
def test_each_prior_gives_its_posterior_and_its_evidence(random):
    seen, precisions = positive_definite(random, 5), positive_definite(random, 3, 5)
    best, means = random.normal(size=5), random.normal(size=(3, 5))
    steps, covariances, logs = with_priors(seen, seen @ best, precisions, means)
    np.testing.assert_allclose(covariances, np.linalg.inv(seen + precisions), atol=1e-9)
    pulls = seen @ best + np.einsum("sij,sj->si", precisions, means)
    np.testing.assert_allclose(steps, np.einsum("sij,sj->si", covariances, pulls), atol=1e-9)
    spreads = np.linalg.inv(seen) + np.linalg.inv(precisions)
    evidence = [multivariate_normal(mean, spread).logpdf(best) for mean, spread in zip(means, spreads, strict=True)]
    np.testing.assert_allclose(np.diff(logs + np.linalg.slogdet(precisions)[1] / 2), np.diff(evidence), atol=1e-6)
