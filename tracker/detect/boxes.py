"""What a detector finds, and how boxes are compared."""

from typing import NamedTuple

import numpy as np

KINDS = ("person", "bicycle", "motorcycle", "car", "bus", "truck")
PERSON, BICYCLE, MOTORCYCLE, CAR, BUS, TRUCK = range(len(KINDS))


class Boxes(NamedTuple):
    edges: np.ndarray  # (n, 4): left, top, right, bottom
    scores: np.ndarray  # (n, KINDS), each from 0 to 1

    def where(self, chosen: np.ndarray) -> "Boxes":
        return Boxes(self.edges[chosen], self.scores[chosen])


def area(edges: np.ndarray) -> np.ndarray:
    return np.maximum(edges[..., 2] - edges[..., 0], 0) * np.maximum(edges[..., 3] - edges[..., 1], 0)


def shared_area(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each of the first boxes with each of the second."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    return np.maximum(sides, 0).prod(2)


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, of each of the first boxes with each of the second."""
    shared = shared_area(first, second)
    return shared / np.maximum(area(first)[:, None] + area(second) - shared, 1e-9)
