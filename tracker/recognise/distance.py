"""The distance between vehicles: how many deviations apart they are in size, form, paint and pattern."""

from typing import NamedTuple

import numpy as np

from tracker.compiled import leaf
from tracker.recognise.signatures import Signatures
from tracker.recognise.surface import PROPORTIONS, SCALE
from tracker.tracking.final.appearance import CELLS, NOSE, ROAD_ROW, SEEN, SIDE, SIDE_COLUMNS, TAIL, TOP


class Cue(NamedTuple):
    error: float  # how much one vehicle's numbers differ between cameras, beyond what its fit admits
    weight: float


# Chosen on simulated fleets, with the errors of colour widened for real cameras.
SIZE, BUILD, FORM = Cue(0.006, 1.0), Cue(0.018, 1.0), Cue(0.011, 2.0)
BRIGHTNESS, HUE, PATTERN = Cue(0.12, 1.0), Cue(0.02, 1.5), Cue(0.15, 1.0)
# The squared deviations that a number costs when it is unknown. Were it 0, the worst seen vehicle would match all.
UNKNOWN_COST = 2.0

BLACK, DARK = 16.0, 20.0  # the luma of black; and what is added to every level, as dark ones are mostly noise
ROAD_TRUST = 0.75  # the road shows the light and the exposure, but roads differ too
HALF_SEEN = 0.03
VIVID = 0.1  # past this, chroma errs in proportion to itself
_UNKNOWN = 1e6


class Features(NamedTuple):
    """Columns are vehicles. Numbers are in units of their cue's error, and each cue's rows lie together."""

    values: np.ndarray
    variances: np.ndarray  # at least a half, so that two well seen vehicles have 1 between them
    ends: np.ndarray  # of each cue's rows
    weights: np.ndarray


def features_of(signatures: Signatures, shape_only: bool = False) -> Features:
    parts = [(SIZE, SCALE), (BUILD, PROPORTIONS), (FORM, slice(PROPORTIONS.stop, None))]
    cues = [(cue, signatures.surfaces[:, part], signatures.variances[:, part]) for cue, part in parts]
    if not shape_only:
        cues += _colour_cues(signatures.appearances)
    values = np.hstack([numbers / (np.sqrt(2) * cue.error) for cue, numbers, _ in cues])
    variances = np.hstack([(1 + doubts / cue.error**2) / 2 for cue, _, doubts in cues])
    known, weights = np.isfinite(values + variances), np.array([cue.weight for cue, *_ in cues], np.float32)
    return Features(
        np.ascontiguousarray(np.where(known, values, 0).T, np.float32),
        np.ascontiguousarray(np.where(known, variances, _UNKNOWN).T, np.float32),
        np.cumsum([numbers.shape[1] for _, numbers, _ in cues]),
        weights / weights.sum(),
    )


def fused(features: Features, owners: np.ndarray) -> Features:
    """One column for each owner, from all its sightings: each number from those that saw it best."""
    trust, sums = np.zeros((2, owners.max(initial=-1) + 1, len(features.values)), np.float32)
    np.add.at(trust, owners, 1 / features.variances.T)
    np.add.at(sums, owners, (features.values / features.variances).T)
    return features._replace(values=(sums / trust).T.copy(), variances=np.maximum(1 / trust, 0.5).T.copy())


def distances(many: Features, first: int, last: int, others: Features, one: int) -> np.ndarray:
    """From one of `others` to each of `many` from `first` up to `last`."""
    out, squares = np.zeros((2, last - first), np.float32)
    _add_distances(many, first, others, one, squares, out)
    return out


@leaf
def _add_distances(
    many: Features, first: int, others: Features, one: int, squares: np.ndarray, out: np.ndarray
) -> None:
    start, cost = 0, np.float32(UNKNOWN_COST)
    for cue in range(len(many.ends)):
        for row in range(start, many.ends[cue]):
            values, variances = many.values[row, first:], many.variances[row, first:]
            value, variance = others.values[row, one], others.variances[row, one]
            for k in range(len(out)):
                apart = values[k] - value
                squares[k] += (apart * apart - cost) / (variances[k] + variance) + cost
        # A root for each cue, so that one that has failed does not outweigh the rest.
        share, weight = np.float32(1 / (many.ends[cue] - start)), many.weights[cue]
        for k in range(len(out)):
            out[k] += weight * np.sqrt(abs(squares[k]) * share)
            squares[k] = 0
        start = many.ends[cue]


def _colour_cues(appearances: np.ndarray) -> list[tuple[Cue, np.ndarray, np.ndarray]]:
    """The top's brightness beside the road's, the paint's chroma, and each cell's brightness beside its face's.

    The top is lit as the road is. A side may be in the sun at one camera and in the shade at the next.
    """
    levels = np.maximum(appearances[..., 0] - BLACK, 0) + DARK
    cells, logs = appearances[:, :CELLS], np.log(levels[:, :CELLS])
    seen = cells[..., SEEN] / (cells[..., SEEN] + HALF_SEEN) + 1 / _UNKNOWN
    pattern = logs.copy()
    for face in (SIDE, TOP, NOSE, TAIL):
        pattern[:, face] -= np.average(logs[:, face], 1, seen[:, face], keepdims=True)
    brightness = np.average(logs[:, TOP], 1, seen[:, TOP], keepdims=True) - ROAD_TRUST * np.log(levels[:, ROAD_ROW:])
    painted = seen.copy()
    painted[:, SIDE.stop - SIDE_COLUMNS : SIDE.stop] *= 0.1  # windows
    painted[:, NOSE.start :] *= 0.2  # lamps and grilles
    doubt = 1 / painted.sum(1, keepdims=True)
    chroma = np.einsum("vc,vck->vk", painted * doubt / levels[:, :CELLS], cells[..., 1:SEEN] - 128)
    vividness = np.linalg.norm(chroma, axis=1, keepdims=True) / VIVID + 1e-9
    return [
        (BRIGHTNESS, brightness, BRIGHTNESS.error**2 * _doubt(seen[:, TOP].sum(1, keepdims=True))),
        (HUE, chroma * np.arcsinh(vividness) / vividness, HUE.error**2 * np.tile(_doubt(1 / doubt), 2)),
        (PATTERN, pattern, PATTERN.error**2 * _doubt(seen)),
    ]


def _doubt(cells_seen: np.ndarray) -> np.ndarray:
    return np.maximum(1 / cells_seen - 1, 0)
