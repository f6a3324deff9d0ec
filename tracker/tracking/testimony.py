"""What a detector has said of one track."""

from dataclasses import dataclass

import numpy as np

from tracker.shape.model import Family


@dataclass
class Testimony:
    @property
    def verdict(self) -> bool | None:
        """Whether it is a vehicle; None if the detector has not said."""
        return None

    def odds(self, family: Family) -> np.ndarray:
        """The log odds that the votes add to each of a family's styles."""
        return np.zeros(len(family.classes))

    def include(self, earlier: "Testimony") -> None:
        """Add what was said of an earlier track of the same vehicle."""
