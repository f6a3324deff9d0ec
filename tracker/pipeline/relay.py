"""Keeps a tracker on frames as they come: warms one up, carries it over short breaks, and replaces it when need be."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tracker.calibrate.scene import Scene
from tracker.foreground.empty_road import Samples
from tracker.geometry.camera import Camera
from tracker.pipeline.drift import drifted, in_scene_pixels, measure_drift, unmatched_still, without_drift
from tracker.tracking.final.fit import FinalFit
from tracker.tracking.records import Step, Vehicle
from tracker.tracking.track import Track
from tracker.tracking.tracker import Tracker
from tracker.video.frame import Frame
from tracker.video.timeline import Gap

WARM_UP_S, SAMPLE_EVERY_S = 3.5, 0.3
MOST_BREAK_S = 30.0  # after longer, the light may have changed too much for the old background


class Relay:
    """Frames have times that only rise, on any axis. Vehicles come out in the scene's pixels."""

    def __init__(self, scene: Scene, still_jpeg: bytes | None, first_id: int, options: dict[str, Any]) -> None:
        self._scene, self._still_jpeg, self._options, self._next_id = scene, still_jpeg, options, first_id
        self._tracker: Tracker | None = None
        self._samples: Samples | None = None
        self._own_camera: Camera | None = None  # what the tracker was given; with none, it guesses
        self._wants_tracker = True
        self._drift_px = self._next_drift_px = np.zeros(2)
        self._sampled_from_s = self._time_s = 0.0
        self._overdue_s = math.inf
        self._spells: list[Gap] = []
        self.camera = scene.camera  # the one that measured the vehicles last handed out
        # Shown each final fit, with its tracker's camera, drift and empty road.
        self.on_fit: Callable[[FinalFit, Camera, np.ndarray, np.ndarray], None] | None = None

    def use_camera(self, camera: Camera, patience_s: float = math.inf) -> None:
        """Measure with a better camera, from the next moment with no vehicle in view, or else after `patience_s`."""
        self._scene, self._wants_tracker = replace(self._scene, camera=camera), True
        self._overdue_s = self._time_s + patience_s

    def update(self, frame: Frame) -> Step | None:
        """None while it is warming up."""
        if frame.time_s - self._time_s > MOST_BREAK_S:
            self._tracker, self._samples, self._wants_tracker = None, None, True
        self._time_s, step = frame.time_s, None
        if self._tracker:
            step = self._tracker.update(frame)
            self._spells += self._tracker.take_blind_spells()
            step = replace(step, finished=self._handed_out(step.finished))
            self._next_id = max([self._next_id, *(sighting.vehicle_id + 1 for sighting in step.current)])
        is_busy = step and (step.current or step.finished) and frame.time_s < self._overdue_s
        if self._wants_tracker and (samples := self._sampled(frame)) and not is_busy:
            if step and self._tracker:
                step = Step([], step.finished + self._handed_out(self._tracker.finish()))
            scene = drifted(self._scene, self._next_drift_px)
            options: dict[str, Any] = {"watch": scene.watch, "ignore": scene.ignore, "first_id": self._next_id}
            options["lines"] = [line.pixels for line in scene.lines]
            options["scene_picture"] = unmatched_still(self._still_jpeg if scene.camera else None, self._next_drift_px)
            road = samples.empty_road()
            self._tracker = Tracker(
                scene.camera, empty_road=road, on_fit=partial(self._show, road.detail), **options, **self._options
            )
            self._drift_px, self._own_camera = self._next_drift_px, self._scene.camera
            self._samples, self._wants_tracker = None, False
        return step

    def finish(self) -> list[Vehicle]:
        """End the tracks that are open, because the frames have stopped."""
        self._samples = None
        return self._handed_out(self._tracker.finish()) if self._tracker else []

    def take_blind_spells(self) -> list[Gap]:
        spells, self._spells = self._spells, []
        return spells

    def _show(self, road: np.ndarray, _: Track, final: FinalFit) -> None:
        if self.on_fit and (camera := self._own_camera or (self._tracker and self._tracker.camera)):
            self.on_fit(final, camera, self._drift_px, without_drift(road, self._drift_px))

    def _sampled(self, frame: Frame) -> Samples | None:
        """The samples, once they span the warm-up."""
        if self._samples is None:
            self._samples, self._sampled_from_s = Samples(frame), frame.time_s
            self._next_drift_px = measure_drift(self._still_jpeg if self._scene.camera else None, frame)
        elapsed_s = frame.time_s - self._sampled_from_s
        if len(self._samples) * SAMPLE_EVERY_S <= min(elapsed_s, WARM_UP_S):
            self._samples.add(frame)
        return self._samples if elapsed_s >= WARM_UP_S else None

    def _handed_out(self, vehicles: list[Vehicle]) -> list[Vehicle]:
        self.camera = self._own_camera or (self._tracker.camera if self._tracker else None)
        self._next_id = max([self._next_id, *(vehicle.vehicle_id + 1 for vehicle in vehicles)])
        return [in_scene_pixels(vehicle, self._drift_px) for vehicle in vehicles]
