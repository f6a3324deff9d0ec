"""A tiny made-up passage that takes the tracker through every kernel."""

from functools import cache

import cv2
import numpy as np

from tracker.fitting.flow import body_points
from tracker.fitting.outline import COLUMNS, WEIGHTS
from tracker.fitting.view import View
from tracker.foreground.steady import warped
from tracker.foreground.wet import find_mirror
from tracker.geometry.camera import Camera
from tracker.geometry.lens import lens_of
from tracker.shape.draw import world_from_vehicle
from tracker.shape.model import load_model
from tracker.tracking.ground import hide
from tracker.tracking.support import bodily
from tracker.tracking.tracker import Tracker


@cache
def rehearse() -> None:
    camera, model = Camera.looking((192, 128), 190, (0, -14, 6), 22), load_model()
    body = model.mesh("car", np.array([4.4, 1.8, 1.5]), np.zeros(1))[0]
    tracker = Tracker(camera, model=model)
    road = cv2.resize(np.random.default_rng(0).integers(80, 120, (32, 48), np.uint8), (192, 128))
    for step in range(14):
        picture = road.copy()
        if step:
            pixels = camera.image_from_world(world_from_vehicle(body, (0.6 * step - 4, 0), 0)).astype(np.int32)
            cv2.fillConvexPoly(picture, cv2.convexHull(pixels), 220)
            cv2.circle(picture, pixels.mean(0).astype(int).tolist(), 6, 30, cv2.FILLED)
        tracker.update(picture, step / 10)
    tracker.finish()
    # What only a swaying camera, a pole, a wet road, a neighbour's shadow or a queue would call on.
    blank, planes = np.zeros_like(road), np.zeros((3, *road.shape), np.uint8)
    find_mirror(blank, blank, blank, planes, 1, blank)
    view = View(road, road, (1.0, 0.0, 1.0, 0.0), planes, blank, planes, (0.0, 0.0), 1, blank[0] > 0, 0.5)
    bodily(np.ones((4, COLUMNS)), view)
    body_points(np.ones(WEIGHTS), np.ones((4, COLUMNS)), view, lens_of(camera))
    warped(picture, np.eye(2, 3), (0, 0, 8, 8))
    hide(*np.zeros((3, 1), np.uint8))
