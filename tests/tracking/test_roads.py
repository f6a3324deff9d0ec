"""Each way in which background subtraction is known to fail."""

from itertools import pairwise

import numpy as np
import pytest

from tests.tracking.driving import CAMERA, assert_one_each, simulate, track
from tracker.simulate.bodies import make_body
from tracker.simulate.motion import Actor, Route, stop_and_wait
from tracker.simulate.render import Conditions, Sun
from tracker.simulate.scenery import Pole, Tree
from tracker.simulate.scenes import passing, roadside_camera
from tracker.tracking.tracker import Tracker

SIDE = roadside_camera((480, 270), (0, -22, 7), 70)


def in_lane(kind, colour, x_m, speed_kmh):
    return Actor(make_body(kind, colour), Route(-100, -1.75, 0).straight(300), speed_kmh, 100 + x_m, 0.0)


def test_a_car_keeps_its_id_behind_a_lorry():
    simulation = simulate([passing("truck", 4, 35, 1, "white"), passing("saloon", 4, 35, -1)], 8, SIDE)
    assert_one_each(track(simulation), simulation.truth)


def test_a_pole_cuts_no_vehicle_in_two():
    actors = [passing("saloon", 3), passing("van", 6, colour="blue")]
    simulation = simulate(actors, 9, SIDE, props=[Pole(0, -8)])
    assert_one_each(track(simulation), simulation.truth)


def test_a_shadow_joins_no_two_vehicles():
    actors = [passing("van", 3, colour="white"), passing("saloon", 6), passing("hatchback", 6, lane=-1, colour="blue")]
    simulation = simulate(actors, 9, conditions=Conditions(sun=Sun(270, 25)))
    assert_one_each(track(simulation), simulation.truth)


def test_cars_nose_to_tail_are_told_apart():
    simulation = simulate([in_lane("saloon", c, -22 - 6.5 * k, 25) for k, c in enumerate(["red", "white", "blue"])], 9)
    assert_one_each(track(simulation), simulation.truth)


def test_a_vehicle_that_waits_stays_one_vehicle():
    simulation = simulate([passing("saloon", 4, stop_and_wait(30, stop_s=4, wait_s=40), colour="grey")], 49, rate=5)
    (vehicle,) = track(simulation)
    waiting = (vehicle.path.time_s > 6) & (vehicle.path.time_s < 42)
    assert np.ptp(vehicle.path.position_m[waiting], axis=0).max() < 0.25


@pytest.mark.parametrize("look_ahead", [True, False])
def test_a_queue_in_the_first_frame_leaves_no_ghosts(look_ahead):
    leave = [[(0, 0), (2 + k, 0), (6 + k, 30)] for k in range(2)]
    simulation = simulate([in_lane("saloon", "red", 2, leave[0]), in_lane("suv", "white", -5, leave[1])], 14)
    vehicles = track(simulation, look_ahead=look_ahead)
    assert len(vehicles) == 2
    if look_ahead:  # without it the queue is part of the first background, and the paths over its ghosts are rough
        assert_one_each(vehicles, simulation.truth)
        assert max(vehicle.path.time_s[0] for vehicle in vehicles) < 1


def test_a_parked_car_is_logged_once_however_often_it_is_hidden():
    parks = passing("saloon", 4, [(0, 25), (2, 25), (4, 0)], lane=-1)
    simulation = simulate([parks, *(passing("bus", at_s, 40, colour="yellow") for at_s in (8, 13))], 17, SIDE)
    assert_one_each(track(simulation), simulation.truth, 0.8)


def test_a_u_turn_is_one_vehicle():
    route = Route(-30, -3, 0).straight(32).turn(180, radius_m=3.5).straight(40)
    simulation = simulate([Actor(make_body("hatchback", "blue"), route, 18)], 14)
    (vehicle,) = track(simulation)
    assert_one_each([vehicle], simulation.truth)
    assert np.cos(vehicle.path.heading_rad[[5, -5]]) == pytest.approx([1, -1], abs=0.1)


def test_reversing_has_a_negative_speed():
    simulation = simulate([passing("saloon", 4, [(0, 25), (3, 25), (5, 0), (6, -7), (8, -7), (9, 0)])], 10)
    (vehicle,) = track(simulation)
    assert 3.6 * np.interp([3, 7], vehicle.path.time_s, vehicle.path.speed_ms) == pytest.approx([25, -7], abs=2)


def test_shake_leaves_and_changing_light_make_no_vehicle():
    weather = Conditions(shake_px=2, cloud=0.3, exposure=[(0, 1), (4, 1), (4.3, 0.7), (8, 1.15)])
    simulation = simulate([passing("saloon", 9)], 12, conditions=weather, props=[Tree(8, 8)])
    assert_one_each(track(simulation), simulation.truth)


def test_heavy_rain_makes_no_vehicle():
    assert track(simulate([], 10, conditions=Conditions(rain=1.0))) == []


def test_once_a_road_is_known_to_be_wet_a_reflection_is_no_part_of_its_vehicle():
    actors = [passing("saloon", 3), passing("suv", 6), passing("saloon", 9), passing("van", 12, colour="white")]
    simulation = simulate(actors, 14, conditions=Conditions(rain=1.0))
    later = [vehicle for vehicle in track(simulation) if vehicle.path.time_s[0] > 7]
    assert_one_each(later, simulation.truth[2:], 0.3)


def test_cars_that_stop_in_a_queue_stay_where_they_stopped():
    far = roadside_camera((480, 270), (-30, -9, 8), 45)
    actors = [
        in_lane("saloon", colour, -30 - 15 * k, [(0, 30), (3 + k, 30), (6 + k, 0), (22 + k, 0), (26 + k, 30)])
        for k, colour in enumerate(["red", "grey", "blue"])
    ]
    simulation = simulate(actors, 31, far, rate=7.5)
    vehicles = track(simulation)
    assert_one_each(vehicles, simulation.truth, 0.8)
    for path in (vehicle.path for vehicle in vehicles):
        assert np.ptp(path.position_m[(path.time_s > 10) & (path.time_s < 21)], axis=0).max() < 0.25


def test_people_are_not_vehicles_but_cyclists_are():
    near = roadside_camera((480, 270), (-7, -9, 5))
    simulation = simulate([passing("pedestrian", 5, 5, -1), passing("bicycle", 7, 18)], 11, near)
    assert [vehicle.vehicle_class for vehicle in track(simulation)] == ["bicycle"]


def test_regions_decide_what_is_seen():
    simulation = simulate([passing("saloon", 3)], 6)
    frames, road = list(simulation.frames()), CAMERA.image_from_ground([(-9, -4), (60, -4), (60, 12), (-9, 6)]).tolist()
    everything, corner = [(0, 0), (480, 0), (480, 270), (0, 270)], [(470, 260), (480, 260), (480, 270)]
    assert len(track(simulation, frames, watch=[road])) == 1
    assert track(simulation, frames, watch=[corner]) == track(simulation, frames, ignore=[everything]) == []


def test_a_step_says_whether_its_sightings_are_of_that_frame():
    simulation = simulate([passing("saloon", 2)], 3, rate=25)
    tracker = Tracker(simulation.camera)
    steps = [tracker.update(frame) for frame in simulation.frames()]
    pairs = [(last, step) for last, step in pairwise(steps) if last.current and step.current]
    has_moved = [(last.current[0].position_m != step.current[0].position_m).any() for last, step in pairs]
    assert has_moved == [step.is_fresh for _, step in pairs]
    assert 0 < sum(has_moved) < len(pairs)
