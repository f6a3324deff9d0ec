"""One vehicle while it is in view."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tracker.fitting.outline import HEADING, LOG_SIZE, WEIGHTS
from tracker.fitting.view import View
from tracker.shape.model import Family
from tracker.tracking.body import WALKING_MS, Body
from tracker.tracking.cover import TOUCHING_PX
from tracker.tracking.motion import FITTED, SPEED, predicted
from tracker.tracking.witness.testimony import Testimony
from tracker.video.frame import Frame

JUMP_M, YOUTH_S = 1.3, 2.3
PROVEN_S = 0.6
WAITING_MS, OWN_WAY_M = 0.3, 8.0


class Moment(NamedTuple):
    """Where a vehicle was put in one frame."""

    time_s: float
    x: float
    y: float
    heading: float
    speed_ms: float
    seen: float  # the share of its outline that could be seen; 0 if the frame did not bear it out


class CloseUp(NamedTuple):
    """A crop of one frame, kept for the final fit."""

    frame: int
    time_s: float
    view: View
    quality: float
    planes: np.ndarray  # Y, U and V at the working size
    family: Family
    shape: np.ndarray  # as tracked then


@dataclass(eq=False)
class Track:
    body: Body
    state: np.ndarray
    covariance: np.ndarray
    born_s: float
    vehicle_id: int | None = None  # until it has shown itself to be a vehicle
    moments: list[Moment] = field(default_factory=list)
    close_ups: list[CloseUp] = field(default_factory=list)
    thinnings: int = 0  # how often its close-ups have been halved
    best_frame: Frame | None = None
    last_close_up_m: float = -np.inf
    driven_m: float = 0.0
    furthest_m: float = 0.0
    credit_s: float = 0.0  # time for which the frames have borne it out
    open_s: float = 0.0  # time for which most of it has shown
    proof_s: float = 0.0  # time for which it has fitted closely in plain view
    proof_px: float = 0.0  # the most of it that showed while it was proven
    fair_px: float = 0.0  # and while it fitted fairly
    attached_s: float = 0.0  # time for which it has kept close beside a larger vehicle
    doubt_s: float = 0.0  # recent time for which they have spoken against it
    looked_s: float = field(init=False)  # when it was last looked at
    last_luma: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.uint8))  # of that frame
    ahead_s: float = 0.0  # how far its state has been predicted beyond that
    is_coherent: bool = True  # the pattern on its body was found again at the last look
    fitted_m: float = 0.0  # how far it had driven when its outline was last fitted
    reviewed_m: float = -np.inf  # and at its last review
    rests: int = 0  # frames since its outline was last fitted
    seen: float = 1.0  # the share of its outline that could be seen then
    unseen_s: float = 0.0  # since it was last borne out
    agreement: float = 0.5  # recent share of its outline that lay on edges
    filled: float = 0.8  # recent share of its silhouette that differed from the background
    review_s: float = 0.0  # when its family may next be questioned
    ghost_check_s: float = 0.0  # and whether it is there at all
    reviews: int = 0
    is_lost: bool = False  # it ended in the middle of the picture
    is_traced: bool = False  # its path before its birth has been looked for
    hitched_looks: int = 0  # for how many looks in a row another track has trailed it closely
    is_joined: bool = False  # it was made of a vehicle and its trailer
    is_strained: bool = False  # its size is at the family's limit
    shown_px: float = 0.0
    area_px: float = 0.0
    flow_px_s: complex = 0j  # its velocity in the picture
    testimony: Testimony = field(default_factory=Testimony)
    # Set by the stage for each frame.
    outline: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    box: Sequence[float] = (0.0, 0.0, 0.0, 0.0)  # left, top, right and bottom of the outline
    figure: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # see cover.py
    drawn_state: np.ndarray | None = None  # it is drawn again only once its state has been predicted or replaced
    slot: int = 0
    nearer: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    gaps_m: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        self.looked_s = self.born_s

    @property
    def parameters(self) -> np.ndarray:
        return self.state[FITTED:]

    @property
    def position_m(self) -> np.ndarray:
        return self.state[FITTED : FITTED + 2]

    @property
    def heading(self) -> float:
        return self.state.item(FITTED + HEADING)

    @property
    def speed_ms(self) -> float:
        return self.state.item(SPEED)

    @property
    def size_m(self) -> np.ndarray:
        return np.exp(self.parameters[LOG_SIZE:WEIGHTS])

    @property
    def is_proven(self) -> bool:
        return self.proof_s > PROVEN_S

    @property
    def sizes_per_s(self) -> float:
        """How quickly it crosses its own silhouette."""
        return abs(self.flow_px_s) / (self.area_px + 1) ** 0.5

    @property
    def is_driving(self) -> bool:
        return self.furthest_m > OWN_WAY_M / 2 and self.speed_ms > WALKING_MS

    @property
    def is_waiting(self) -> bool:
        """Whether it drove up and stopped, so that it is known better than any view of a queue could show."""
        return self.furthest_m > OWN_WAY_M and abs(self.speed_ms) < 1 and (self.proof_px > 0 or self.seen > 0.4)

    @property
    def was_clearer(self) -> bool:
        """Whether it was proven, or at least fitted fairly, in a far better view than this one."""
        return max(self.proof_px / 2, self.fair_px / 5) > self.area_px

    @property
    def has_shown_better(self) -> bool:
        """Whether it was proven in a view at least as good as this one, which therefore cannot overturn that."""
        return self.proof_px > 0.7 * self.shown_px

    def touches(self, other: "Track") -> bool:
        return boxes_meet(self.box, other.box)

    def predict(self, elapsed_s: float) -> None:
        self.state, self.covariance = predicted(
            self.state, self.covariance, self.body.mean, self.body.covariance, elapsed_s
        )

    def moment(self, time_s: float, seen: float) -> Moment:
        speed_ms, _, x, y, heading = self.state[: FITTED + LOG_SIZE].tolist()
        return Moment(time_s, x, y, heading, speed_ms, seen)

    def trim(self) -> bool:
        """Drop the last moments that nothing bore out; return whether enough of a path is left."""
        while self.moments and not self.moments[-1].seen:
            self.moments.pop()
        return len(self.moments) > 2

    def continue_from(self, earlier: "Track") -> None:
        """Take the id and the earlier path of another track of the same vehicle."""
        first = self.moments[0]
        before = [moment for moment in earlier.moments if moment.time_s < first.time_s]
        turns = 2 * np.pi * round((first.heading - earlier.moments[-1].heading) / (2 * np.pi))
        self.moments[:0] = [moment._replace(heading=moment.heading + turns) for moment in before]
        if abs(earlier.body.bulk - self.body.bulk) < 1:
            self.close_ups[:0] = [close_up for close_up in earlier.close_ups if close_up.time_s < first.time_s]
        self.open_s += earlier.open_s
        self.testimony.include(earlier.testimony)
        self.vehicle_id, self.born_s = earlier.vehicle_id, earlier.born_s

    def turn_round(self) -> None:
        """Swap nose and tail, now and all along the path so far."""
        self.state[FITTED + HEADING] += np.pi
        for part in (self.state[:FITTED], self.covariance[:FITTED], self.covariance[:, :FITTED]):
            part *= -1
        self.moments = [m._replace(heading=m.heading + np.pi, speed_ms=-m.speed_ms) for m in self.moments]
        self.driven_m, self.furthest_m, self.last_close_up_m = -self.driven_m, -self.driven_m, -self.last_close_up_m

    def become(self, body: Body, state: np.ndarray, covariance: np.ndarray) -> None:
        """Change family or place. A young track that jumps had it wrong, and must be traced back afresh; an older one
        that changes much in length has its centre moved all along the path so far."""
        change = complex(*(state[FITTED : FITTED + 2] - self.position_m)) * np.exp(-1j * self.heading)
        time_s, is_resized = self.moments[-1].time_s, abs(body.mean[0] - self.body.mean[0]) > 0.45
        has_jumped = abs(change.imag) > JUMP_M or abs(change.real) > JUMP_M + 0.25 * self.size_m[0]
        # A walker or rider that has been followed for long does not turn out to be a car: one has come in its way.
        is_another = self.body.is_small and not body.is_small and has_jumped
        is_young = time_s - self.born_s < YOUTH_S or self.furthest_m < OWN_WAY_M
        if abs(body.bulk - self.body.bulk) > 1:
            self.proof_s = self.fair_px = 0.0
        self.body, self.state, self.covariance = body, state, covariance
        if is_another or (has_jumped and is_young and not self.has_shown_better):
            self.moments, self.close_ups, self.born_s = [self.moment(time_s, 0.3)], [], time_s
            self.attached_s, self.is_traced = 0.0, False
        elif is_resized:
            for k, moment in enumerate(self.moments):
                moved = change * np.exp(1j * moment.heading)
                self.moments[k] = moment._replace(x=moment.x + moved.real, y=moment.y + moved.imag)


def boxes_meet(a: Sequence[float], b: Sequence[float]) -> bool:
    return max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3]) < TOUCHING_PX
