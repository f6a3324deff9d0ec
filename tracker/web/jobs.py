"""Long work on a thread of its own, so that it goes on with no page open."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tracker.errors import InputError
from tracker.geometry.camera import Camera
from tracker.tracking.records import Step
from tracker.video.frame import Frame

MESSAGES_KEPT = 20
SETTLING_S = 1.0  # before the pace so far says anything about the time left


class Job:
    def __init__(self, kind: str, work: Callable[["Job"], object]) -> None:
        self.kind, self.stop = kind, threading.Event()
        self.health: dict[str, Any] | None = None
        self.latest: tuple[Frame, Step, Camera | None] | None = None
        self._messages: deque[str] = deque(maxlen=MESSAGES_KEPT)
        self._outcome, self._error = "running", ""
        self._progress: tuple[str, float, float | None] = ("Starting", 0.0, None)
        self._began_s, self._ended_s = time.monotonic(), 0.0
        self._stage_began = self._began_s, 0.0
        self._thread = threading.Thread(target=self._do, args=(work,), daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._outcome == "running"

    def progress(self, stage: str, done_s: float, total_s: float | None) -> None:
        if self.stop.is_set() and total_s is None and threading.current_thread() is self._thread:
            raise KeyboardInterrupt  # work of unknown length comes before tracking, and has written nothing
        if stage != self._progress[0]:
            self._stage_began = time.monotonic(), done_s
        self._progress = stage, done_s, total_s

    def announce(self, message: str) -> None:
        self._messages.append(message)

    def show(self, frame: Frame, step: Step, camera: Camera | None) -> None:
        """Only noted here. A picture is made if a page asks for one."""
        if step.is_fresh:  # or the outlines would trail their vehicles
            self.latest = frame, step, camera

    def note_health(self, health: dict[str, Any]) -> None:
        self.health = health

    def wait(self) -> None:
        self._thread.join()

    def describe(self) -> dict[str, Any]:
        (stage, done_s, total_s), (began_s, began_at_s) = self._progress, self._stage_began
        spent_s, left_s = time.monotonic() - began_s, None
        if total_s and done_s > began_at_s and spent_s > SETTLING_S:
            left_s = max(total_s - done_s, 0.0) * spent_s / (done_s - began_at_s)
        return {
            "kind": self.kind,
            "state": "stopping" if self.is_running and self.stop.is_set() else self._outcome,
            **{"stage": stage, "done_s": done_s, "total_s": total_s, "left_s": left_s},
            "elapsed_s": (self._ended_s or time.monotonic()) - self._began_s,
            **{"error": self._error or None, "messages": list(self._messages), "health": self.health},
        }

    def _do(self, work: Callable[["Job"], object]) -> None:
        try:
            with suppress(KeyboardInterrupt):  # how a run says that it was stopped
                work(self)
        except InputError as error:
            self._error = str(error)
        except Exception:
            logging.getLogger(__name__).exception("The %s failed", self.kind)
            self._error = "Roadshape met a fault of its own. The terminal has the details."
        self._ended_s, self.latest = time.monotonic(), None
        self._outcome = "failed" if self._error else "stopped" if self.stop.is_set() else "done"
