"""Speeds, sizes and classes against the simulator's truth."""

import time
from dataclasses import replace

import numpy as np
import pytest

from tests.tracking.driving import CAMERA, misplacement_m, simulate, speed_error, track
from tracker.errors import InputError
from tracker.simulate.render import Conditions, Sun
from tracker.simulate.scenes import passing, roadside_camera
from tracker.tracking.final.fit import FinalFitter
from tracker.tracking.method import METHODS
from tracker.tracking.tracker import Tracker


@pytest.fixture(scope="module")
def saloon():
    simulation = simulate([passing("saloon", 3)], 6)
    return simulation, list(simulation.frames())


@pytest.mark.parametrize(
    ("kind", "colour", "lane"),
    [
        ("hatchback", "black", 1),
        ("suv", "grey", -1),
        ("van", "white", 1),
        ("pickup", "blue", -1),
        ("bus", "yellow", -1),
        ("truck", "silver", 1),
    ],
)
def test_each_kind_is_measured_and_named(kind, colour, lane):
    simulation = simulate([passing(kind, 4.5, 45, lane, colour)], 8)
    (vehicle,), (truth,) = track(simulation), simulation.truth
    assert (vehicle.vehicle_class, vehicle.colour, vehicle.unexplained) == (truth.vehicle_class, colour, False)
    assert abs(speed_error(vehicle, truth)) < 0.015
    assert misplacement_m(vehicle, truth) < 0.06 * truth.size_m[0]
    np.testing.assert_allclose(vehicle.size_m, truth.size_m, rtol=0.1)


@pytest.mark.parametrize("azimuth_deg", [30, 200])
def test_a_long_shadow_is_no_part_of_the_vehicle(azimuth_deg):
    actors = [passing("suv", 3), passing("saloon", 7, colour="white"), passing("hatchback", 10, colour="black")]
    simulation = simulate(actors, 13, conditions=Conditions(sun=Sun(azimuth_deg, 30)))
    for vehicle, truth in list(zip(track(simulation), simulation.truth, strict=True))[1:]:  # the first shows the sun
        np.testing.assert_allclose(vehicle.size_m, truth.size_m, rtol=0.1)
        assert abs(speed_error(vehicle, truth)) < 0.015


def test_motion_blur_does_not_lengthen_a_vehicle():
    side = roadside_camera((480, 270), (0, -22, 7), 70)
    sharp, blurred = (
        track(simulate([passing("saloon", 2, 70, colour="white")], 4, side, 15, conditions=Conditions(shutter_s=s)))[0]
        for s in (0, 1 / 50)
    )
    # The blur is 0.39 m long.
    assert blurred.size_m[0] == pytest.approx(sharp.size_m[0], abs=0.1)
    assert blurred.speed_ms == pytest.approx(sharp.speed_ms, rel=0.01)


def test_a_length_that_the_view_cannot_show_says_so(saloon):
    head_on = roadside_camera((480, 270), (60, -1.75, 5), 12)
    (seen,), (guessed,) = track(*saloon), track(simulate([passing("saloon", 9)], 12, head_on), look_ahead=True)
    assert guessed.size_sd_m[0] > 1.3 * seen.size_sd_m[0]


def test_the_cameras_own_doubt_reaches_speed_and_size(saloon):
    along = np.append(np.zeros(5), CAMERA.translation)  # the whole scene's scale
    (exact,), (vague,) = track(*saloon), track(*saloon, camera=replace(CAMERA, covariance=np.outer(along, along) / 100))
    assert exact.speed_sd_ms < 0.02 * exact.speed_ms
    assert vague.speed_sd_ms / vague.speed_ms == pytest.approx(0.1, abs=0.01)
    np.testing.assert_allclose(vague.size_sd_m / vague.size_m, 0.11, atol=0.015)


def test_a_kind_that_no_family_explains_is_not_passed_off():
    vehicle = track(simulate([passing("tractor", 5, 25)], 10))[0]  # its bonnet may be tracked as a second
    assert (vehicle.vehicle_class, vehicle.unexplained) == ("unknown", True)


def test_a_trailer_is_noticed():
    (vehicle,) = track(simulate([passing("towing", 4, 40, colour="white")], 8))
    assert (vehicle.vehicle_class, vehicle.towing) == ("car", True)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_follows_the_vehicle(saloon, method):
    (vehicle,) = track(*saloon, method=method)
    assert abs(speed_error(vehicle, saloon[0].truth[0])) < 0.08


def test_repeated_frames_give_the_same_speed(saloon):
    simulation, frames = saloon
    tripled = [replace(f, index=3 * f.index + k, time_s=f.time_s + k / 30) for f in frames for k in range(3)]
    assert track(simulation, tripled)[0].speed_ms == pytest.approx(track(*saloon)[0].speed_ms, rel=0.005)


def test_no_track_spans_a_gap(saloon):
    simulation, frames = saloon
    parted = [replace(f, time_s=f.time_s + 60 * (f.time_s > 3)) for f in frames]
    vehicles = track(simulation, parted)
    assert vehicles
    assert all(np.ptp(vehicle.path.time_s) < 6 for vehicle in vehicles)


def test_plain_pictures_and_masks_change_no_result(saloon):
    simulation, frames = saloon
    tracker, vehicles = Tracker(CAMERA, pictures=True), []
    for frame in frames:
        vehicles += tracker.update(simulation.image(frame.index), frame.time_s).finished
        if frame.index == 31:
            moving, true = tracker.mask() == 255, simulation.silhouette(31) > 0
    (vehicle,) = vehicles + tracker.finish()
    assert 2 * (moving & true).sum() / (moving.sum() + true.sum()) > 0.9
    assert vehicle.speed_ms == track(*saloon)[0].speed_ms
    assert vehicle.picture.shape[2] == 3


def test_with_no_camera_it_tracks_on_a_provisional_one(saloon):
    tracker = Tracker()
    assert sum(len(tracker.update(frame).finished) for frame in saloon[1]) + len(tracker.finish()) == 1
    assert not tracker.camera.metric


@pytest.mark.parametrize(
    ("picture", "time_s", "cause"),
    [
        (np.zeros((270, 480), np.uint8), None, "needs its time"),
        (np.zeros((270, 480), np.uint8), 1.0, "must be finite and rise"),
        (np.zeros((270, 480), np.uint8), float("nan"), "must be finite and rise"),
        (np.zeros((100, 100), np.uint8), 2.0, "those before it"),
        (np.zeros((270, 480), float), 2.0, "must be uint8"),
    ],
)
def test_a_bad_frame_is_named(picture, time_s, cause):
    tracker = Tracker(CAMERA)
    tracker.update(np.zeros((270, 480, 3), np.uint8), 1.0)
    with pytest.raises(InputError, match=cause):
        tracker.update(picture, time_s)


def test_the_log_is_the_same_however_slow_the_second_thread_is(monkeypatch):
    simulation = simulate([passing("saloon", 2), passing("van", 3.5), passing("suv", 6, lane=-1)], 9)
    frames, fit = list(simulation.frames()), FinalFitter.fit
    quick = track(simulation, frames)
    monkeypatch.setattr(FinalFitter, "fit", lambda *arguments: time.sleep(0.1) or fit(*arguments))
    slow = track(simulation, frames)
    assert len(quick) == 3
    assert [(v.speed_ms, *v.size_m) for v in slow] == [(v.speed_ms, *v.size_m) for v in quick]


def test_spare_frames_are_looked_at_when_there_are_no_others(saloon):
    simulation, frames = saloon
    (vehicle,) = track(simulation, [replace(frame, is_spare=True) for frame in frames])
    assert abs(speed_error(vehicle, simulation.truth[0])) < 0.015
