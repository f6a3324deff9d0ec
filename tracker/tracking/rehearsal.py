"""A tiny made-up passage that takes the tracker through every kernel.

If they must be compiled, a second process begins meanwhile on the largest, and the two meet through the cache.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

import cv2
import numpy as np
from filelock import FileLock, Timeout

from tracker.compiled import cache_folder, on_compiling
from tracker.fitting.flow import body_points
from tracker.fitting.frame_fit import fit_frame
from tracker.fitting.measure import Setting
from tracker.fitting.outline import COLUMNS, outline_of
from tracker.fitting.refit import Gaussian, refit
from tracker.fitting.solver import Terms, solve
from tracker.fitting.view import SLOTS, View
from tracker.foreground.steady import warped
from tracker.foreground.wet import find_mirror
from tracker.geometry.camera import Camera
from tracker.geometry.lens import lens_of
from tracker.loading import seldom_collecting
from tracker.shape.draw import world_from_vehicle
from tracker.shape.model import load_model
from tracker.tracking.body import Body, fleet_of
from tracker.tracking.carry import RESTS_ABOVE, Convoy, carry
from tracker.tracking.final.identify import by_style, prior_of
from tracker.tracking.final.smoothing import SmoothPath
from tracker.tracking.ground import hide
from tracker.tracking.method import TRACKING
from tracker.tracking.motion import FITTED
from tracker.tracking.sun import Sun
from tracker.tracking.support import bodily
from tracker.tracking.tracker import Tracker

CAMERA = Camera.looking((192, 128), 190, (0, -14, 6), 22)


@cache
def rehearse() -> None:
    with seldom_collecting(), ExitStack() as stack, on_compiling(lambda: stack.enter_context(_second_process())):
        _rehearse_the_rest()
        _rehearse_passage()


@contextmanager
def _second_process() -> Iterator[None]:
    """Unless there is one core, or another program has started one."""
    with ExitStack() as stack:
        with suppress(Timeout):
            if (os.cpu_count() or 1) > 1:
                stack.enter_context(FileLock(cache_folder() / "second.lock", timeout=0))
                paths = {"NUMBA_CACHE_DIR": str(cache_folder()), "PYTHONPATH": os.pathsep.join(sys.path)}
                command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
                process = subprocess.Popen(command, env=os.environ | paths, stdin=nowhere, stderr=nowhere)
                stack.enter_context(process)
                stack.callback(process.kill)
        yield


def _blank_view() -> tuple[Body, View, Setting]:
    planes = np.zeros((3, *CAMERA.image_size[::-1]), np.uint8)
    luma, nearer = planes[0], np.zeros(SLOTS, bool)
    view = View(luma, luma, (1.0, 0.0, 1.0, 0.0), planes, luma, planes, (0.0, 0.0), 1, nearer, 0.5)
    return fleet_of(load_model()).bodies[0], view, Sun().setting(lens_of(CAMERA))


def _rehearse_fits() -> None:
    """The second process's share, in the order in which the first will want it."""
    body, view, setting = _blank_view()
    state, covariance = body.state(np.zeros(2), 0.0, 1.0, (1.0, 1.0, 1.0))
    fit_frame(body.mesh, state[FITTED:], covariance[FITTED:, FITTED:].copy(), view, setting, TRACKING, 1)
    orders = np.zeros((0, RESTS_ABOVE + 1))
    convoy = Convoy(state[None][:0], covariance[None][:0], np.zeros((0, 1, COLUMNS)), view.nearer[None][:0], orders)
    carry(body.fleet.meshes, body.fleet.size_ranges, convoy, view, view.luma, setting, TRACKING)
    prior, sun = Gaussian(body.mean, body.covariance), Gaussian(setting.sun, Sun().covariance)
    refit(body.mesh, [view, view], np.zeros((2, 3)), 1.0, body.mean, prior, sun, setting, TRACKING, (0.1,))


def _rehearse_the_rest() -> None:
    """What only a swaying camera, a pole, a wet road, a neighbour's shadow or a queue would call on; and what the
    passage would come to only after waiting for the second process."""
    blank, times_s = np.zeros((8, 8), np.uint8), np.arange(3.0)
    solve(Terms(np.zeros((1, 1, 4)), np.zeros((1, 1)), np.ones((1, 1)), np.ones(1)), np.eye(4), np.zeros((1, 4)), False)
    find_mirror(blank, blank, blank, np.array([blank, blank]), 1, blank)
    warped(blank, np.eye(2, 3), (0, 0, 8, 8))
    hide(*np.zeros((3, 1), np.uint8))
    SmoothPath(times_s, np.zeros((3, 2)), np.tile(np.eye(2), (3, 1, 1))).headings(times_s, times_s)
    body, view, setting = _blank_view()
    by_style(body.family, prior_of(body.family))
    parameters = np.append(np.zeros(3), body.mean)
    outline = outline_of(body.mesh, parameters, setting.lens, 8)
    bodily(outline, view)
    body_points(parameters, outline, view, setting.lens)


def _rehearse_passage() -> None:
    body = load_model().mesh("car", np.array([4.4, 1.8, 1.5]), np.zeros(1))[0]
    tracker = Tracker(CAMERA)
    road = cv2.resize(np.random.default_rng(0).integers(80, 120, (32, 48), np.uint8), CAMERA.image_size)
    for step in range(14):
        picture = road.copy()
        if step:
            pixels = CAMERA.image_from_world(world_from_vehicle(body, (0.6 * step - 4, 0), 0)).astype(np.int32)
            cv2.fillConvexPoly(picture, cv2.convexHull(pixels), 220)
            cv2.circle(picture, pixels.mean(0).astype(int).tolist(), 6, 30, cv2.FILLED)
        tracker.update(picture, step / 10)
    tracker.finish()


if __name__ == "__main__":
    with seldom_collecting():
        _rehearse_fits()
