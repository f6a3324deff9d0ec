"""What a run found, in a few figures."""

from dataclasses import dataclass, field
from pathlib import Path

from tracker.calibrate.advice import describe_scale
from tracker.log.clock import Clock
from tracker.log.people import people_crossings
from tracker.log.reader import Log
from tracker.log.tables import table


@dataclass(frozen=True)
class Summary:
    folder: Path
    frames: int
    video_s: float
    elapsed_s: float  # from looking ahead to the finished log
    classes: dict[str, int]  # vehicles of each, commonest first
    crossings: dict[tuple[str, str], int]  # by line and direction
    metric: bool  # whether there was a camera to give metres and speeds
    mean_speed_ms: float | None
    not_observed: list[tuple[float, float | None, str]]  # start, end if it is known, reason
    clock: Clock
    span_s: tuple[float, float]  # the first and last frame read
    scale: list[str]  # what the metres rest on and what would improve them, or why there are none
    earlier_frames: int = 0  # of `frames`, those that an earlier run in this folder had read
    people: dict[tuple[str, str], int] = field(default_factory=dict)  # their crossings, if they were counted

    @property
    def vehicles(self) -> int:
        return sum(self.classes.values())

    @property
    def frames_per_s(self) -> float:
        """0 after a recount, which reads no frames."""
        return (self.frames - self.earlier_frames) / self.elapsed_s if self.elapsed_s else 0.0


def summarise(log: Log, elapsed_s: float, earlier_frames: int = 0) -> Summary:
    crossings = {(line.name, way): 0 for line in log.scene.lines for way in (line.forward, line.backward)}
    people = dict(crossings) if log.settings.get("people") else {}
    for _, crossing in people_crossings(log):
        people[crossing.line, crossing.direction] += 1
    for line, direction, count in log.query("SELECT line, direction, count(*) FROM crossings GROUP BY 1, 2"):
        crossings[line, direction] = count
    return Summary(
        folder=log.path.parent,
        frames=log.value("SELECT sum(frames) FROM sources"),
        video_s=log.value("SELECT sum(read_to_s - start_s) FROM sources"),
        elapsed_s=elapsed_s,
        classes=dict(log.query("SELECT class, count(*) FROM vehicles GROUP BY 1 ORDER BY 2 DESC, 1")),
        crossings=crossings,
        metric=any(camera.metric for camera in log.cameras.values()),
        mean_speed_ms=log.value("SELECT avg(speed_ms) FROM vehicles WHERE metric"),
        not_observed=list(table(log, "not_observed").rows),
        clock=log.clock,
        span_s=next(log.query("SELECT min(start_s), max(read_to_s) FROM sources")),
        scale=describe_scale(log.scene),
        earlier_frames=earlier_frames,
        people=people,
    )
