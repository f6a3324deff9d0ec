"""What a detector has said of one track."""

from dataclasses import dataclass, field

import numpy as np

from tracker.detect.boxes import KINDS, area
from tracker.shape.model import Family
from tracker.tracking.witness.claims import Claim

# Roughly how often a detector calls each of our classes a person, bicycle, motorcycle, car, bus and truck.
CALLED = {
    "pedestrian": (0.92, 0.03, 0.02, 0.01, 0.01, 0.01),
    "bicycle": (0.42, 0.27, 0.27, 0.02, 0.01, 0.01),
    "motorcycle": (0.4, 0.15, 0.4, 0.03, 0.01, 0.01),
    "car": (0.01, 0.01, 0.01, 0.7, 0.05, 0.22),
    "van": (0.01, 0.01, 0.01, 0.62, 0.08, 0.27),
    "pickup": (0.01, 0.01, 0.01, 0.62, 0.05, 0.3),
    "bus": (0.01, 0.01, 0.01, 0.1, 0.55, 0.32),
    "truck": (0.01, 0.01, 0.01, 0.15, 0.22, 0.6),
}
MOST_VOTES = 1.5  # a detector that mistakes a vehicle once does so again
SURE_FOR, SURE_AGAINST = 1.2, 2.5
FAIR_FIT = 0.5


def class_odds(name: str, votes: np.ndarray) -> float:
    """The log chance of these votes, as if they were one; a class that a user's model adds is taken for a car."""
    return float(votes @ np.log(CALLED.get(name, CALLED["car"])) / max(votes.sum(), 1e-9))


@dataclass
class Testimony:
    support: float = 0.0  # the sum of its boxes' scores
    votes: np.ndarray = field(default_factory=lambda: np.zeros(len(KINDS)))  # for each kind; near views count most
    silence: float = 0.0  # the log odds against it, from looks that should have found it
    agreements: float = 0.0  # the scores of the boxes that lay on its outline
    disputes: float = 0.0  # and of the latest ones in a row that lay off it
    seen_s: float = -np.inf  # when it last had a box
    agreed_s: float = -np.inf  # and when that last lay on its outline
    fits: float = 0.0  # by how much, over all looks, its outline's fit was better than fair
    clinging: int = 0  # the looks at which it lay within or against another's box, less those at which it did not
    is_sound: bool = False  # its outline has fitted so well that no silence overturns it
    is_overruled: bool = False  # it lay on what boxes showed to be other vehicles
    proposed_at: np.ndarray | None = None  # the box that it began as, until it has left that place

    def add(self, claim: Claim, time_s: float) -> None:
        self.support, self.seen_s = self.support + claim.score, time_s
        self.votes = self.votes + claim.votes * area(claim.edges)

    @property
    def is_phantom(self) -> bool:
        return not self.is_sound and self.fits < 0 and self.silence > SURE_AGAINST + 4 * self.support

    @property
    def verdict(self) -> bool | None:
        """Whether it is in traffic, rather than parked or nothing at all; None if the detector has not said."""
        is_piece = (self.is_overruled or (self.clinging > 0 and not self.is_sound)) and self.support < SURE_FOR
        if self.proposed_at is not None or self.is_phantom or is_piece:
            return False
        return self.support > SURE_FOR or None

    def odds(self, family: Family) -> np.ndarray:
        """The log odds that the votes add to each of a family's styles."""
        if not (weight := min(self.support / 2, MOST_VOTES)):
            return np.zeros(len(family.classes))
        return weight * np.array([class_odds(name, self.votes) for name in family.classes])

    def include(self, earlier: "Testimony") -> None:
        """Add what was said of an earlier track of the same vehicle."""
        self.votes, self.silence = self.votes + earlier.votes, self.silence + earlier.silence
        self.support, self.fits = self.support + earlier.support, self.fits + earlier.fits
        self.clinging, self.is_sound = self.clinging + earlier.clinging, self.is_sound or earlier.is_sound
        if earlier.proposed_at is None:
            self.proposed_at = None
