"""Look ahead in a recording for what the tracker would otherwise have to learn on the way."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any

import numpy as np

from tracker.calibrate.scene import Scene
from tracker.foreground.background import Background
from tracker.foreground.edges import edges_of
from tracker.foreground.empty_road import EmptyRoad, Samples
from tracker.foreground.turn import until_moved
from tracker.foreground.working import working_planes
from tracker.geometry.camera import Camera
from tracker.heap import give_back
from tracker.tracking.provisional import CameraGuess
from tracker.tracking.tracker import Tracker
from tracker.video.frame import Frame
from tracker.video.recording import Recording

LATER_S, SAMPLES = 150.0, 28
SHORT_START_S, LONG_START_S, FEWEST_LATER = 4.5, 40.0, 2
SCOUTING_S = 90.0


def prepare_tracker(recording: Recording, scene: Scene, **options: Any) -> Tracker:
    """A tracker that knows the empty road from the first frame, and has a camera even if the scene has none."""
    road = find_empty_road(recording)
    camera = scene.camera or (find_provisional_camera(recording, road) if road else None)
    lines = [line.pixels for line in scene.lines]
    return Tracker(camera, watch=scene.watch, ignore=scene.ignore, lines=lines, empty_road=road, **options)


def find_empty_road(recording: Recording) -> EmptyRoad | None:
    """From keyframes, which are cheap. Where those are few, from as short a start of the footage as will do."""
    end_s = min(LATER_S, recording.duration_s or LATER_S)
    frames = _like_the_first(recording.glimpses(0.0, end_s, max(1.0, end_s / SAMPLES), keyframes_only=True))
    few = list(islice(frames, SAMPLES // 2))
    if not few:
        return None
    if len(few) == SAMPLES // 2:
        handed_over = (few.pop(0) for _ in range(len(few)))  # so that their memory serves again
        samples = Samples.of(chain(handed_over, frames))
        give_back()  # what the decoders held, or this would be a long run's peak
        return samples.empty_road()
    later = [frame for frame in few if frame.time_s > SHORT_START_S]
    if len(later) >= FEWEST_LATER:
        samples = Samples.of(chain(_start_of(recording, few[0], SHORT_START_S, SAMPLES // 2), later))
        if samples.agree(len(later)):
            return samples.empty_road()
    return Samples.of(_start_of(recording, few[0], min(end_s, LONG_START_S), SAMPLES)).empty_road()


def _start_of(recording: Recording, first: Frame, end_s: float, count: int) -> Iterator[Frame]:
    yield first
    yield from _like_the_first(recording.glimpses(end_s / count, end_s, end_s / count), first)


def _like_the_first(frames: Iterator[Frame], first: Frame | None = None) -> Iterator[Frame]:
    """A camera that is blind for most of the frames must not give the road its look, nor the other way round."""
    was_blank = first and edges_of(first.y).is_blank
    for frame in until_moved(frames):
        is_blank = edges_of(frame.y).is_blank
        was_blank = is_blank if was_blank is None else was_blank
        if is_blank == was_blank:
            yield frame


def find_provisional_camera(recording: Recording, road: EmptyRoad) -> Camera:
    background = Background(road, np.zeros(road.noise.shape, np.uint8))
    guess = CameraGuess(recording.size, recording.pixel_aspect)
    with closing(recording.frames()) as frames:
        for frame in frames:
            if frame.time_s > SCOUTING_S or guess.has_enough:
                break
            if frame.time_s >= guess.due_s:
                guess.has_improved(background.subtract(frame, working_planes(frame)))
    return guess.camera()
