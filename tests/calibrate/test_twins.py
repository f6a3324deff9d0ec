import numpy as np
import pytest

from tracker.calibrate.mount import LOG_FOCAL, mount_of, mounted, place_of
from tracker.calibrate.specimens import specimen_of
from tracker.calibrate.straight_edges import slants
from tracker.calibrate.twins import twin_terms
from tracker.foreground.working import working_size
from tracker.simulate.scenes import passing, roadside_camera
from tracker.simulate.simulation import Simulation
from tracker.tracking.tracker import Tracker

CAMERA = roadside_camera((480, 270), (-14.0, -8.0, 6.0), 40)
WORKING = CAMERA.resized(working_size(CAMERA.image_size))


@pytest.fixture(scope="module")
def specimen():
    fits = []
    tracker = Tracker(CAMERA, on_fit=lambda _, final: fits.append(final))
    for frame in Simulation(CAMERA, [passing("estate", 2.0, 40, colour="white")], 4.0, 10).frames():
        tracker.update(frame)
    tracker.finish()
    return specimen_of(fits[0], WORKING, 0, np.zeros(2))


@pytest.mark.parametrize("focal_error", [0.0, -0.1])
def test_twins_lie_square_across_the_road_whatever_camera_found_them(specimen, focal_error):
    rough = mounted(WORKING, mount_of(WORKING) + focal_error * np.eye(5)[LOG_FOCAL], place_of(WORKING))
    twins = specimen.seen_by(rough).with_twins().twins
    assert len(twins.views) > 10
    assert abs(np.degrees(np.median(slants(WORKING, twins.pixels, np.array([[0.0, 1.0, 0.0]]))))) < 0.4


def test_twins_pull_a_wrong_heading_back(specimen):
    twins, headings = specimen.with_twins().twins, np.full(len(specimen.views), 0.05)
    information, pull = twin_terms(twins, [WORKING], headings)
    assert pull.sum() / information.sum() == pytest.approx(-0.05, abs=0.02)
