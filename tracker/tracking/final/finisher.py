"""Measures the vehicles that have left on another thread, while the tracker goes on.

What a fit knows is fixed when it is handed over, and what it teaches is taken up a fixed time of video later. So
the log does not depend on which thread is quicker.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass

import numpy as np

from tracker.fitting.search import PART, PROFILE, first_statistics
from tracker.shape.model import ShapeModel
from tracker.tracking.final.fit import FinalFit, FinalFitter
from tracker.tracking.method import Method
from tracker.tracking.records import Vehicle
from tracker.tracking.sun import Sun
from tracker.tracking.track import Track

LAG_S, EACH_S, LONGEST_LAG_S = 0.4, 0.25, 0.9
GREY_MEMORY = 0.95
TEACHING_AGREEMENT = 0.6

# Makes the record of a fitted track, or None if it is nothing to log.
Describe = Callable[[Track, FinalFit], Vehicle | None]


@dataclass
class _Job:
    due_s: float
    track: Track
    sun_jumps: int
    work: Callable[[], tuple[FinalFit, Vehicle | None]]
    outcome: Future[tuple[FinalFit, Vehicle | None]]


class Finisher:
    """Learns from each vehicle what outlines look like and where the sun is."""

    def __init__(self, model: ShapeModel, method: Method, lens: np.ndarray, sun: Sun, thread: Executor) -> None:
        self._model, self._method, self._lens, self._sun = model, method, lens, sun
        self._statistics = first_statistics()
        self._thread = thread
        self._jobs: deque[_Job] = deque()

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, track: Track, time_s: float, describe: Describe) -> None:
        sun = self._sun
        fitter = FinalFitter(
            self._model, self._method, sun.setting(self._lens, self._statistics.model()), sun.covariance
        )

        def work() -> tuple[FinalFit, Vehicle | None]:
            final = fitter.fit(track)
            return final, describe(track, final)

        # Vehicles that leave together are given longer, or the tracker would stand waiting.
        due_s = min(max(time_s + LAG_S, self._jobs[-1].due_s + EACH_S if self._jobs else 0.0), time_s + LONGEST_LAG_S)
        self._jobs.append(_Job(due_s, track, sun.jumps, work, self._thread.submit(work)))

    def take(self, time_s: float) -> Iterator[tuple[Track, FinalFit, Vehicle]]:
        """The vehicles that are due by then."""
        while self._jobs and self._jobs[0].due_s <= time_s:
            self._lend_a_hand()
            job = self._jobs.popleft()
            final, vehicle = job.outcome.result()
            if (fit := final.fit).agreement > TEACHING_AGREEMENT:
                if job.sun_jumps == self._sun.jumps:
                    self._sun.refine(fit.sun.mean, fit.sun.covariance)
                sure = fit.found[fit.edges[..., 2] > TEACHING_AGREEMENT]
                self._statistics.add(sure[:, PROFILE:], sure[:, PART].astype(int), GREY_MEMORY)
            if vehicle:
                yield job.track, final, vehicle

    def _lend_a_hand(self) -> None:
        """Rather than wait for the first job, do here those that the thread has not begun, the last first."""
        for job in reversed(self._jobs):
            if not self._jobs[0].outcome.done() and job.outcome.cancel():
                job.outcome = Future()
                job.outcome.set_result(job.work())
