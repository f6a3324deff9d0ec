"""What a live run follows its camera with, in the scene's view or in any that it is moved to."""

from typing import Any

from tracker.calibrate.scene import Scene
from tracker.pipeline.new_view import Detour
from tracker.pipeline.relay import Relay
from tracker.tracking.records import Step, Vehicle
from tracker.video.frame import Frame
from tracker.video.timeline import Gap


class Lookout(Relay):
    def __init__(self, scene: Scene, still_jpeg: bytes | None, first_id: int, options: dict[str, Any]) -> None:
        super().__init__(scene, still_jpeg, first_id, options)
        self._detour = Detour(scene, options, first_id)

    def update(self, frame: Frame) -> Step | None:
        if (step := super().update(frame)) and self.camera:
            step = self._detour.update(frame, step, super().take_blind_spells(), self.camera)
        self.camera = self._detour.camera or self.camera
        return step

    def finish(self) -> list[Vehicle]:
        vehicles = self._detour.finish(super().finish())
        self.camera = self._detour.camera or self.camera
        return vehicles

    def take_blind_spells(self) -> list[Gap]:
        return self._detour.take_spells()
