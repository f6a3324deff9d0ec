"""The per-frame loop over one stretch. It writes nothing, so it can run here or on a worker."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tracker.calibrate.scene import Scene
from tracker.errors import InputError
from tracker.geometry.camera import Camera
from tracker.heap import give_back
from tracker.pipeline.drift import drifted, in_scene_pixels, measure_drift, unmatched_still
from tracker.pipeline.new_view import Detour
from tracker.pipeline.stretches import Stretch
from tracker.pipeline.survey import prepare_tracker
from tracker.tracking.records import Sighting, Step, Vehicle
from tracker.tracking.tracker import warm_up
from tracker.video.footage import CUT_SLACK_S, Excerpt
from tracker.video.frame import Frame
from tracker.video.recording import Gap
from tracker.video.timeline import RESTARTED

# On an empty road the log still learns this often, in video time, how far the run has come.
CHECKPOINT_S = 10.0
# The tracker shows a vehicle only once it has moved a little, and then dates it from its first sight.
LEAST_RUN_OUT_S = 5.0
MOST_SHARED_PIXELS = 1600 * 900

# Shown each frame as it is tracked, on the tracker's own thread, with the camera that its metres belong to.
OnFrame = Callable[[Frame, Step, Camera | None], None]


@dataclass(frozen=True)
class Setup:
    """What all the stretches of a run are tracked with."""

    scene: Scene
    size: tuple[int, int]
    pixel_aspect: float
    frame_rate: float | None
    options: dict[str, Any]  # the tracker's
    still_jpeg: bytes | None = None  # the picture that the scene refers to
    on_frame: OnFrame | None = None


@dataclass(frozen=True)
class Advance:
    """What a stretch has found since its last advance. Ids are its tracker's, and frames count from its run-in."""

    vehicles: list[Vehicle]
    gaps: list[Gap]
    camera: Camera | None
    camera_from_s: float
    part: int  # the number of the part that its latest frame came from
    run_in_frames: int
    frames: int  # its own so far, without run-in and run-out
    read_to_s: float  # the time of the latest of those
    reach_s: float  # of the latest frame of any kind
    is_end: bool


class Follower:
    """Follows the traffic through one stretch."""

    def __init__(self, stretch: Stretch, setup: Setup) -> None:
        """Looks ahead in the footage, which takes a moment."""
        self._stretch, scene = stretch, setup.scene
        if stretch.from_s > 0:
            give_back()  # what the last stretch held
        excerpt = partial(Excerpt, stretch.parts, stretch.from_s, setup.size, setup.pixel_aspect, setup.frame_rate)
        self._excerpt = excerpt()
        self._drift_px = np.zeros(2)
        if stretch.from_s > 0 and scene.camera:
            with closing(self._excerpt.frames()) as frames:
                if (first := next(frames, None)) is not None:
                    self._drift_px = measure_drift(setup.still_jpeg, first)
        still = unmatched_still(setup.still_jpeg if stretch.from_s > 0 and scene.camera else None, self._drift_px)
        self._helper = _shared_helper(setup.size)
        self._tracker = prepare_tracker(
            self._excerpt, drifted(scene, self._drift_px), scene_picture=still, helper=self._helper, **setup.options
        )
        self._camera, self._on_frame = scene.camera, setup.on_frame
        self._detour = Detour(scene, setup.options, replay=partial(_replay, excerpt, stretch.from_s))
        self._part = next(part.number for part in stretch.parts if part.limit_s > stretch.start_s)
        self._run_in_frames = self._frames = 0
        self._read_to_s = self._reach_s = self._reported_s = stretch.start_s
        self._vehicles: list[Vehicle] = []
        self._gaps: list[Gap] = []
        self._awaited: list[Sighting] = []

    def follow(
        self,
        stop: threading.Event | None = None,
        report: Callable[[float], None] = lambda time_s: None,
        save_mask: Callable[[int, np.ndarray], None] | None = None,
    ) -> Iterator[Advance]:
        """Go to the end, or until `stop` is set. Vehicles still in view are handed over either way."""
        stretch, is_end = self._stretch, True
        try:
            with closing(self._excerpt.frames(0.0, save_mask is None, self._helper)) as frames:
                for frame in frames:
                    frame = frame.at(frame.index, round(stretch.from_s + frame.time_s, 9))
                    is_own = stretch.start_s <= frame.time_s + CUT_SLACK_S < stretch.end_s
                    if is_own and self._excerpt.part.number != self._part:
                        yield self._advance()
                        self._part = self._excerpt.part.number
                    step = self._update(frame, is_own)
                    if is_own and save_mask:
                        save_mask(self._frames - 1, self._tracker.mask())
                    if self._vehicles or self._read_to_s - self._reported_s >= CHECKPOINT_S:
                        yield self._advance()
                    report(self._read_to_s)
                    if self._has_run_out(frame, step):
                        break
                    if stop and stop.is_set():
                        is_end = False
                        break
        except InputError:
            self._end_tracks()
            yield self._advance()
            raise
        self._take_gaps()
        self._end_tracks()
        yield self._advance(is_end)

    def _update(self, frame: Frame, is_own: bool) -> Step:
        self._take_gaps()
        step = self._tracker.update(frame)
        if camera := self._camera or self._tracker.camera:
            step = self._detour.update(frame, step, self._tracker.take_blind_spells(), camera)
        self._keep(step.finished)
        if self._on_frame:
            self._on_frame(frame, step, self._camera)
        self._reach_s = frame.time_s
        if is_own:
            self._frames, self._read_to_s = self._frames + 1, frame.time_s
        elif frame.time_s < self._stretch.start_s:
            self._run_in_frames += 1
        return step

    def _has_run_out(self, frame: Frame, step: Step) -> bool:
        if frame.time_s < self._stretch.end_s + LEAST_RUN_OUT_S:
            self._awaited = step.current
            return False
        awaited, in_view = ({sighting.vehicle_id for sighting in each} for each in (self._awaited, step.current))
        return not awaited & in_view or frame.time_s > self._stretch.until_s

    def _end_tracks(self) -> None:
        self._keep(self._detour.finish(self._tracker.finish()))

    def _keep(self, finished: list[Vehicle]) -> None:
        """One from the run-in is kept if most of its time is ours; the log knows whether it has it already.

        For the rest, the earlier stretch's settled tracker is the better witness.
        """
        for vehicle in finished:
            first_s, last_s = vehicle.path.time_s[[0, -1]] + CUT_SLACK_S
            if (first_s + last_s) / 2 >= self._stretch.start_s and first_s < self._stretch.end_s:
                self._vehicles.append(vehicle if self._detour.camera else in_scene_pixels(vehicle, self._drift_px))

    def _take_gaps(self) -> None:
        stretch = self._stretch
        for gap in self._excerpt.gaps:
            if gap.reason == RESTARTED:
                self._end_tracks()
            self._note(Gap(stretch.from_s + gap.start_s, stretch.from_s + gap.end_s, gap.reason))
        self._excerpt.gaps.clear()

    def _note(self, gap: Gap) -> None:
        """Log the share of a gap, on the run's axis, that lies in this stretch."""
        start_s, end_s = max(gap.start_s, self._stretch.start_s), min(gap.end_s, self._stretch.end_s)
        if end_s > start_s:
            if self._gaps and (self._gaps[-1].end_s, self._gaps[-1].reason) == (start_s, gap.reason):
                start_s = self._gaps.pop().start_s
            self._gaps.append(Gap(start_s, end_s, gap.reason))

    def _advance(self, is_end: bool = False) -> Advance:
        detour, start_s = self._detour, self._stretch.start_s
        for spell in detour.take_spells():
            self._note(spell)
        camera = self._camera if self._drift_px.any() else self._tracker.camera
        if detour.camera or detour.was_away(start_s):
            camera = detour.camera
        counts = self._run_in_frames, self._frames, self._read_to_s, self._reach_s
        advance = Advance(self._vehicles, self._gaps, camera, max(start_s, detour.from_s), self._part, *counts, is_end)
        self._vehicles, self._gaps, self._reported_s = [], [], self._read_to_s
        return advance


def _replay(excerpt: Callable[[], Excerpt], from_s: float, first: Frame, until_s: float) -> Iterator[Frame]:
    with closing(excerpt().frames(first.time_s - from_s)) as frames:
        for frame in frames:
            if (time_s := round(from_s + frame.time_s, 9)) > until_s:
                return
            yield frame.at(first.index + frame.index, time_s)


def _shared_helper(size: tuple[int, int]) -> Executor | None:
    """One thread for both decoding and the final fits, if there is no third core and decoding leaves it the time.

    Three threads on two cores stall: one is put aside while it holds the GIL.
    """
    is_shared = (os.cpu_count() or 1) < 3 and size[0] * size[1] <= MOST_SHARED_PIXELS
    return ThreadPoolExecutor(1, "helper") if is_shared else None


def follow_apart(stretch: Stretch, setup: Setup) -> list[Advance]:
    """A worker's job."""
    warm_up()
    return list(Follower(stretch, setup).follow())
