from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.recognise.vehicles import fitted, painted
from tracker.recognise.common_model import common_model, common_weights, dissimilarity
from tracker.recognise.distance import UNKNOWN_COST, distances, features_of, fused
from tracker.recognise.measures import compare
from tracker.recognise.signatures import signatures_of
from tracker.recognise.surface import ROOFLINE
from tracker.recognise.verdict import PAIR_RATES, SCALES, judge
from tracker.shape.model import load_model
from tracker.shape.pdm import PointModel
from tracker.shape.resample import resampled
from tracker.shape.spline import CONTROL_POINTS
from tracker.tracking.final.appearance import NOSE, SEEN


def distance(a, b, measure="full"):
    return compare([a], [b], measure)(0, 1, 0)[0]


def slow_distance(features, a, b):
    variances = features.variances[:, a] + features.variances[:, b]
    squares = (features.values[:, a] - features.values[:, b]) ** 2 / variances + UNKNOWN_COST * (1 - 1 / variances)
    return features.weights @ [np.sqrt(cue.mean()) for cue in np.split(squares, features.ends[:-1])]


def style(family, index):
    family = load_model().families[family]
    return fitted(1)._replace(
        family=family,
        size_m=np.exp(family.means[index, :3]),
        weights=family.means[index, 3:],
        covariance=1e-4 * family.covariance,
    )


@given(st.lists(st.integers(1, 1000), min_size=3, max_size=12))
def test_distances_agree_with_the_slow_sum_in_either_order(people):
    features = features_of(signatures_of(map(fitted, people)))
    expected = [slow_distance(features, 0, b) for b in range(1, len(people))]
    assert distances(features, 1, len(people), features, 0) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("measure", SCALES)
def test_every_measure_finds_a_second_sighting(measure):
    between = compare(map(fitted, range(1, 13)), (fitted(who, seen=1) for who in range(1, 13)), measure)
    assert [between(0, 12, one).argmin() for one in range(12)] == list(range(12))


def test_colour_counts_unless_it_is_left_out_and_exposure_counts_little():
    red, dim, blue = (fitted(1, appearance=painted(70, *paint)) for paint in [(110, 190), (110, 190, 0.7), (170, 110)])
    assert distance(red, blue, "shape") == distance(red, red, "shape")
    assert judge(np.array([distance(red, blue)]), SCALES["full"]).verdict == "different"
    assert judge(np.array([distance(red, dim)]), SCALES["full"]).verdict == "same"


def test_an_uncertain_size_is_forgiven_but_a_vague_vehicle_is_no_good_match():
    sure = fitted(1)
    larger = sure._replace(size_m=1.1 * sure.size_m)
    assert distance(sure, larger._replace(size_sd_m=0.1 * sure.size_m)) < 0.7 * distance(sure, larger)
    vague = sure._replace(size_sd_m=np.full(3, np.nan), covariance=1e6 * sure.covariance, appearance=None)
    assert judge(np.array([distance(sure, vague)]), SCALES["full"]).verdict != "same"


def test_sightings_fill_in_what_each_other_missed():
    hidden, whole = painted(100), painted(100)
    whole[NOSE, 0], hidden[NOSE, SEEN] = 250, 0
    features = features_of(signatures_of(fitted(1, appearance=each) for each in (hidden, whole)))
    apart = [distances(many, 0, 1, features, 1)[0] for many in (features, fused(features, np.array([0, 0])))]
    assert apart[1] < apart[0]


def test_the_roofline_is_that_of_the_mesh():
    saloon, estate = signatures_of([style("car", 1), style("car", 2)]).surfaces[:, ROOFLINE]
    assert saloon[0] < 0.75 < saloon[2] and estate[1] > 0.9
    assert max(saloon) == pytest.approx(1, abs=0.02) and saloon[-1] < 0.65


def test_a_surface_is_the_same_in_another_model():
    own = fitted(3)
    shape = own.family.points.shape(own.weights) * own.size_m
    shape[:CONTROL_POINTS] = resampled(shape[:CONTROL_POINTS])
    points = PointModel(shape / own.size_m, own.family.points.modes[:1], np.ones(1))
    other = own._replace(
        family=replace(own.family, points=points, _meshes={}), weights=np.zeros(1), covariance=1e-5 * np.eye(4)
    )
    between = compare(map(fitted, range(1, 30)), [other], "shape")(0, 29, 0)
    assert between.argmin() == 2
    assert between[2] < SCALES["shape"].different


def test_the_reports_measure():
    assert dissimilarity(np.array([[3.0, 4], [-3, -4], [0, 4]]), np.array([3.0, 4])) == pytest.approx([0, 1, 1 / 3])
    vehicles = [style("van", 1), style("car", 1), style("car", 0)]
    in_deviations, by_variance = (common_weights(vehicles, power) for power in (0.5, 1.0))
    assert in_deviations[0, 0] * in_deviations[1, 0] < 0  # the first mode runs from van to car
    assert by_variance * np.linalg.norm(common_model().modes, axis=(1, 2)) == pytest.approx(in_deviations)


def test_a_verdict_needs_more_as_the_candidates_grow_and_when_two_are_alike():
    scale = SCALES["full"]
    near, far = scale.strangers[PAIR_RATES.index(1e-3)], 10 * scale.different
    among_ten = judge(np.array([far, near, *[far] * 8]), scale)
    assert among_ten == (1, near, "same", pytest.approx(0.01, rel=0.01))
    assert judge(np.array([near, *[far] * 99]), scale).verdict == "unsure"
    assert judge(np.array([near, *[far] * 99]), scale, 0.1).verdict == "same"
    assert judge(np.array([near, 1.01 * near]), scale).verdict == "unsure"
    assert judge(np.array([far]), scale).verdict == "different"
