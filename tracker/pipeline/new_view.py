"""When a camera has moved so far that the scene no longer holds, find it again from the traffic and go on measuring.

The scene's own tracker stays blind meanwhile, and goes on looking for its view. So its lines are never read as empty.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

import cv2

from tracker.calibrate.estimate import Estimate
from tracker.calibrate.from_traffic import TrafficCalibrator, has_settled
from tracker.calibrate.mount import mount_of, mounted
from tracker.calibrate.scene import Scene
from tracker.calibrate.scene_format import KnownTable
from tracker.geometry.camera import Camera
from tracker.pipeline.relay import Relay
from tracker.pipeline.trials import Trials, brought_to, tried
from tracker.shape.model import load_model
from tracker.tracking.records import Sighting, Step, Vehicle
from tracker.tracking.vigil import LINE_LOST, MOVED, RELEARNING
from tracker.video.frame import Frame
from tracker.video.timeline import Gap

NEW_VIEW = "the camera had moved: vehicles are measured but not counted"
SETTLING_S = 3.0  # from a move until the new view is taken up
FOUND_S = 1.0  # with no blind spell, after which the scene's view is back
PATIENCE_S = 10.0  # nothing is being counted, so a better camera need not wait long for a clear road
ENOUGH_VEHICLES = 100  # to hold back, or to wait for a better camera on

Record = TypeVar("Record", Sighting, Vehicle)
Replay = Callable[[Frame, float], Iterator[Frame]]  # the frames from that one until that time, again


class _Loss:
    """Since when a tracker's view has been lost, by its blind spells. Darkness does not end a loss."""

    def __init__(self) -> None:
        self.since_s: float | None = None
        self._blind_s = 0.0

    def is_settled(self, spells: list[Gap], time_s: float) -> bool:
        for spell in spells:
            if spell.reason != RELEARNING:
                self._blind_s = time_s
            if self.since_s is None and spell.reason in (MOVED, LINE_LOST):
                self.since_s = spell.start_s
        if time_s - self._blind_s > FOUND_S:
            self.since_s = None
        return self.since_s is not None and time_s - self.since_s > SETTLING_S


class NewView:
    """Hands out no vehicle until the traffic has given a camera, so a cloth over the lens logs nothing.

    With a `replay` it waits for the best camera, and then tracks the view again from its start.
    """

    def __init__(
        self, first: Frame, old: Camera, known: KnownTable, options: dict[str, Any], replay: Replay | None
    ) -> None:
        self._first, self._options, self._known, self._replay = first, options, known, replay
        self._model, self._loss = options.get("model") or load_model(), _Loss()
        self._begin(replace(mounted(old, mount_of(old)), origin_m=(0.0, 0.0), metric=False, moved=True))
        self._trials: Trials | None = Trials(self._relay, self._model, PATIENCE_S)
        self._job: tuple[TrafficCalibrator, Future[Estimate]] | None = None
        self.camera: Camera | None = None
        self.from_s, self.has_moved = first.time_s, False

    def update(self, frame: Frame) -> list[Vehicle]:
        self._track(frame)
        spells = self._relay.take_blind_spells()
        # A tracker that has followed a turn gives no more vehicles to calibrate on.
        is_stuck = self.camera is None and any(spell.reason == RELEARNING for spell in spells)
        self.has_moved = self._loss.is_settled(spells, frame.time_s) or is_stuck
        self._try(is_last=False)
        return self._released()

    def finish(self) -> list[Vehicle]:
        self._hold(self._relay.finish())
        self._try(is_last=True)
        self._hold(self._relay.finish())
        return self._released()

    def _begin(self, camera: Camera) -> None:
        self._relay = Relay(Scene(camera=camera), cv2.imencode(".jpg", self._first.y)[1].tobytes(), 1, self._options)
        self._waiting: list[tuple[Vehicle, Camera]] = []
        self._time_s = self._first.time_s

    def _track(self, frame: Frame) -> None:
        self._time_s, step = frame.time_s, self._relay.update(frame)
        self._hold(step.finished if step else [])

    def _hold(self, vehicles: list[Vehicle]) -> None:
        if camera := self._relay.camera:
            self._waiting += [(vehicle, camera) for vehicle in vehicles]

    def _try(self, is_last: bool) -> None:
        if (trials := self._trials) is None:
            return
        waits = is_last or self._replay is not None
        self._take_up(trials, waits)
        if not self._job and (trial := trials.due(is_last)):
            worker = ThreadPoolExecutor(1)
            self._job = trial, worker.submit(tried, trial, self._known)
            worker.shutdown(wait=False)
            self._take_up(trials, waits)
        if self._replay and self.camera and (is_last or trials.is_done or len(self._waiting) >= ENOUGH_VEHICLES):
            self._trials, frames = None, self._replay(self._first, self._time_s)
            self._begin(self.camera)
            for frame in frames:
                self._track(frame)
            self._relay.take_blind_spells()

    def _take_up(self, trials: Trials, waits: bool) -> None:
        if self._job and (waits or self._job[1].done()):
            trial, estimate, self._job = self._job[0], self._job[1].result(), None
            if estimate.camera.metric or not self.camera:
                trials.take_up(trial, estimate)
                self.camera = estimate.camera if estimate.camera.metric else None

    def _released(self) -> list[Vehicle]:
        if (camera := self.camera) is None or (self._replay and self._trials):
            del self._waiting[:-ENOUGH_VEHICLES]
            return []
        waiting, self._waiting = self._waiting, []
        # What fitted no shape through a rough camera was not followed well either.
        trusted = [(each, old) for each, old in waiting if not each.unexplained or has_settled(old, camera)]
        return [brought_to(camera, vehicle, old, self._model) for vehicle, old in trusted]


class Detour:
    """Takes the steps of the scene's tracker, and adds the vehicles of new views to them, in one run of ids."""

    def __init__(self, scene: Scene, options: dict[str, Any], first_id: int = 1, replay: Replay | None = None) -> None:
        # It may have been raised or zoomed as well as turned, so only this fact still holds.
        self._known = KnownTable(region=scene.known.region)
        self._options, self._replay = options, replay
        self._view: NewView | None = None
        self._loss, self._spells = _Loss(), list[Gap]()
        self._next_id, self._added = first_id, 0
        self.camera: Camera | None = None  # of the vehicles last handed out, if that is not the scene's
        self.from_s = 0.0  # since when their view has held

    def was_away(self, time_s: float) -> bool:
        """Whether the scene's view has been lost ever since that time."""
        return self._loss.since_s is not None and self._loss.since_s < time_s

    def update(self, frame: Frame, step: Step, spells: list[Gap], scene_camera: Camera) -> Step:
        is_lost, view = self._loss.is_settled(spells, frame.time_s), self._view
        if view and view.camera:
            spells = [replace(each, reason=NEW_VIEW) if each.reason in (MOVED, LINE_LOST) else each for each in spells]
        self._spells += spells
        if view is None:
            if self.camera:
                self.camera, self.from_s = None, frame.time_s
            if is_lost:
                self._view = self._opened(frame, scene_camera)
            return Step(self._renumbered(step.current), self._renumbered(step.finished), step.is_fresh)
        if is_lost and not view.has_moved:
            return Step([], self._numbered(view.update(frame), view))
        self._view = self._opened(frame, scene_camera) if is_lost else None
        return Step([], self._numbered(view.finish(), view))

    def finish(self, vehicles: list[Vehicle]) -> list[Vehicle]:
        """`vehicles` are those that the scene's tracker has just finished. More frames may follow."""
        return self._numbered(self._view.finish(), self._view) if self._view else self._renumbered(vehicles)

    def take_spells(self) -> list[Gap]:
        spells, self._spells = self._spells, []
        return spells

    def _opened(self, frame: Frame, scene_camera: Camera) -> NewView:
        return NewView(frame, scene_camera, self._known, self._options, self._replay)

    def _renumbered(self, records: list[Record]) -> list[Record]:
        if self._added:
            records = [replace(each, vehicle_id=each.vehicle_id + self._added) for each in records]
        self._next_id = max([self._next_id, *(each.vehicle_id + 1 for each in records)])
        return records

    def _numbered(self, vehicles: list[Vehicle], view: NewView) -> list[Vehicle]:
        if vehicles:
            self.camera, self.from_s = view.camera, view.from_s
        first, self._next_id, self._added = self._next_id, self._next_id + len(vehicles), self._added + len(vehicles)
        return [replace(vehicle, vehicle_id=number) for number, vehicle in enumerate(vehicles, first)]
