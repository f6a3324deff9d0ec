"""The per-frame step that files, streams and the library all drive."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np

from tracker.detect.detector import Detector
from tracker.errors import InputError
from tracker.fitting.outline import LOG_SIZE, WEIGHTS
from tracker.foreground.background import Background, Evidence
from tracker.foreground.empty_road import EmptyRoad, Samples
from tracker.foreground.lamps import Dusk, without_glare
from tracker.foreground.regions import Polygon, ignored_pixels
from tracker.foreground.wet import Wetness
from tracker.foreground.working import working_planes
from tracker.geometry.camera import Camera, resize_pixels
from tracker.shape.model import ShapeModel, load_model
from tracker.tracking.clock import Clock
from tracker.tracking.final.close_ups import keep_close_up
from tracker.tracking.final.finisher import Finisher
from tracker.tracking.final.fit import FinalFit
from tracker.tracking.final.phantoms import is_vehicle
from tracker.tracking.final.record import describe
from tracker.tracking.mask import foreground_mask
from tracker.tracking.method import method_named
from tracker.tracking.night.groups import Group
from tracker.tracking.night.night import Night, is_glare
from tracker.tracking.night.record import describe_lamps
from tracker.tracking.pace import LONG_STEP_S, SHORT_STEP_S, Pace
from tracker.tracking.provisional import CameraGuess
from tracker.tracking.records import Sighting, Step, Vehicle
from tracker.tracking.restless import Restless
from tracker.tracking.stage import Stage
from tracker.tracking.track import Track
from tracker.tracking.traffic import Traffic
from tracker.tracking.vigil import Vigil, cut_short
from tracker.tracking.witness.witness import Witness
from tracker.video.frame import Frame
from tracker.video.timeline import Gap

LONGEST_GAP_S = 1.5  # no track spans a longer one


class Tracker:
    """Give it each frame in turn; it returns the vehicles in view and those that have left.

    With no `camera` it guesses one from the traffic, and its metres mean nothing. `watch` and `ignore` are polygons
    of pixels. `empty_road` is a first background; without one the first frame serves, and its traffic is unlearned.
    `on_fit` is shown each vehicle's views and final fit, for calibration and learning. `lines` must stay in view.
    `scene_picture` is the grey picture that the camera refers to, if that is not the first frame.
    Vehicles that have left are measured on `helper`, which has one thread, or else on a thread of its own.
    """

    def __init__(
        self,
        camera: Camera | None = None,
        *,
        model: ShapeModel | None = None,
        method: str = "full",
        watch: Sequence[Polygon] = (),
        ignore: Sequence[Polygon] = (),
        lines: Sequence[Polygon] = (),
        scene_picture: np.ndarray | None = None,
        detector: Detector | None = None,
        people: bool = False,
        pictures: bool = False,
        first_id: int = 1,
        empty_road: EmptyRoad | None = None,
        on_fit: Callable[[Track, FinalFit], None] | None = None,
        helper: Executor | None = None,
    ) -> None:
        self.camera, self.model, self._method = camera, model or load_model(), method_named(method)
        self._watch, self._ignore, self._pictures, self._empty_road = watch, ignore, pictures, empty_road
        self._ids, self._on_fit = itertools.count(first_id), on_fit
        self._helper = helper or ThreadPoolExecutor(1, "finisher")
        self._detector, self._people = detector, people
        self._lines, self._scene_picture = lines, scene_picture
        self._held: list[Track] = []  # those that have ended while the picture is suspect
        self._clock, self._dusk, self._pace = Clock(), Dusk(), Pace()
        self._frame: Frame | None = None
        self._stage: Stage | None = None
        self._current: list[Sighting] = []
        self._shift_px = np.zeros(2)

    def update(self, frame: Frame | np.ndarray, time_s: float | None = None) -> Step:
        """Take a Frame, or an 8-bit BGR or grey picture with its time in seconds."""
        frame = self._accept(frame, time_s)
        if self._vigil.reason:
            self._begin_again(None if frame.is_spare else self._vigil.recover(frame))
            return Step([], [])
        if not self._pace.takes(frame, self._stage.evidence.frame if self._stage else None):
            self._clock.tick(frame.index, frame.time_s, self._shift_px)
            return Step(self._current, [], is_fresh=False)
        elapsed_s = frame.time_s - self._stage.time_s if self._stage else SHORT_STEP_S
        finished = self.finish() if elapsed_s > LONGEST_GAP_S else []
        evidence = self._subtract(frame)
        if self._vigil.reason or (self._vigil.is_hidden and elapsed_s > LONGEST_GAP_S):
            finished, self._stage = finished + self.finish(), None
        if self._vigil.reason or self._vigil.is_hidden:
            return Step(self._current, finished)
        is_clear = self._vigil.doubt_s is None
        if is_clear and not (finished or self._held or self._finisher):
            self._improve_guess(evidence)
        self._follow_traffic(evidence, min(elapsed_s, LONGEST_GAP_S), is_clear)
        if is_clear:
            finished += self._measure(frame.time_s) + self._follow_drift(frame)
        return Step(self._current, finished)

    def finish(self) -> list[Vehicle]:
        """End the tracks that are still open. More frames may follow."""
        self._current = []
        if not self._stage:
            return []
        self._held += self._traffic.clear()
        if (doubt_s := self._vigil.doubt_s) is not None:
            self._held = [track for track in self._held if cut_short(track, doubt_s)]
        self._night.end(math.inf if doubt_s is None else doubt_s)
        return self._measure(math.inf)

    def take_blind_spells(self) -> list[Gap]:
        """The time since the last call in which nothing could be measured. A long spell comes in pieces that touch."""
        return self._vigil.take_spells() if self._frame else []

    def mask(self) -> np.ndarray:
        """The last frame's foreground at its own size: 255 moving, 50 shadow, 0 background."""
        if self._frame is None:
            raise InputError("There is no mask before the first frame.")
        if self._stage is None:
            return np.zeros(self._frame.size[::-1], np.uint8)
        stage = self._stage
        if stage.evidence.frame is not self._frame:
            stage = self._traffic.preview(
                self._background.subtract(self._frame, working_planes(self._frame), peek=True)
            )
        return foreground_mask(stage, self._frame.size)

    def _subtract(self, frame: Frame) -> Evidence:
        evidence = self._background.subtract(frame, working_planes(frame))
        self._shift_px = evidence.shift_px
        self._clock.tick(frame.index, frame.time_s, self._shift_px)
        self._vigil.judge(evidence, self._has_traffic)
        return evidence

    def _follow_traffic(self, evidence: Evidence, elapsed_s: float, is_clear: bool) -> None:
        """Nothing is learned unless `is_clear`: the picture may not be of the scene at all."""
        self._background.is_frozen = not is_clear
        if is_clear:
            self._dusk.look(evidence)
        is_night = self._dusk.is_night
        self._stage, ended = self._traffic.step(without_glare(evidence) if is_night else self._wetness.dried(evidence))
        self._held += ended
        covered = self._stage.covered()
        if is_night or self._night.oldest_s < math.inf:
            self._night.step(evidence if is_night else None, evidence.frame.time_s, covered)
        if is_clear:
            self._restless.learn(evidence, self._stage)
            self._wetness.look(
                evidence, (track.box for track in self._traffic.tracks if track.is_driving and not is_night)
            )
            self._background.learn(evidence, covered, elapsed_s)
        for track in self._traffic.tracks:
            keep_close_up(track, self._stage, self._background, self._pictures)
        self._current = self._sightings(evidence.frame)
        self._pace.step_s = SHORT_STEP_S if is_night else self._traffic.step_s

    def _follow_drift(self, frame: Frame) -> list[Vehicle]:
        """Register a view that has drifted, once the road is empty."""
        if not self._vigil.wants_turn or self._traffic.tracks or self._has_traffic:
            return []
        finished = self.finish()
        self._begin_again(self._vigil.follow_drift(frame))
        return finished

    @property
    def _has_traffic(self) -> bool:
        return bool(self._current) or self._night.has_traffic

    def _accept(self, frame: Frame | np.ndarray, time_s: float | None) -> Frame:
        last = self._frame
        if not isinstance(frame, Frame):
            if time_s is None:
                raise InputError("A picture needs its time in seconds: update(picture, time_s).")
            frame = Frame.from_bgr(np.asarray(frame), time_s, last.index + 1 if last else 0)
        if not math.isfinite(frame.time_s) or (last and frame.time_s <= last.time_s):
            raise InputError(f"Frame {frame.index} has the time {frame.time_s} s; times must be finite and rise.")
        if last is None:
            self._start(frame)
        elif frame.size != last.size:
            raise InputError(f"Frame {frame.index} is {frame.size}, but those before it were {last.size}.")
        self._frame = frame
        return frame

    def _start(self, frame: Frame) -> None:
        if self.camera and self.camera.image_size != frame.size:
            raise InputError(f"The camera is for pictures of {self.camera.image_size}, but this one is {frame.size}.")
        cv2.setNumThreads(1)  # its threads cost more than they gain on pictures this small
        road, self._empty_road = self._empty_road or Samples(frame).empty_road(), None
        self._background = Background(road, ignored_pixels(frame.size, self._watch, self._ignore))
        self._guess = None if self.camera else CameraGuess(frame.size)
        self.camera = self.camera or CameraGuess(frame.size).camera()
        self._vigil = Vigil(self.camera, self._lines, frame.time_s)
        if self._scene_picture is not None:
            self._vigil.expect(self._scene_picture, road)
        self._use(self.camera)

    def _begin_again(self, road: EmptyRoad | None) -> None:
        """With a new background, if there is one, and the camera as it is now aimed."""
        if road:
            view, regions = self._vigil.view, map(self._vigil.in_view, (self._watch, self._ignore))
            self._background, self._stage = Background(road, ignored_pixels(view.image_size, *regions)), None
            self._use(view)

    def _use(self, camera: Camera) -> None:
        camera, background = camera.resized(self._background.size), self._background
        self._witness = self._detector and Witness(self._detector, self._people, camera, self.model, background)
        self._traffic = Traffic(camera, self.model, self._method, background, self._ids, self._witness)
        self._restless, self._wetness = Restless(), Wetness()
        self._night = Night(camera, partial(_describe_lamps, self._clock, self._vigil, self._ids, self.model))
        self._finisher = Finisher(self.model, self._method, self._traffic.lens, self._traffic.sun, self._helper)

    def _improve_guess(self, evidence: Evidence) -> None:
        if (
            self._guess
            and self._vigil.view is self.camera
            and self._guess.has_improved(evidence)
            and not self._has_traffic
        ):
            self.camera = self._vigil.camera = self._vigil.view = self._guess.camera()
            self._use(self.camera)

    def _sightings(self, frame: Frame) -> list[Sighting]:
        tracks = [track for track in self._traffic.tracks if track.vehicle_id]
        if not tracks:
            return []
        outlines = np.array([track.outline[:, :2] for track in tracks])
        outlines_px = resize_pixels(outlines, self._background.size, frame.size) + self._shift_px
        states = np.array([track.parameters[:WEIGHTS] for track in tracks])
        return [
            Sighting(track.vehicle_id or 0, track.body.family.name, at_m, track.heading, track.speed_ms, size_m, px)
            for track, at_m, size_m, px in zip(
                tracks, states[:, :2], np.exp(states[:, LOG_SIZE:]), outlines_px, strict=True
            )
        ]

    def _measure(self, time_s: float) -> list[Vehicle]:
        view, ended, self._held = self._vigil.view, self._held, []
        for track in ended:
            if track.close_ups and not (self._dusk.is_night and is_glare(track)):
                frames = self._clock.between(track.moments[0].time_s, track.moments[-1].time_s + 0.75 * LONG_STEP_S)
                self._finisher.add(track, time_s, partial(self._describe, view, frames))
        vehicles = []
        for track, final, vehicle in self._finisher.take(time_s):
            if self._on_fit and view is self.camera:
                self._on_fit(track, final)
            vehicle = self._witness.amend(vehicle, track) if self._witness else vehicle
            # By night, what no shape explains is a play of light, or a vehicle that its lamps tell better.
            if vehicle.unexplained and self._dusk.is_night:
                continue
            if track.is_proven or track.testimony.verdict or not self._restless.explains(vehicle, view.image_size):
                vehicles.append(self._vigil.in_scene(vehicle))
        vehicles = self._night.sift(vehicles, time_s)
        self._clock.forget_before(min(self._traffic.oldest_s, self._night.oldest_s, time_s))
        return vehicles

    def _describe(self, view: Camera, frames: np.ndarray, track: Track, final: FinalFit) -> Vehicle | None:
        """Called on the finisher's thread, so it reads nothing that the tracker goes on changing."""
        if is_vehicle(track, final) or (self._witness and self._witness.is_person(track, final)):
            return describe(track, final, self.model, view, self._background.size, frames)
        return None


def _describe_lamps(clock: Clock, vigil: Vigil, ids: Iterator[int], model: ShapeModel, group: Group) -> Vehicle:
    """Not a method: a tracker that referred to itself would keep its pictures long after it was dropped."""
    frames = clock.between(group.times_s[0], group.times_s[-1])
    return vigil.in_scene(describe_lamps(group, next(ids), model, vigil.view, frames))


def warm_up() -> None:
    """Compile the inner loops, or load them if that has been done before."""
    from tracker.tracking.rehearsal import rehearse

    rehearse()
