import cv2
import numpy as np
import pytest

from tracker.fitting.view import FRONT
from tracker.recognise.measures import compare
from tracker.recognise.signatures import Fitted
from tracker.shape.draw import world_from_vehicle
from tracker.shape.model import load_model
from tracker.simulate.scenes import one_vehicle, roadside_camera
from tracker.tracking.final.appearance import CELLS, GRAZING, NOSE, SEEN, SIDE, TAIL, TOP, _gather
from tracker.tracking.tracker import Tracker

AHEAD, BEHIND = (14, -9, 7), (-14, 8, 8)


def filmed(colour, position_m):
    simulation = one_vehicle("saloon", 40, colour, 3.0, roadside_camera(position_m=position_m), frame_rate=8)
    fits = []
    tracker = Tracker(simulation.camera, on_fit=lambda track, final: fits.append(final))
    tracker.update(simulation._renderer.ground, -0.1)
    (vehicle,) = [each for frame in simulation.frames() for each in tracker.update(frame).finished] + tracker.finish()
    return vehicle, fits[0], simulation.camera


@pytest.fixture(scope="module")
def red():
    return filmed("red", AHEAD)


def test_cells_hold_the_paint_and_only_what_faced_the_camera(red):
    cells = red[0].appearance
    assert cells[NOSE, SEEN].sum() > 0.3 > 10 * cells[TAIL, SEEN].sum()
    door, window, bonnet = cells[SIDE][5], cells[SIDE][9], cells[TOP][-1]
    assert door[2] > 160 and bonnet[2] > 160
    assert window[2] < door[2] - 10


def test_a_vehicle_seen_from_behind_is_nearest_to_itself_seen_from_ahead(red):
    model = load_model()
    behind = [Fitted.of(filmed(colour, BEHIND)[0], model) for colour in ("red", "orange")]
    same, other = compare(behind, [Fitted.of(red[0], model)], "full")(0, 2, 0)
    assert other > 1.3 * same


def test_gathering_agrees_with_the_slow_way(red):
    _, final, camera = red
    random, close_up, pose = np.random.default_rng(0), final.close_ups[2], final.fit.poses[2]
    centres, normals = random.uniform((-4, -2, 0), (4, 2, 3), (400, 3)), random.normal(size=(400, 3))
    cells, shares, sums = random.integers(CELLS, size=400), random.random(400), np.zeros((CELLS, 4))
    _gather(centres, normals, cells, shares, pose, final.setting.lens, close_up.view, close_up.planes, sums)

    world = world_from_vehicle(centres, pose[:2], pose[2])
    sight = camera.position_m - world
    cosines = (world_from_vehicle(normals, (0, 0), pose[2]) * sight).sum(1) / np.linalg.norm(sight, axis=1)
    pixels = np.rint(camera.image_from_world(world) - close_up.view.corner).astype(np.float32)[None]
    own = (close_up.view.cover[FRONT] == close_up.view.slot).astype(np.uint8)
    *colours, is_own = (cv2.remap(plane, pixels, None, cv2.INTER_NEAREST)[0] for plane in (*close_up.planes, own))
    weights = is_own * shares * (cosines - GRAZING).clip(0)
    assert weights.any()
    assert pytest.approx(np.array([np.bincount(cells, weights * each, CELLS) for each in (*colours, 1)])) == sums.T
