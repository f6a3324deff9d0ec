"""Sort a detector's boxes into claims: one for each thing, with the sides that are to be believed."""

from typing import NamedTuple

import numpy as np

from tracker.detect.boxes import BICYCLE, CAR, MOTORCYCLE, PERSON, Boxes, area, shared_area

OUTWARD = np.array([-1, -1, 1, 1])
WEAK_SCORE = 0.2
HELD = 0.8  # a box with this much of it in a larger one is within that
BORDER_PX, BORDER_SHARE = 3.0, 0.02
STRIP, HIDDEN = 0.1, 0.6  # a side is hidden if nearer boxes cover that much of a strip beside it


class Claim(NamedTuple):
    edges: np.ndarray  # left, top, right, bottom
    votes: np.ndarray  # for each kind; they add up to the score
    score: float
    is_open: np.ndarray  # for each side: the picture ends there, or something stands in front

    @property
    def kind(self) -> int:
        return int(self.votes.argmax())


def claims_in(boxes: Boxes, picture: np.ndarray) -> list[Claim]:
    """The surest first. `picture` has the edges of the frame, which may have swayed."""
    boxes = _with_riders(_single(boxes))
    best = boxes.scores.max(1)
    solid = boxes.edges[best > WEAK_SCORE]
    return [
        Claim(edges, scores * scores.max() / scores.sum(), float(scores.max()), _open_sides(edges, solid, picture))
        for edges, scores in zip(*boxes.where(np.argsort(-best, kind="stable")), strict=True)
    ]


def _single(boxes: Boxes) -> Boxes:
    """Without those round a row of vehicles, or round a part of one."""
    best, areas, is_vehicle = boxes.scores.max(1), area(boxes.edges), boxes.scores.argmax(1) >= CAR
    holds = (shared_area(boxes.edges, boxes.edges) > HELD * areas) & (areas[:, None] > areas)
    holds &= is_vehicle & is_vehicle[:, None]
    is_row = (holds & (best > best[:, None]) & (areas > 0.3 * areas[:, None])).any(1)
    is_row |= ((holds & (best > 0.6 * best[:, None])) @ areas > 0.65 * areas) & (holds.sum(1) > 1)
    is_part = (holds & ~is_row[:, None] & (best[:, None] > 1.5 * best)).any(0)
    return boxes.where(~is_row & ~is_part)


def _with_riders(boxes: Boxes) -> Boxes:
    """A person on a bicycle or motorcycle becomes part of its box."""
    kinds, edges, kept = boxes.scores.argmax(1), boxes.edges.copy(), np.ones(len(boxes.edges), bool)
    is_on = (shared_area(edges, edges) > 0.3 * area(edges)) & (edges[:, 1, None] > edges[:, 1])
    is_on &= np.isin(kinds, (BICYCLE, MOTORCYCLE))[:, None] & (kinds == PERSON)
    for machine, rider in np.argwhere(is_on):
        edges[machine] = OUTWARD * np.maximum(OUTWARD * edges[machine], OUTWARD * edges[rider])
        kept[rider] = False
    return Boxes(edges, boxes.scores).where(kept)


def _open_sides(edges: np.ndarray, others: np.ndarray, picture: np.ndarray) -> np.ndarray:
    sides, each = np.tile(edges[2:] - edges[:2], 2), np.arange(4)
    strips = np.tile(edges, (4, 1))
    strips[each, each], strips[each, (each + 2) % 4] = edges + OUTWARD * STRIP * sides, edges
    is_hidden = shared_area(strips, others[others[:, 3] > edges[3]]).sum(1) > HIDDEN * area(strips)
    return is_hidden | (OUTWARD * (picture - edges) < BORDER_PX + BORDER_SHARE * sides)
