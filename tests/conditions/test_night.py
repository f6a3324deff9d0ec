import pytest

from tests.conditions.watching import CAMERA, assert_passed, film, watch
from tracker.simulate.render import Conditions
from tracker.simulate.scenes import passing, roadside_camera

NIGHT = Conditions(night=True)


@pytest.mark.parametrize("camera", [CAMERA, roadside_camera((320, 180), (-18.0, -7.0, 4.0))], ids=["9 m", "4 m"])
def test_vehicles_are_timed_by_their_lamps_and_their_glare_is_none(camera):
    actors = [passing("saloon", 2.0, colour="black"), passing("hatchback", 6.0, lane=-1, colour="black")]
    vehicles, spells = watch(film(actors, 7.0, camera, conditions=NIGHT))
    assert_passed(sorted(vehicles, key=lambda vehicle: abs(vehicle.path.heading_rad[0])), [2.0, 6.0])
    assert not spells
    for vehicle in vehicles:
        assert (vehicle.timed_by_lamps, vehicle.vehicle_class) == (True, "unknown")
        assert vehicle.size_sd_m[0] > 1


def test_a_body_that_shows_at_night_is_not_logged_again_by_its_lamps():
    vehicles, _ = watch(film([passing("van", 2.0, colour="white")], 4.5, conditions=NIGHT))
    assert_passed(vehicles, [2.0], share=0.05)


def test_two_that_follow_closely_are_two():
    actors = [passing("saloon", at_s, lane=-1, colour="black") for at_s in (3.5, 4.7)]
    assert_passed(watch(film(actors, 6.0, conditions=NIGHT))[0], [3.5, 4.7])


def test_by_day_lamps_are_not_looked_for(monkeypatch):
    monkeypatch.delattr("tracker.tracking.night.night.find_lamps")
    (vehicle,), _ = watch(film([passing("van", 1.5, colour="white")], 3.0))
    assert not vehicle.timed_by_lamps
