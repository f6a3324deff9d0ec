"""What is kept of a vehicle to know it again, whichever model it was fitted with."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from tracker.recognise.surface import MEASUREMENTS, SCALE, measure_surfaces
from tracker.shape.model import Family, ShapeModel
from tracker.tracking.final.appearance import UNSEEN_APPEARANCE
from tracker.tracking.final.record import SIZE_ERROR
from tracker.tracking.records import Vehicle

BATCH = 1000  # vehicles whose meshes are in memory at once
FRESH_SHARE = 0.25  # of a fit's variance: the rest is what no outline shows, and is guessed alike every time


class Fitted(NamedTuple):
    """One vehicle: these are the fields of its record."""

    family: Family
    size_m: np.ndarray
    size_sd_m: np.ndarray
    weights: np.ndarray
    covariance: np.ndarray
    appearance: np.ndarray | None

    @classmethod
    def of(cls, vehicle: Vehicle, model: ShapeModel) -> Self:
        return cls(model.families[vehicle.family], *(getattr(vehicle, name) for name in cls._fields[1:]))


class Signatures(NamedTuple):
    """A row for each vehicle."""

    surfaces: np.ndarray  # see surface.py
    variances: np.ndarray
    appearances: np.ndarray  # see tracking/final/appearance.py


def signatures_of(vehicles: Iterable[Fitted]) -> Signatures:
    rows = by_family(vehicles, _rows, 2 * MEASUREMENTS + UNSEEN_APPEARANCE.size)
    surfaces, variances, appearances = np.split(rows, [MEASUREMENTS, 2 * MEASUREMENTS], 1)
    return Signatures(surfaces, variances, appearances.reshape(-1, *UNSEEN_APPEARANCE.shape))


def by_family(vehicles: Iterable[Fitted], rows_of: Callable[[list[Fitted]], np.ndarray], width: int) -> np.ndarray:
    """A row for each vehicle, in order, from a function that takes many of one family at a time."""
    tables, waiting = [np.empty((0, width))], iter(vehicles)
    while batch := list(islice(waiting, BATCH)):
        places = defaultdict(list)
        for place, vehicle in enumerate(batch):
            places[vehicle.family, len(vehicle.weights)].append(place)
        tables.append(np.empty((len(batch), width)))
        for alike in places.values():
            tables[-1][alike] = rows_of([batch[place] for place in alike])
    return np.vstack(tables)


def _rows(vehicles: list[Fitted]) -> np.ndarray:
    families, sizes_m, sds_m, weights, covariances, appearances = zip(*vehicles, strict=True)
    surfaces, variances = measure_surfaces(families[0], np.array(sizes_m), np.array(weights), np.array(covariances))
    variances *= FRESH_SHARE
    # What a size's deviation holds beyond the fit's and the model's is the camera's.
    of_camera = np.square(np.divide(sds_m, sizes_m)) - [np.diag(each)[:3] for each in covariances] - SIZE_ERROR**2
    variances[:, SCALE] += of_camera.mean(1, keepdims=True).clip(0)
    colours = [(UNSEEN_APPEARANCE if each is None else each).ravel() for each in appearances]
    return np.hstack([surfaces, variances, colours])
