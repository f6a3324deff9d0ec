"""Enters the stretches of a recording in its log, in order: one run of ids and frames, and each vehicle once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tracker.log.progress import Checkpoint
from tracker.log.reader import Log
from tracker.log.writer import LogWriter
from tracker.pipeline.folder import RunFolder
from tracker.pipeline.follow import Advance
from tracker.pipeline.stretches import Stretch
from tracker.tracking.records import Trajectory, Vehicle
from tracker.video.footage import Part

# Two tracks are of one vehicle if their boxes overlap by this much, for this share of the later tracker's frames.
SAME_OVERLAP, SAME_SHARE = 0.4, 0.5


class Ledger:
    def __init__(self, log: LogWriter, folder: RunFolder, parts: Sequence[Part], last: Checkpoint) -> None:
        self._log, self._folder, self._parts, self._last = log, folder, parts, last

    def begin(self, stretch: Stretch) -> None:
        last = self._last
        self._stretch, self._highest_id = stretch, last.vehicle_id
        # Footage that was not chosen is not read, but its frames still have their numbers.
        skipped = (part for part in self._parts if not part.chosen and last.read_to_s <= part.start_s < stretch.start_s)
        self._first_frame = last.next_frame + sum(round((p.end_s - p.start_s) / p.clip.step_s) for p in skipped)
        self._part = next(part.number for part in stretch.parts if part.limit_s > stretch.start_s)
        self._frames = 0
        with Log(self._folder.log_path) as log:
            self._earlier = log.paths_after(stretch.from_s)

    def save_mask(self, own_frame: int, mask: np.ndarray) -> None:
        self._folder.save_mask(self._first_frame + own_frame, mask)

    def enter(self, advance: Advance) -> None:
        shift = self._first_frame - advance.run_in_frames
        vehicles = [
            _renumbered(vehicle, self._last.vehicle_id, shift)
            for vehicle in advance.vehicles
            if not any(is_same_vehicle(vehicle.path, path) for path in self._earlier)
        ]
        self._highest_id = max([self._highest_id, *(vehicle.vehicle_id for vehicle in vehicles)])
        with self._log.transaction():
            self._log.finish_sources(range(self._part, advance.part))
            if advance.frames > self._frames:
                frames = self._first_frame + self._frames, advance.frames - self._frames
                self._log.add_frames(advance.part, *frames, advance.read_to_s)
            if advance.camera:
                self._log.use_camera(advance.camera, advance.camera_from_s)
                for vehicle in vehicles:
                    self._log.add_vehicle(vehicle, advance.camera)
            self._log.add_gaps(advance.gaps)
            for vehicle in vehicles:
                if vehicle.picture is not None:
                    self._folder.save_picture(vehicle.vehicle_id, vehicle.picture)
            if advance.is_end:
                self._end(advance)
        self._part, self._frames = advance.part, advance.frames

    def _end(self, advance: Advance) -> None:
        stretch = self._stretch
        self._log.finish_sources(part.number for part in stretch.parts if part.limit_s <= stretch.end_s)
        end_s = min(stretch.end_s, max(stretch.parts[-1].end_s, advance.read_to_s + stretch.parts[-1].clip.step_s))
        next_frame = self._first_frame + advance.frames
        self._last = Checkpoint(end_s, advance.read_to_s, advance.reach_s, next_frame, self._highest_id)
        self._log.add_checkpoint(self._last)


def is_same_vehicle(one: Trajectory, other: Trajectory) -> bool:
    """Whether two trackers followed the same vehicle."""
    shared = (one.time_s >= other.time_s[0]) & (one.time_s <= other.time_s[-1])
    ours = one.box_px[shared]
    theirs = np.column_stack([np.interp(one.time_s[shared], other.time_s, edge) for edge in other.box_px.T])
    both = np.clip(np.minimum(ours, theirs)[:, 2:] - np.maximum(ours, theirs)[:, :2], 0, None).prod(1)
    either = (ours[:, 2:] - ours[:, :2]).prod(1) + (theirs[:, 2:] - theirs[:, :2]).prod(1) - both
    return (both > SAME_OVERLAP * either).sum() >= SAME_SHARE * len(one.time_s)


def _renumbered(vehicle: Vehicle, ids: int, frames: int) -> Vehicle:
    first, last = vehicle.measured_frames
    return replace(
        vehicle,
        vehicle_id=vehicle.vehicle_id + ids,
        path=replace(vehicle.path, frame=vehicle.path.frame + frames),
        measured_frames=(first + frames, last + frames),
        outlines=replace(vehicle.outlines, frame=vehicle.outlines.frame + frames),
    )
