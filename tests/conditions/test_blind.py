import cv2
import numpy as np
import pytest

from tests.conditions.watching import CAMERA, assert_passed, film, watch
from tracker.geometry.camera import Camera
from tracker.simulate.scenes import passing
from tracker.tracking.vigil import CANNOT_SEE, LINE_LOST, MOVED, RELEARNING

CLUTTER = cv2.resize(np.random.default_rng(1).integers(0, 255, (18, 60, 3), np.uint8), (1200, 180))


def with_clock(image, time_s):
    cv2.rectangle(image, (0, 0), (120, 13), (0, 0, 0), cv2.FILLED)
    return cv2.putText(image, f"2027-01-02 10:{time_s:05.2f}", (2, 10), cv2.FONT_HERSHEY_PLAIN, 0.7, (255, 255, 255))


def turned(pan_deg, tilt_deg=0.0, roll_deg=0.0):
    x_m, y_m, z_m = CAMERA.position_m
    tilt, heading = np.degrees([np.arctan2(z_m, np.hypot(x_m, y_m)), np.arctan2(-y_m, -x_m)])
    return Camera.looking((320, 180), CAMERA.focal_px, (x_m, y_m, z_m), tilt + tilt_deg, heading + pan_deg, roll_deg)


def knocked(actors, duration_s, camera, **options):
    after = film(actors, duration_s, camera)

    def tamper(image, frame, time_s):
        return with_clock(after.image(frame) if time_s >= 1 else image, time_s)

    return watch(film(actors, duration_s), tamper, **options)


@pytest.mark.parametrize(
    ("cover", "reason"),
    [
        (np.zeros_like, CANNOT_SEE),
        (lambda image: cv2.convertScaleAbs(image, alpha=0.04, beta=190), CANNOT_SEE),
        (lambda image: CLUTTER[:, :320].copy(), MOVED),
    ],
    ids=["black", "fog", "covered"],
)
def test_a_blind_camera_measures_nothing_and_says_for_how_long(cover, reason):
    simulation = film([passing("saloon", at_s) for at_s in (2.0, 5.0, 11.0)], 12.5)
    vehicles, spells = watch(
        simulation, lambda image, _, at_s: with_clock(cover(image) if 3 <= at_s < 6.5 else image, at_s)
    )
    assert_passed(vehicles, [2.0, 11.0])
    assert vehicles[0].path.time_s[-1] < 3.1
    assert [spell.reason for spell in spells] == [reason, RELEARNING]
    assert spells[0].start_s == pytest.approx(3.0, abs=0.3)
    assert 6.5 <= spells[0].end_s == spells[1].start_s < spells[1].end_s < 9.5


def test_a_lorry_that_fills_the_picture_is_no_blind_spell():
    def lorry(image, frame, time_s):
        return CLUTTER[:, 50 * (frame - 10) :][:, :320].copy() if 10 <= frame < 22 else image

    vehicles, spells = watch(film([passing("saloon", 5.0)], 6.5), lorry)
    assert not spells
    assert_passed([vehicle for vehicle in vehicles if vehicle.path.time_s[-1] > 3], [5.0])


def test_the_switch_to_infrared_is_learned_and_makes_no_vehicle():
    def infrared(image, frame, time_s):
        return cv2.transform(image, np.array([[-1.0, 2.2, -0.3]])) if time_s >= 1 else image

    vehicles, spells = watch(film([passing("saloon", 6.5, colour="white")], 8.0), infrared)
    assert_passed(vehicles, [6.5])
    assert [(spell.reason, spell.end_s < 4.6) for spell in spells] == [(RELEARNING, True)]


@pytest.mark.parametrize("turn", [(9, 3, 0), (-2, 0, 6)])
def test_lines_follow_the_road_after_a_knock(turn):
    (vehicle,), _ = knocked([passing("saloon", 8.0)], 9.5, turned(*turn))
    assert_passed([vehicle], [8.0])
    row = np.searchsorted(vehicle.path.time_s, 8.0)
    assert vehicle.path.ground_px[row] == pytest.approx(CAMERA.image_from_ground([0, -1.75]), abs=3)
    seen_px = vehicle.path.ground_px[row] + vehicle.path.shift_px[row]
    assert seen_px == pytest.approx(turned(*turn).image_from_ground([0, -1.75]), abs=3)


def test_an_ignored_region_follows_the_road_too():
    road = CAMERA.image_from_ground([(-13, -5), (60, -5), (60, 6), (-13, 6)]).tolist()
    assert not knocked([passing("saloon", 8.0)], 9.0, turned(0, 7), ignore=[road])[0]


@pytest.mark.parametrize(("turn", "reasons"), [((-45, -8), {MOVED}), ((22, 0), {MOVED, LINE_LOST, RELEARNING})])
def test_a_camera_that_no_longer_holds_is_not_used(turn, reasons):
    vehicles, spells = knocked([passing("saloon", 6.0)], 8.0, turned(*turn))
    assert not vehicles
    assert {spell.reason for spell in spells} <= reasons
    assert sum(spell.end_s - spell.start_s for spell in spells) == pytest.approx(7.0, abs=0.3)


def test_a_tracker_that_starts_after_a_knock_finds_it_from_the_scenes_picture():
    before = cv2.cvtColor(film([], 1).image(0), cv2.COLOR_BGR2GRAY)
    after = film([passing("saloon", 4.5)], 6.0, turned(9, 3))
    vehicles, _ = watch(film([], 6.0), lambda _, frame, time_s: after.image(frame), scene_picture=before)
    assert_passed(vehicles, [4.5])


def test_a_clock_and_compression_pulses_make_no_vehicles():
    def pulsed(image, frame, time_s):
        quality = [cv2.IMWRITE_JPEG_QUALITY, 15 if frame % 10 == 9 else 90 - 5 * (frame % 10)]
        return cv2.imdecode(cv2.imencode(".jpg", with_clock(image, time_s), quality)[1], cv2.IMREAD_COLOR)

    vehicles, spells = watch(film([passing("saloon", 6.0)], 8.0), pulsed)
    assert_passed(vehicles, [6.0])
    assert not spells
