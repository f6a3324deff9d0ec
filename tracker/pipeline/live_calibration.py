"""Finds a live camera's calibration while it runs, improves it as vehicles add up, and redoes the earlier rows.

The work is done on a thread of its own, so that no frames are shed for it.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from tracker.calibrate.advice import describe_scale
from tracker.calibrate.estimate import Estimate
from tracker.calibrate.from_traffic import MOST_SPECIMENS, TrafficCalibrator
from tracker.calibrate.remeasure import remeasured
from tracker.calibrate.scene import Scene
from tracker.geometry.camera import Camera
from tracker.log.export import replacing
from tracker.log.reader import Log
from tracker.pipeline.folder import SCENE_NAME, RunFolder
from tracker.pipeline.journal import Journal
from tracker.pipeline.lookout import Lookout
from tracker.pipeline.recount import scene_was_edited
from tracker.pipeline.self_calibration import needs_camera
from tracker.pipeline.trials import Trials, brought_to, tried
from tracker.shape.model import ShapeModel
from tracker.tracking.records import Vehicle

ROWS_AT_ONCE = 50


def is_wanted(scene: Scene, given: Scene | None) -> bool:
    """Whether a run, with `scene` in its log, has its camera still to find or to improve."""
    if given and not needs_camera(given):
        return False
    is_young = scene.calibration and not scene.points and scene.calibration.vehicles < MOST_SPECIMENS
    return bool(scene.camera is None or not scene.camera.metric or is_young)


class LiveCalibration:
    def __init__(
        self, folder: RunFolder, model: ShapeModel, lookout: Lookout, journal: Journal, say: Callable[[str], None]
    ) -> None:
        self._folder, self._model, self._journal, self._say = folder, model, journal, say
        self._worker = ThreadPoolExecutor(1)
        self._job: tuple[Future[Any], Callable[[Any], None]] | None = None
        self._trials, self._told = Trials(lookout, model), ""
        self._stale_ids: list[int] = []
        self.camera: Camera | None = None  # the one that the log's rows are brought to

    def current(self, vehicle: Vehicle, measured_by: Camera) -> Vehicle:
        return brought_to(self.camera, vehicle, measured_by, self._model) if self.camera else vehicle

    def keep_up(self, wait: bool = False) -> None:
        """Take in what the thread has finished, and give it what is due. Call it often."""
        if self._job and (wait or self._job[0].done()):
            (future, take), self._job = self._job, None
            take(future.result())
        if self._job or "log" in self._journal.problems:
            return
        if self._stale_ids and self.camera:
            ids, self._stale_ids = self._stale_ids[:ROWS_AT_ONCE], self._stale_ids[ROWS_AT_ONCE:]
            self._job = self._worker.submit(self._measure_again, ids, self.camera), self._enter
        elif trial := self._trials.due(is_last=wait):
            self._job = self._worker.submit(self._try, trial), partial(self._take_up, trial)

    def close(self) -> None:
        """Use the vehicles that have come since the last try, and finish redoing the rows."""
        with self._worker:
            self.keep_up(wait=True)
            while self._job:
                self.keep_up(wait=True)

    def _try(self, trial: TrafficCalibrator) -> Estimate:
        with Log(self._folder.log_path) as log:
            known = log.scene.known
        return tried(trial, known)

    def _take_up(self, trial: TrafficCalibrator, estimate: Estimate) -> None:
        camera, basis = estimate.camera, estimate.basis
        with Log(self._folder.log_path) as log:
            before, writes_scene = log.scene, self._folder.writes_scene and not scene_was_edited(log)
        had = before.calibration.vehicles if before.camera and before.camera.metric and before.calibration else 0
        if had and (not camera.metric or basis.vehicles < had):
            return
        self._trials.take_up(trial, estimate)
        scene = before.with_camera(camera, calibration=basis)
        self._journal.use_scene(scene)
        if writes_scene:
            with self._journal.surviving("scene"), replacing(self._folder.path / SCENE_NAME) as file:
                file.write(scene.to_toml())
        if camera.metric:
            self.camera = camera
            self._journal.use_camera(camera)
            with Log(self._folder.log_path) as log:
                self._stale_ids = [number for (number,) in log.query("SELECT vehicle_id FROM observations")]
        if (news := " ".join([*describe_scale(scene)[:1], *estimate.cautions])) != self._told:
            self._told = news
            self._say(news)

    def _measure_again(self, ids: list[int], camera: Camera) -> list[tuple[Vehicle, Camera, str]]:
        with Log(self._folder.log_path, only=ids, corrected=False) as log:
            logged = [each for each in log.vehicles() if not each.camera.moved]
        again = [(remeasured(vehicle, old, camera, model), model.digest) for vehicle, old, model in logged]
        return [(vehicle, camera, digest) for vehicle, digest in again if vehicle]

    def _enter(self, rows: list[tuple[Vehicle, Camera, str]]) -> None:
        self._journal.redo(rows, is_last=not self._stale_ids)
