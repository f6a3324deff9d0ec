"""The tracker with a detector that knows the truth, or lies in a known way."""

import numpy as np
import pytest

from tests.tracking.driving import assert_one_each, simulate, speed_error, track
from tracker.detect.boxes import KINDS, Boxes
from tracker.shape.model import load_model
from tracker.simulate.bodies import make_body
from tracker.simulate.motion import Actor, Route
from tracker.simulate.scenes import passing
from tracker.tracking.witness.claims import Claim, claims_in
from tracker.tracking.witness.testimony import Testimony as Said

CALLED = {"pedestrian": "person", "van": "car"}


class Oracle:
    size = (416, 416)

    def __init__(self, truths, fixed=(), off_px=0.0):
        self.truths, self.fixed, self.off_px, self.frames = truths, list(fixed), off_px, []

    def find(self, frame, tiles):
        self.frames.append(frame.index)
        seen = [(box, t.vehicle_class) for t in self.truths if (box := t.box(frame.index))]
        seen += [(box, "car") for box in self.fixed]
        edges = np.reshape([box for box, _ in seen], (-1, 4))
        edges = edges + np.random.default_rng(frame.index).normal(0, self.off_px, edges.shape)
        return Boxes(edges, 0.7 * np.eye(len(KINDS))[[KINDS.index(CALLED.get(name, name)) for _, name in seen]])


def in_lane(kind, colour, x_m, speed_kmh, y_m=-1.75):
    return Actor(make_body(kind, colour), Route(-100, y_m, 0).straight(300), speed_kmh, 100 + x_m, 0.0)


def test_a_queue_that_is_part_of_the_background_is_followed_from_the_first_frame():
    creep = [(0, 0), (2, 0), (4, 6)]
    actors = [in_lane("saloon", colour, 5 - 6.2 * k, creep) for k, colour in enumerate(["red", "white", "blue"])]
    simulation = simulate(actors, 7)
    vehicles = track(simulation, detector=Oracle(simulation.truth, off_px=1.0))
    assert_one_each(vehicles, simulation.truth, within_m=1.2)  # their own ghosts blur their outlines
    assert max(vehicle.path.time_s[0] for vehicle in vehicles) < 0.5


@pytest.fixture(scope="module")
def road():
    simulation = simulate([passing("saloon", 3), passing("van", 6, colour="blue")], 9)
    return simulation, list(simulation.frames())


def test_the_outline_does_the_measuring_and_a_calm_road_gets_few_looks(road):
    simulation, frames = road
    oracle = Oracle(simulation.truth, off_px=2.0)
    vehicles = track(simulation, frames, detector=oracle)
    assert_one_each(vehicles, simulation.truth, within_m=0.3)
    assert max(abs(speed_error(*pair)) for pair in zip(vehicles, simulation.truth, strict=True)) < 0.02
    assert len(oracle.frames) < len(frames) / 3


def test_silence_removes_no_vehicle_that_fits_well(road):
    simulation, frames = road
    assert_one_each(track(simulation, frames, detector=Oracle(simulation.truth[:1])), simulation.truth)


def test_a_track_that_never_fits_or_gets_a_box_is_a_phantom_and_one_that_fits_is_not():
    assert [Said(silence=4, fits=fits).verdict for fits in (-1, 1)] == [False, None]


def test_votes_tell_a_lorry_from_a_car_and_near_views_outweigh_far_ones():
    said, families = Said(), load_model().families
    for side_px, kind in [(10, "car")] * 5 + [(60, "truck")]:
        said.add(Claim(np.array([0, 0, side_px, side_px]), np.eye(len(KINDS))[KINDS.index(kind)], 1.0, None), 0.0)
    assert said.odds(families["rigid"]).max() > said.odds(families["car"]).max() + 0.5


def test_neither_a_parked_car_nor_a_box_on_nothing_is_logged():
    simulation = simulate([passing("saloon", 3), in_lane("suv", "white", 6, 0, y_m=5)], 7)
    oracle = Oracle(simulation.truth, fixed=[(330, 190, 420, 250)], off_px=2.0)
    assert_one_each(track(simulation, detector=oracle), simulation.truth[:1])


def test_people_are_logged_only_on_request_and_with_no_picture():
    walker = Actor(make_body("pedestrian", "blue"), Route(-4, -5, 0).straight(50), 5)
    simulation = simulate([walker, passing("saloon", 3)], 6)
    frames, oracle = list(simulation.frames()), Oracle(simulation.truth)
    assert [each.vehicle_class for each in track(simulation, frames, detector=oracle)] == ["car"]
    passers = track(simulation, frames, detector=oracle, people=True, pictures=True)
    assert_one_each(passers, simulation.truth)
    assert {(each.vehicle_class, each.picture is None) for each in passers} == {("pedestrian", True), ("car", False)}


def test_a_rider_joins_the_bicycle_and_a_box_round_two_cars_is_dropped():
    found = [
        ((10, 10, 20, 40), "person", 0.8),
        ((5, 25, 28, 50), "bicycle", 0.5),
        ((100, 50, 140, 80), "car", 0.7),
        ((100, 75, 140, 110), "car", 0.6),
        ((99, 49, 141, 111), "car", 0.75),
    ]
    edges, names, scores = zip(*found, strict=True)
    kinds = np.eye(len(KINDS))[[KINDS.index(name) for name in names]]
    claims = claims_in(Boxes(np.array(edges, float), kinds * np.c_[scores,]), np.array([0, -9, 200, 103]))
    assert [claim.edges.tolist() for claim in claims] == [[100, 50, 140, 80], [100, 75, 140, 110], [5, 10, 28, 50]]
    assert [claim.is_open.tolist() for claim in claims[:2]] == [[False, False, False, True]] * 2
