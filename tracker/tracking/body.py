"""A family as it is fitted on every frame: a coarse mesh, and its first few modes."""

from functools import lru_cache

import numpy as np

from tracker.compiled import inlined
from tracker.compiled_list import listed
from tracker.fitting.outline import LOG_SIZE, WEIGHTS
from tracker.shape.mesh import COARSE, mesh_of
from tracker.shape.model import Family, ShapeModel
from tracker.tracking.motion import FITTED, usual_curvature

SIZE_SDS = 3.5
PEDESTRIAN, WALKING_MS = "pedestrian", 4.5
TRACKED_MODES = 4  # the outline at the working size says little of the rest
TRACKED_SHARE = 0.01  # rarer families are tried only when a vehicle has left
SMALL_BULK = 1.5  # two-wheelers and people are under this; cars are over
LARGE_BULK = np.log(40.0)  # lorries and buses are over this


class Body:
    def __init__(self, family: Family, fleet: "Fleet", kind: int) -> None:
        """A family with fewer modes is given idle ones, so that all states are of one length."""
        self.fleet, self.kind = fleet, kind  # its place there
        modes = min(family.main_modes, TRACKED_MODES)
        own, size, idle = family.mesh(COARSE, modes), 3 + modes, TRACKED_MODES - modes
        padded = np.pad(own.modes, ((0, idle), (0, 0), (0, 0)))
        self.family, self.mesh = family, mesh_of(own.mean, padded, family.axles, COARSE, own.radius)
        self.mean, self.covariance = np.pad(family.mean[:size], (0, idle)), np.eye(size + idle)
        self.covariance[:size, :size] = family.covariance[:size, :size]
        self.size_range = self.mean[:3] + np.outer([-SIZE_SDS, SIZE_SDS], np.sqrt(np.diag(self.covariance)[:3]))
        self.top_speed_ms = WALKING_MS if family.classes[0] == PEDESTRIAN else np.inf
        self.bulk = float(self.mean[:3].sum())  # the logarithm of its box's volume
        self.is_small, self.is_large = self.bulk < SMALL_BULK, self.bulk > LARGE_BULK

    def state(
        self, position_m: np.ndarray, heading: float, speed_ms: float, sds: tuple[float, float, float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean shape at a pose, with these deviations of position, heading and speed."""
        state, first = np.array([speed_ms, 0.0, *position_m.tolist(), heading, *self.mean.tolist()]), FITTED + LOG_SIZE
        covariance = np.zeros((len(state), len(state)))
        for k, sd in enumerate((sds[2], usual_curvature(speed_ms), sds[0], sds[0], sds[1])):
            covariance[k, k] = sd * sd
        covariance[first:, first:] = self.covariance
        return state, covariance


class Fleet:
    """A model's bodies, also in the form that kernels which work on many vehicles take."""

    def __init__(self, model: ShapeModel) -> None:
        self.bodies = [Body(family, self, kind) for kind, family in enumerate(model.families.values())]
        self.tracked = [body for body in self.bodies if body.family.share > TRACKED_SHARE]
        self.meshes = listed([body.mesh for body in self.bodies])
        self.size_ranges = np.array([body.size_range for body in self.bodies])


fleet_of = lru_cache(maxsize=8)(Fleet)


@inlined
def limit_size(parameters: np.ndarray, size_range: np.ndarray) -> bool:
    """Hold the size within a family's range, in place; return whether it had to be held."""
    is_held = False
    for k in range(WEIGHTS - LOG_SIZE):
        is_held |= not size_range[0, k] < parameters[LOG_SIZE + k] < size_range[1, k]
        parameters[LOG_SIZE + k] = min(max(parameters[LOG_SIZE + k], size_range[0, k]), size_range[1, k])
    return is_held
