"""A camera with no network and no pace, and a tracker that makes up its traffic, to test what surrounds them."""

import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from unittest.mock import patch

import numpy as np

import tracker
from tests.log.examples import CAMERA, RATE, SCENE, car
from tracker.tracking.records import Step
from tracker.video.frame import Frame

URL = "rtsp://127.0.0.1/never-opened"
BLANK = Frame.from_bgr(np.full((*CAMERA.image_size[::-1], 3), 90, np.uint8), 0.0)
PASSAGE = car()


class MadeUpTraffic:
    """A car at 36 km/h leaves every 20 frames."""

    every = 20

    def __init__(self, camera, first_id, pictures, **_):
        self.camera, self._ids, self._frames = camera or replace(CAMERA, metric=False), count(first_id), count(1)
        self._picture = np.random.default_rng(0).integers(0, 255, (100, 100, 3), np.uint8) if pictures else None

    def update(self, frame):
        if next(self._frames) % self.every:
            return Step([], [])
        path = PASSAGE.path
        path = replace(path, frame=path.frame + frame.index - 19, time_s=path.time_s + frame.time_s - 1.9)
        number = next(self._ids)
        speed_ms = 10.0 + number % 2 * 10
        return Step([], [replace(PASSAGE, vehicle_id=number, path=path, picture=self._picture, speed_ms=speed_ms)])

    def take_blind_spells(self):
        return []

    def finish(self):
        return []


def run_unpaced(out, frames, scene=SCENE, on_frame=lambda number: None, pictures_of=None, **options):
    """Watch so many frames. With `pictures_of`, a list of frames to go round, the real tracker is used."""
    stop, shown = threading.Event(), pictures_of or [BLANK]
    step_s = shown[1].time_s if pictures_of else 1 / RATE

    class Unpaced(ExitStack):
        size, pixel_aspect, shed = shown[0].size, 1.0, 0

        def __init__(self, *_):
            super().__init__()
            self._zero_s = time.monotonic()

        def unix_s(self, time_s):
            return self._zero_s + time_s + time.time() - time.monotonic()

        def frames(self, size):
            for number in range(frames):
                on_frame(number)
                yield replace(shown[number % len(shown)], time_s=number * step_s)
            stop.set()

        def save_clip(self, path, from_s):
            path.write_bytes(bytes(1000))

    with ExitStack() as patches:
        patches.enter_context(patch("tracker.pipeline.live_loop.Stream", Unpaced))
        if not pictures_of:
            patches.enter_context(patch("tracker.pipeline.relay.Tracker", MadeUpTraffic))
            patches.enter_context(patch("tracker.pipeline.run.warm_up"))
        return tracker.run_live(URL, scene, out, stop=stop, **options)
