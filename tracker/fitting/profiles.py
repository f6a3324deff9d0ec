"""Grey-level statistics of Active Shape Models, and Zhang's rule for outlying points.

A profile is the derivative of the picture along an outline's normal, scaled so that its absolute values sum to 1.
Nothing here knows what the outline is of.
"""

from typing import NamedTuple

import numpy as np

from tracker.compiled import inlined, leaf

ZHANG_FACTOR = 1.5


class GreyModel(NamedTuple):
    """The profiles that are usual at each part of an outline."""

    means: np.ndarray  # (parts, samples)
    precisions: np.ndarray  # (parts, samples, samples)


class GreyStatistics:
    """Learns a GreyModel as profiles come. It starts as `prior_weight` profiles of this mean and deviation."""

    def __init__(self, parts: int, mean: np.ndarray, sd: float, prior_weight: float) -> None:
        extended = np.append(mean, 1.0)
        moments = np.outer(extended, extended) + np.diag(np.append(np.full(len(mean), sd * sd), 0.0))
        self._prior = prior_weight * moments
        self._moments = np.zeros((parts, *moments.shape))

    def add(self, profiles: np.ndarray, parts: np.ndarray, memory: float = 1.0) -> None:
        """What was learned before keeps the share `memory` of its weight."""
        extended = np.column_stack([profiles, np.ones(len(profiles))])
        self._moments *= memory
        for part in np.unique(parts):
            own = extended[parts == part]
            self._moments[part] += own.T @ own

    def model(self) -> GreyModel:
        moments = self._moments + self._prior
        moments /= moments[:, -1:, -1:]
        means = moments[:, -1, :-1].copy()
        return GreyModel(means, np.linalg.inv(moments[:, :-1, :-1] - means[:, :, None] * means[:, None]))


@inlined
def normalise(derivative: np.ndarray, centre: int, profile: np.ndarray) -> None:
    """Fill `profile` from the samples round `centre`; past its ends the derivative counts as 0."""
    total = 1e-9
    for k in range(len(profile)):
        at = centre - len(profile) // 2 + k
        profile[k] = derivative[at] if 0 <= at < len(derivative) else 0.0
        total += abs(profile[k])
    scale = 1 / total
    for k in range(len(profile)):
        profile[k] *= scale


@inlined
def mahalanobis(model: GreyModel, part: int, profile: np.ndarray) -> float:
    """The squared distance of a profile from the part's usual ones."""
    total = 0.0
    for i in range(len(profile)):
        apart = profile[i] - model.means[part, i]
        row = 0.5 * model.precisions[part, i, i] * apart
        for j in range(i):
            row += model.precisions[part, i, j] * (profile[j] - model.means[part, j])
        total += 2 * apart * row
    return total


@leaf
def leave_out(distances: np.ndarray, variances: np.ndarray, factor: float) -> None:
    """Zhang's rule: a point whose distance is over `factor` times the mean gets an infinite variance."""
    total, count = 0.0, 0
    for k in range(len(distances)):
        if variances[k] < np.inf:
            total, count = total + distances[k], count + 1
    for k in range(len(distances)):
        if distances[k] * count > factor * total:
            variances[k] = np.inf
