"""Tries for a camera as a relay's vehicles add up, and gives the relay each better one."""

import math
from copy import copy
from dataclasses import replace

import numpy as np

from tracker.calibrate.estimate import Estimate, estimate_camera
from tracker.calibrate.from_traffic import MOST_SPECIMENS, TrafficCalibrator, has_settled
from tracker.calibrate.remeasure import remeasured
from tracker.calibrate.scene_format import KnownTable
from tracker.errors import InputError
from tracker.geometry.camera import Camera
from tracker.pipeline.relay import Relay
from tracker.shape.model import ShapeModel
from tracker.tracking.final.fit import FinalFit
from tracker.tracking.records import Vehicle

FIRST_TRY, MOST_BETWEEN_TRIES = 4, 12  # new vehicles
SITTING_S = 600.0  # for which the sun is taken to stand still


class Trials:
    def __init__(self, relay: Relay, model: ShapeModel, patience_s: float = math.inf) -> None:
        """A much better camera waits `patience_s` for a clear road, and then takes over from open tracks."""
        self._relay, self._model, self._patience_s = relay, model, patience_s
        self._calibrator: TrafficCalibrator | None = None
        self._new, self._due = 0, FIRST_TRY
        self.is_done = False
        relay.on_fit = self._keep

    def due(self, is_last: bool) -> TrafficCalibrator | None:
        """A copy for `tried`, which may run on another thread, if enough vehicles have come since the last."""
        if self._calibrator is None or self._new < (1 if is_last else self._due):
            return None
        self._new, self._due = 0, min(2 * self._due, MOST_BETWEEN_TRIES)
        return copy(self._calibrator)

    def take_up(self, trial: TrafficCalibrator, estimate: Estimate) -> None:
        camera, tracked_with = estimate.camera, self._relay.camera
        if tracked_with is None or not has_settled(tracked_with, camera):
            self._relay.use_camera(camera, self._patience_s)
        elif camera.metric and estimate.basis.vehicles >= MOST_SPECIMENS:
            self._relay.use_camera(camera)
            self._relay.on_fit, self._calibrator, self.is_done = None, None, True
        if self._calibrator:
            self._calibrator.camera = trial.camera

    def _keep(self, final: FinalFit, camera: Camera, drift_px: np.ndarray, road: np.ndarray) -> None:
        self._calibrator = self._calibrator or TrafficCalibrator(camera, self._model, road)
        self._new += self._calibrator.add(final, camera, int(final.close_ups[0].time_s // SITTING_S), drift_px)
        self._calibrator.road = road


def tried(trial: TrafficCalibrator, known: KnownTable) -> Estimate:
    trial.refine()
    seen = trial.findings()
    try:
        return estimate_camera(trial.camera, seen, known)
    except InputError as error:  # a run that is under way goes on counting
        refused = seen.model_copy(update={"mount": None, "why_not": str(error).rstrip(".")})
        return estimate_camera(trial.camera, refused, known)


def brought_to(camera: Camera, vehicle: Vehicle, measured_by: Camera, model: ShapeModel) -> Vehicle:
    """The vehicle as `camera` measures it, since a tracker takes that up only later."""
    if measured_by is camera:
        return vehicle
    # A path that reaches past the new horizon is still a count, but no measurement.
    return remeasured(vehicle, measured_by, camera, model) or replace(
        vehicle, speed_ms=np.nan, speed_sd_ms=np.nan, size_m=np.full(3, np.nan), size_sd_m=np.full(3, np.nan)
    )
