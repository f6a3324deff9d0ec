"""Takes the stretches of a recording through the tracker and into the log, here or on workers."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from dataclasses import replace

from tracker.pipeline.control import Progress
from tracker.pipeline.follow import Advance, Follower, Setup, follow_apart
from tracker.pipeline.ledger import Ledger
from tracker.pipeline.stretches import Stretch

MOST_AHEAD = 64  # stretches of one recording with the workers at once; their results wait in memory
TRACKING = "Tracking"
LOOK_EVERY_S = 0.2


def track_here(
    stretches: Sequence[Stretch], setup: Setup, ledger: Ledger, stop: threading.Event, progress: Progress, masks: bool
) -> None:
    offset_s, done_s, total_s = 0.0, 0.0, sum(stretch.length_s for stretch in stretches)

    def report(time_s: float) -> None:
        progress(TRACKING, time_s + offset_s, total_s)

    for stretch in stretches:
        if stop.is_set():
            return
        offset_s, done_s = done_s - stretch.start_s, done_s + stretch.length_s
        advances = Follower(stretch, setup).follow(stop, report, ledger.save_mask if masks else None)
        setup = _enter(stretch, advances, setup, ledger)


def track_apart(
    stretches: Sequence[Stretch],
    setup: Setup,
    ledger: Ledger,
    stop: threading.Event,
    progress: Progress,
    workers: Executor,
) -> None:
    waiting, done_s, total_s = deque(stretches), 0.0, sum(stretch.length_s for stretch in stretches)
    running: deque[tuple[Stretch, Future[list[Advance]]]] = deque()
    try:
        while (waiting or running) and not stop.is_set():
            # With no camera in the scene, the first stretch finds the one that all the others use.
            while waiting and len(running) < (MOST_AHEAD if setup.scene.camera else 1):
                running.append((waiting[0], workers.submit(follow_apart, waiting.popleft(), setup)))
            stretch, future = running[0]
            if wait([future], LOOK_EVERY_S).done:
                running.popleft()
                setup = _enter(stretch, iter(future.result()), setup, ledger)
                done_s += stretch.length_s
                progress(TRACKING, done_s, total_s)
    finally:
        for _, future in running:
            future.cancel()


def _enter(stretch: Stretch, advances: Iterator[Advance], setup: Setup, ledger: Ledger) -> Setup:
    """Gives the setup for the next stretch."""
    ledger.begin(stretch)
    camera = setup.scene.camera
    for advance in advances:
        ledger.enter(advance)
        if advance.camera and not advance.camera.moved:
            camera = advance.camera
    return replace(setup, scene=replace(setup.scene, camera=camera))
