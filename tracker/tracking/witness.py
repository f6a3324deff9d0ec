"""A detector's boxes as evidence for the tracker."""

from collections.abc import Sequence

from tracker.detect.detector import Detector
from tracker.foreground.background import Background, Evidence
from tracker.geometry.camera import Camera
from tracker.shape.model import ShapeModel
from tracker.tracking.final_fit import FinalFit
from tracker.tracking.ground import Ground
from tracker.tracking.records import Vehicle
from tracker.tracking.stage import Stage
from tracker.tracking.track import Track


class Witness:
    def __init__(
        self, detector: Detector, people: bool, camera: Camera, model: ShapeModel, background: Background
    ) -> None:
        """`camera` is at the working size."""

    def before_fit(self, stage: Stage) -> None:
        """Shown every step's stage, with the tracks where they are predicted."""

    def revise(self, stage: Stage, earlier: Sequence[Evidence], ground: Ground) -> Stage:
        """The stage with tracks added, split, moved or doubted."""
        return stage

    def is_person(self, track: Track, final: FinalFit) -> bool:
        """Whether a track that is no vehicle is to be logged as a person."""
        return False

    def amend(self, vehicle: Vehicle, track: Track) -> Vehicle:
        return vehicle
