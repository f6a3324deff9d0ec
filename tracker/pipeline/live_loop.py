"""A live camera's per-frame loop, and the loop round it that connects again."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, filterfalse
from statistics import median
from typing import Any

from tracker.calibrate.scene import Scene
from tracker.errors import InputError
from tracker.geometry.camera import Camera
from tracker.log.current import Record
from tracker.log.mqtt import Publisher
from tracker.log.people import is_person
from tracker.pipeline.folder import RunFolder
from tracker.pipeline.follow import OnFrame
from tracker.pipeline.journal import Journal
from tracker.pipeline.keepsakes import Keeping, Keepsakes
from tracker.pipeline.live_calibration import LiveCalibration, is_wanted
from tracker.pipeline.live_log import LiveLog, begin_log, resume_log
from tracker.pipeline.lookout import Lookout
from tracker.recognise.gallery import Gallery
from tracker.shape.model import ShapeModel
from tracker.tracking.records import Vehicle
from tracker.tracking.tracker import LONGEST_GAP_S
from tracker.video.address import Address
from tracker.video.frame import Frame
from tracker.video.link import FalseStamps, LinkError, Refused
from tracker.video.stream import Stream
from tracker.video.timeline import MISSING, STEPS_REMEMBERED, longest_step_s

FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 2.0
REFUSED_RETRY_S = 8.0  # cameras lock an account that is tried too often
TICK_S, HEALTH_S, SHED_NOTICE_S = 0.1, 10.0, 60.0
CLIP_LEAD_S = 1.0
BLIND_NOTICE_S = 2.0  # the pieces of one blind spell come more often than this
STOPPED = "stopped"
CONNECTING, WARMING_UP, BEHIND, TRACKING = "connecting", "warming up", "the computer fell behind", "tracking"


@dataclass(frozen=True)
class Site:
    address: Address
    name: str
    folder: RunFolder
    scene: Scene | None
    model: ShapeModel
    settings: dict[str, Any]
    keeping: Keeping
    gallery: Gallery | None = None
    on_frame: OnFrame | None = None
    on_health: Callable[[Record], None] | None = None
    witness: dict[str, Any] = field(default_factory=dict)  # the tracker's options for a detector


class LiveRun:
    """Connects, tracks and connects again. The tracker's time is the camera's, so setting a clock changes no speed."""

    def __init__(
        self,
        site: Site,
        publisher: Publisher | None,
        on_vehicle: Callable[[Record], None] | None,
        say: Callable[[str], None],
        stop: threading.Event,
    ) -> None:
        self._site, self._publisher, self._on_vehicle, self._say, self._stop = site, publisher, on_vehicle, say, stop
        self._closing = ExitStack()
        self._journal: Journal | None = None
        self._state, self._has_connected, self._trust_stamps = CONNECTING, False, True
        self._zero_s = self._time_s = 0.0  # the tracker's time at this connection's first frame, and at its latest
        self._frame_at_s = self._health_due_s = self._notice_due_s = 0.0  # on the monotonic clock
        self._shed = self._shed_told = self._vehicles_told = 0
        self._steps_s = deque([0.0], STEPS_REMEMBERED)
        self._blind: str | None = None  # why frames that arrive cannot be measured
        self._blind_until_s = 0.0
        self._camera: Camera | None = None
        self._calibration: LiveCalibration | None = None

    def run(self) -> bool:
        """Whether there is a log."""
        site, retry_s = self._site, FIRST_RETRY_S
        with self._closing:
            if self._publisher:
                self._closing.callback(self._publisher.close)
            if site.folder.carries_on:
                self._open(resume_log(site.folder, site.scene, site.model, site.settings))
            if self._publisher:
                self._publisher.start()
            while not self._stop.is_set():
                try:
                    with Stream(site.address, self._stop, self._trust_stamps, site.keeping.clips) as stream:
                        self._follow(stream)
                except LinkError as error:
                    if isinstance(error, Refused) and not self._has_connected:
                        raise InputError(f"Cannot use {site.address}: {error}.") from None
                    self._trust_stamps &= not isinstance(error, FalseStamps)
                    retry_s = FIRST_RETRY_S if self._state == TRACKING else min(2 * retry_s, LONGEST_RETRY_S)
                    self._wait(str(error), REFUSED_RETRY_S if isinstance(error, Refused) else retry_s)
            self._become(STOPPED, "Stopping.")
            self._tick()  # so that the figures that a broker keeps are the final ones
        return self._journal is not None

    def _open(self, log: LiveLog) -> Journal:
        site = self._site
        names = site.name, str(site.address)
        self._journal = journal = Journal(log.writer, site.folder, names, self._publisher, self._on_vehicle, self._say)
        self._closing.callback(journal.close)
        log.writer.use_gallery(site.gallery)
        options = {"model": site.model, "method": site.settings["method"], "pictures": site.keeping.pictures}
        self._log, self._keepsakes = log, Keepsakes(site.folder, site.keeping)
        self._lookout = Lookout(log.scene, log.still_jpeg, journal.highest_id + 1, options | site.witness)
        if is_wanted(log.scene, site.scene):
            self._calibration = LiveCalibration(site.folder, site.model, self._lookout, journal, self._say)
            self._closing.callback(self._calibration.close)
        self._say(f"Logging to {site.folder.path}, which has {journal.vehicles} vehicles so far.")
        journal.keep_up()
        return journal

    def _follow(self, stream: Stream) -> None:
        site, journal = self._site, self._journal
        frames = stream.frames(self._log.size if journal else stream.size)
        if journal is None:
            if (first := next(frames, None)) is None:
                return
            scene, frames = site.scene or Scene(), chain([first], frames)
            journal = self._open(begin_log(site.folder, scene, site.model, site.settings, first, stream.pixel_aspect))
        self._has_connected = True
        if not self._log.fits(stream.size, stream.pixel_aspect):
            raise LinkError(f"the picture is now {stream.size[0]}x{stream.size[1]}, which the scene does not fit")
        # More than the tracker's longest step, so that no track and no speed spans the break.
        self._zero_s = self._time_s + 2 * LONGEST_GAP_S + (time.monotonic() - self._frame_at_s) * bool(self._time_s)
        steps_s, last_s, shed = self._steps_s, 0.0, 0
        try:
            for frame in frames:
                step_s, newly_shed = frame.time_s - last_s, stream.shed - shed
                last_s, shed = frame.time_s, stream.shed
                if self._state == TRACKING:
                    self._shed += newly_shed
                    if step_s > min(longest_step_s(median(steps_s)), LONGEST_GAP_S):
                        journal.miss(stream.unix_s(frame.time_s), BEHIND if newly_shed else MISSING)
                steps_s.append(step_s / (newly_shed + 1))
                self._track(frame, stream, journal)
                self._tick()
        finally:
            self._enter(self._lookout.finish(), stream, journal)

    def _track(self, frame: Frame, stream: Stream, journal: Journal) -> None:
        self._time_s, self._frame_at_s = self._zero_s + frame.time_s, time.monotonic()
        step = self._lookout.update(replace(frame, index=journal.next_frame, time_s=self._time_s))
        if step is None:
            self._become(WARMING_UP, f"Connected to {self._site.address}; learning the empty road.")
            journal.miss(stream.unix_s(frame.time_s), WARMING_UP)
            return
        if self._state not in (TRACKING, WARMING_UP):
            journal.miss(stream.unix_s(frame.time_s), self._state)
        self._become(TRACKING, "Tracking.")
        journal.observe(stream.unix_s(frame.time_s))
        for spell in self._lookout.take_blind_spells():
            # No earlier than this connection, since the break before it is a gap already.
            start_s, end_s = (stream.unix_s(max(at_s - self._zero_s, 0.0)) for at_s in (spell.start_s, spell.end_s))
            journal.add_gap(replace(spell, start_s=start_s, end_s=end_s))
            if spell.reason != self._blind:
                self._say(f"Not observing: {spell.reason}.")
            self._blind, self._blind_until_s = spell.reason, spell.end_s + BLIND_NOTICE_S
        if self._time_s > self._blind_until_s:
            self._blind = None
        self._enter(step.finished, stream, journal)
        if self._site.on_frame:
            self._site.on_frame(frame, step, self._lookout.camera)

    def _enter(self, vehicles: list[Vehicle], stream: Stream, journal: Journal) -> None:
        camera = self._lookout.camera
        if camera is None:
            return
        if self._calibration and self._calibration.camera and not camera.moved:
            vehicles, camera = [self._calibration.current(each, camera) for each in vehicles], self._calibration.camera
        if camera is not self._camera:
            self._camera = camera
            journal.use_camera(camera)
        for vehicle in vehicles:
            journal.add(vehicle, camera, stream.unix_s(-self._zero_s))
        journal.keep_up()
        for vehicle in filterfalse(is_person, vehicles) if "log" not in journal.problems else ():
            from_s = vehicle.path.time_s[0] - self._zero_s - CLIP_LEAD_S
            with journal.surviving("pictures and clips"):
                self._keepsakes.keep(vehicle, camera.metric, partial(stream.save_clip, from_s=from_s))

    def _wait(self, reason: str, wait_s: float) -> None:
        if self._stop.is_set():
            return
        if self._state in (CONNECTING, WARMING_UP, TRACKING):  # one break keeps its first reason
            self._become(reason, f"{self._site.address}: {reason}. Trying again until it is back.")
        until_s = time.monotonic() + wait_s
        while True:
            if self._journal:
                self._journal.miss(time.time(), self._state)
            self._tick()
            if self._stop.wait(TICK_S) or time.monotonic() > until_s:
                return

    def _become(self, state: str, message: str) -> None:
        if state != self._state:
            self._state, self._health_due_s = state, 0.0
            self._say(message)

    def _tick(self) -> None:
        now_s, journal = time.monotonic(), self._journal
        if journal:
            journal.keep_up()
        if self._calibration:
            self._calibration.keep_up()
        if self._shed > self._shed_told and now_s >= self._notice_due_s:
            self._say(f"Falling behind: {self._shed} frames shed so far. A smaller picture or frame rate would help.")
            self._shed_told, self._notice_due_s = self._shed, now_s + SHED_NOTICE_S
        vehicles = journal.vehicles if journal else 0
        if now_s < self._health_due_s and vehicles == self._vehicles_told:
            return
        self._health_due_s, self._vehicles_told = now_s + HEALTH_S, vehicles
        if journal:
            with journal.surviving("old pictures"):
                self._keepsakes.prune()
        state = (self._state == TRACKING and self._blind) or self._state
        health = {"tracking": state == TRACKING, "state": state, "time": round(time.time(), 3)}
        counts = {"vehicles": vehicles, "frames": journal.next_frame if journal else 0, "frames_shed": self._shed}
        for tell in filter(None, [self._publisher.send_health if self._publisher else None, self._site.on_health]):
            tell(health | counts | {"cannot_write": sorted(journal.problems if journal else ())})
