"""Finds a recording's camera by tracking a sample of its traffic."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from tracker.calibrate.estimate import estimate_camera
from tracker.calibrate.from_traffic import MOST_SPECIMENS, TrafficCalibrator, has_settled
from tracker.calibrate.scene import Scene
from tracker.calibrate.scene_format import CalibrationTable
from tracker.calibrate.specimens import Specimen
from tracker.foreground.empty_road import EmptyRoad
from tracker.geometry.camera import Camera
from tracker.pipeline.control import Progress, no_progress
from tracker.pipeline.drift import drifted, in_scene_pixels, measure_drift, without_drift
from tracker.pipeline.follow import Setup
from tracker.pipeline.plan import plan_afresh
from tracker.pipeline.scouting import Spot, best_spots
from tracker.pipeline.sources import open_sources
from tracker.pipeline.stretches import parts_of
from tracker.pipeline.survey import find_empty_road, find_provisional_camera
from tracker.shape.model import load_model
from tracker.study.period import Period
from tracker.tracking.final.fit import FinalFit
from tracker.tracking.provisional import CameraGuess
from tracker.tracking.records import Vehicle
from tracker.tracking.track import Track
from tracker.tracking.tracker import Tracker, warm_up
from tracker.video.footage import Excerpt, Part
from tracker.video.frame import Frame

# The first pass tracks a few vehicles with a rough camera. Each later one starts again with the camera found so far.
MOST_PASSES, FIRST_SPECIMENS, FIRST_SHARE = 4, 6, 0.3
# Effort is about a second of one core, but is counted in frames and vehicles, so that a file always gives one result.
EFFORT, MOST_EFFORT = 12.0, 18.0  # the more is for a camera that two passes have not settled
EFFORT_PER_SPECIMEN = 0.06
EFFORT_PER_MEGAPIXEL, EFFORT_PER_FRAME, EFFORT_PER_SIGHTING, EFFORT_PER_SPOT = 0.0015, 0.0015, 0.0005, 0.5
STAGE = "Finding the camera"


@dataclass
class TrafficSample:
    camera: Camera  # to track with; `seen` says whether it can measure
    seen: CalibrationTable
    picture: Frame | None = None  # by the best light that was found
    vehicles: list[Vehicle] = field(default_factory=list)  # of the last pass, measured by `tracked_with`
    tracked_with: Camera | None = None
    specimens: list[Specimen] = field(default_factory=list)


class TrafficSampler:
    def __init__(self, parts: Sequence[Part], setup: Setup, progress: Progress = no_progress) -> None:
        self._parts, self._setup, self._progress = parts, setup, progress
        self._roads: dict[float, tuple[EmptyRoad, Frame, np.ndarray] | None] = {}
        self._model, self._spent = setup.options.get("model") or load_model(), 0.0

    def sample(self, start: Camera | None = None) -> TrafficSample:
        """`start` is a camera that is about right, and that stands as `mounted` puts it."""
        setup = self._setup
        self._progress(STAGE, 0.0, None)
        spots = best_spots(self._parts, self._open)
        spot, site = next(((spot, site) for spot in spots if (site := self._site(spot))), (None, None))
        if spot is None or site is None:
            camera = start or CameraGuess(setup.size, setup.pixel_aspect).camera()
            return TrafficSample(camera, CalibrationTable(why_not="no picture could be read"))
        road, picture, drift_px = site
        steadied = without_drift(road.detail, drift_px)
        camera = start or find_provisional_camera(self._open(spot), road)
        for number in range(start is not None, MOST_PASSES):
            calibrator, tracked_with = TrafficCalibrator(camera, self._model, steadied), camera
            until = self._spent + ((MOST_EFFORT if number > 1 else EFFORT) - self._spent) * (
                1.0 if number else FIRST_SHARE
            )
            before = self._spent
            vehicles = self._track(spots, calibrator, MOST_SPECIMENS if number else FIRST_SPECIMENS, until)
            calibrator.refine()
            camera = calibrator.camera
            self._spent += EFFORT_PER_SPECIMEN * len(calibrator.specimens)
            is_hopeless = not any(each.is_well_fitted for each in calibrator.specimens)  # as by night
            if number and (is_hopeless or has_settled(tracked_with, camera) or 2 * self._spent - before > MOST_EFFORT):
                break
        return TrafficSample(camera, calibrator.findings(), picture, vehicles, tracked_with, calibrator.specimens)

    def _track(self, spots: list[Spot], calibrator: TrafficCalibrator, count: int, until: float) -> list[Vehicle]:
        vehicles: list[Vehicle] = []

        def is_done() -> bool:
            return self._spent >= until or len(calibrator.specimens) >= count

        def keep(sitting: int, drift_px: np.ndarray, _: Track, final: FinalFit) -> None:
            calibrator.add(final, calibrator.camera, sitting, drift_px)

        for sitting, spot in enumerate(spots):
            if not is_done() and (site := self._site(spot)):
                road, _, drift_px = site
                scene = drifted(replace(self._setup.scene, camera=calibrator.camera), drift_px)
                tracker = Tracker(
                    scene.camera,
                    model=self._model,
                    watch=scene.watch,
                    ignore=scene.ignore,
                    empty_road=road,
                    on_fit=partial(keep, sitting, drift_px),
                )
                found = self._follow(spot, tracker, is_done)
                found = [in_scene_pixels(each, drift_px) for each in found]
                vehicles += [
                    replace(each, path=replace(each.path, time_s=each.path.time_s + spot.start_s)) for each in found
                ]
        return vehicles

    def _follow(self, spot: Spot, tracker: Tracker, is_done: Callable[[], bool]) -> list[Vehicle]:
        vehicles, per_frame = [], EFFORT_PER_FRAME + EFFORT_PER_MEGAPIXEL * math.prod(self._setup.size) / 1e6
        self._spent += EFFORT_PER_SPOT
        with closing(self._open(spot).frames(skip_spare=True)) as frames:
            for frame in frames:
                step = tracker.update(frame)
                vehicles += step.finished
                self._spent += per_frame + EFFORT_PER_SIGHTING * len(step.current)
                self._progress(STAGE, 0.0, None)
                if frame.time_s > spot.end_s - spot.start_s or is_done():
                    break
        return vehicles + tracker.finish()

    def _open(self, spot: Spot) -> Excerpt:
        return Excerpt(spot.parts, spot.start_s, self._setup.size, self._setup.pixel_aspect, self._setup.frame_rate)

    def _site(self, spot: Spot) -> tuple[EmptyRoad, Frame, np.ndarray] | None:
        """The spot's empty road, its first frame, and how far the camera had moved by then."""
        if spot.start_s not in self._roads:
            road, first = find_empty_road(self._open(spot)), first_frame(spot.parts, self._setup, spot.start_s)
            opening = first_frame(self._parts, self._setup)
            still_jpeg = cv2.imencode(".jpg", opening.y)[1].tobytes() if opening else None
            self._roads[spot.start_s] = (road, first, measure_drift(still_jpeg, first)) if road and first else None
        return self._roads[spot.start_s]


def needs_camera(scene: Scene) -> bool:
    """Whether it has none, or only one that an earlier try left without metres."""
    return scene.camera is None or (not scene.camera.metric and scene.calibration is not None)


def with_camera(
    parts: Sequence[Part], setup: Setup, progress: Progress, announce: Callable[[str], None], workers: Executor | None
) -> Setup:
    """The setup with the camera that the traffic and the scene's facts give, if its scene lacks that."""
    scene, saved = setup.scene, setup.scene.calibration
    if needs_camera(scene):
        job = partial(sample_traffic, parts, setup)
        sample = workers.submit(job).result() if workers else job(progress)
        estimate = estimate_camera(sample.camera, sample.seen, scene.known)
    elif scene.camera and saved and saved.mount and not scene.points and not scene.known.vehicle:
        estimate = estimate_camera(scene.camera, saved, scene.known)
        if estimate.basis.rests_on == saved.rests_on:  # no fact has changed since it was saved
            return setup
    else:
        return setup
    for caution in estimate.cautions:
        announce(f"Caution: {caution}")
    return replace(setup, scene=setup.scene.with_camera(estimate.camera, calibration=estimate.basis))


def sample_traffic(
    parts: Sequence[Part], setup: Setup, progress: Progress = no_progress, start: Camera | None = None
) -> TrafficSample:
    warm_up()
    return TrafficSampler(parts, setup, progress).sample(start)


def open_footage(paths: Sequence[Path], scene: Scene, frame_rate: float | None) -> tuple[list[Part], Setup]:
    """All of a recording, and the scene in its pixels."""
    sources = open_sources(paths, frame_rate, lambda message: None)
    size, aspect = sources[0].recording.size, sources[0].recording.pixel_aspect
    setup = Setup(scene.fitted_to(size, aspect), size, aspect, frame_rate, {})
    plan = plan_afresh(sources, setup.scene, None, frame_rate, lambda message: None)
    return parts_of(plan.clips, Period.parse(None, None, None), plan.clock), setup


def first_frame(parts: Sequence[Part], setup: Setup, from_s: float = 0.0) -> Frame | None:
    with closing(Excerpt(parts, from_s, setup.size, setup.pixel_aspect, setup.frame_rate).frames()) as frames:
        return next(frames, None)
