"""One frame with its vehicles placed in it."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from tracker.fitting.measure import Setting
from tracker.fitting.view import FRONT, SHADE, SLOTS, View
from tracker.foreground.background import Evidence
from tracker.tracking.cover import BOX, FIGURE_ROWS, FOOTPRINT, draw, paint, relate
from tracker.tracking.track import Track
from tracker.video.frame import Frame

MOST_TRACKS = 120  # the shade plane counts shadows in seven bits
NEWCOMER = SLOTS - 1
_HIDDEN_BY_NONE = np.zeros(SLOTS, np.bool_)


class Stage:
    def __init__(self, evidence: Evidence, setting: Setting, tracks: Sequence[Track], claim: bool = True) -> None:
        """With `claim`, each track is told its slot and its neighbours."""
        self.evidence, self.setting, self.tracks = evidence, setting, list(tracks)
        self.shade, self.trusted = setting.shade, list[bool]()
        self.time_s = evidence.frame.time_s
        self.cover = np.zeros((3, *evidence.code.shape), np.uint8)
        self.figures = _figures_of(self.tracks, setting)
        planes = evidence.luma, evidence.backdrop, (1.0, 0.0, 1.0, 0.0), evidence.tint, evidence.code, self.cover
        self.view = View(*planes, (0.0, 0.0), NEWCOMER, _HIDDEN_BY_NONE, self.shade)
        self._relations = paint(self.figures, setting.lens, self.cover)
        if claim:
            for slot, (track, nearer, gaps_m, _) in enumerate(zip(tracks, *self._relations, strict=True), 1):
                track.slot, track.nearer, track.gaps_m = slot, nearer, gaps_m

    def neighbours(self, within_m: float) -> Iterator[tuple[Track, Track, float]]:
        """Each pair that is this close or touches in the picture, both ways round, with its gap."""
        _, gaps_m, touching = self._relations
        rows, columns = np.nonzero((gaps_m < within_m) | touching)
        for k, j, gap_m in zip(rows.tolist(), columns.tolist(), gaps_m[rows, columns].tolist(), strict=True):
            yield self.tracks[k], self.tracks[j], gap_m

    def covered(self) -> np.ndarray:
        """Nonzero under a vehicle or its shadows."""
        return self.cover[FRONT] | self.cover[SHADE]

    def view_of(self, track: Track) -> View:
        return self.view._replace(slot=track.slot, nearer=track.nearer)

    def view_for(self, parameters: np.ndarray) -> tuple[View, np.ndarray]:
        """The view of a vehicle that is not on the stage, and the gap from its footprint to each that is."""
        nearer, gaps_m = np.zeros(SLOTS, np.bool_), np.empty(len(self.tracks))
        relate(parameters, self.figures, self.setting.lens, nearer, gaps_m)
        return self.view._replace(nearer=nearer), gaps_m

    def with_tracks(self, tracks: Sequence[Track]) -> "Stage":
        return Stage(self.evidence, self.setting, tracks)

    def remembered(self) -> "Stage":
        """A copy that does not hold on to the full-size frame, and says which tracks were `trusted` at the time."""
        stage, nothing = copy(self), np.empty((0, 0), np.uint8)
        stage.trusted = [track.proof_px > 0 or track.is_waiting for track in self.tracks]
        stage.evidence = replace(
            self.evidence, frame=Frame(self.evidence.frame.index, self.time_s, nothing, nothing, nothing)
        )
        return stage

    def without(self, tracks: Sequence[Track]) -> "Stage":
        return Stage(self.evidence, self.setting, [track for track in self.tracks if track not in tracks], claim=False)


def _figures_of(tracks: Sequence[Track], setting: Setting) -> np.ndarray:
    if moved := [track for track in tracks if track.drawn_state is not track.state]:
        kinds, states = np.array([track.body.kind for track in moved]), np.array([track.state for track in moved])
        outlines, figures = draw(moved[0].body.fleet.meshes, kinds, states, setting.lens, setting.sun)
        boxes = figures[:, BOX:FOOTPRINT].reshape(-1, 4).tolist()
        for track, outline, figure, box in zip(moved, outlines, figures, boxes, strict=True):
            track.outline, track.figure, track.box, track.drawn_state = outline, figure, box, track.state
        if len(moved) == len(tracks):
            return figures
    return np.array([track.figure for track in tracks]).reshape(-1, FIGURE_ROWS, 2)
