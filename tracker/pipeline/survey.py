"""Look ahead in a recording for what the tracker would otherwise have to learn on the way."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from tracker.calibrate.scene import Scene
from tracker.foreground.background import Background
from tracker.foreground.edges import edges_of
from tracker.foreground.empty_road import EmptyRoad, Samples
from tracker.foreground.turn import until_moved
from tracker.foreground.working import working_planes
from tracker.geometry.camera import Camera
from tracker.tracking.provisional import CameraGuess
from tracker.tracking.tracker import Tracker
from tracker.video.frame import Frame
from tracker.video.recording import Recording

LATER_S, LATER_SAMPLES = 150.0, 28
SCOUTING_S = 90.0


def prepare_tracker(recording: Recording, scene: Scene, **options: Any) -> Tracker:
    """A tracker that knows the empty road from the first frame, and has a camera even if the scene has none."""
    road = find_empty_road(recording)
    camera = scene.camera or (find_provisional_camera(recording, road) if road else None)
    lines = [line.pixels for line in scene.lines]
    return Tracker(camera, watch=scene.watch, ignore=scene.ignore, lines=lines, empty_road=road, **options)


def find_empty_road(recording: Recording) -> EmptyRoad | None:
    end_s = min(LATER_S, recording.duration_s or LATER_S)
    frames = _like_the_first(recording.glimpses(0.0, end_s, max(1.0, end_s / LATER_SAMPLES), keyframes_only=True))
    if (first := next(frames, None)) is None:
        return None
    samples = Samples(first)
    for frame in frames:
        samples.add(frame)
    if len(samples) < LATER_SAMPLES // 2:
        samples, end_s = Samples(first), min(end_s, 40.0)
        for frame in _like_the_first(recording.glimpses(end_s / LATER_SAMPLES, end_s, end_s / LATER_SAMPLES), first):
            samples.add(frame)
    return samples.empty_road()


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
