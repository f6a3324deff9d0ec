"""Begins a live camera's log, or takes it up again after a restart."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from tracker.calibrate.scene import SHAPE_TOLERANCE, Scene
from tracker.log.export import replacing
from tracker.log.reader import Log
from tracker.log.revise import revise_log
from tracker.log.writer import LogWriter
from tracker.pipeline.folder import SCENE_NAME, RunFolder
from tracker.pipeline.plan import require_same_run
from tracker.pipeline.recount import scene_was_edited
from tracker.pipeline.start_time import StartTime, clock_for
from tracker.shape.model import ShapeModel
from tracker.video.frame import Frame

SYSTEM_CLOCK = "this computer's clock"
SETTLED_VEHICLES = 30  # a provisional camera that has measured fewer may be a first guess, and is guessed again


@dataclass(frozen=True)
class LiveLog:
    writer: LogWriter
    scene: Scene  # in the log's pixels, with the camera to carry on with
    size: tuple[int, int]
    pixel_aspect: float
    still_jpeg: bytes | None

    def fits(self, size: tuple[int, int], pixel_aspect: float) -> bool:
        """Whether such pictures can be scaled to the log's. One of another shape may show another view."""
        scene, ratio = (
            self.scene,
            (size[0] / size[1] * pixel_aspect) / (self.size[0] / self.size[1] * self.pixel_aspect),
        )
        is_drawn = (scene.camera and scene.camera.metric) or scene.lines or scene.watch or scene.ignore
        return not is_drawn or abs(ratio - 1) <= SHAPE_TOLERANCE


def begin_log(
    folder: RunFolder, given: Scene, model: ShapeModel, settings: dict[str, Any], first: Frame, pixel_aspect: float
) -> LiveLog:
    scene = given.fitted_to(first.size, pixel_aspect)
    clock = clock_for(StartTime(datetime.now(UTC).replace(microsecond=0), SYSTEM_CLOCK), scene)
    own = {"clock": clock.to_setting(), "picture": [*first.size, pixel_aspect], "given_scene": given.to_toml()}
    folder.prepare()
    writer = LogWriter(folder.log_path, scene, model, settings | own | {"outputs": sorted(folder.outputs)})
    with writer.transaction():
        writer.keep_still(first.to_bgr())
    return _opened(writer, folder)


def resume_log(folder: RunFolder, given: Scene | None, model: ShapeModel, settings: dict[str, Any]) -> LiveLog:
    """A scene that has changed since the last start is applied: its lines to the whole log, its camera from now on."""
    with Log(folder.log_path) as log:
        require_same_run(log, settings, None)
        folder.writes_scene &= not scene_was_edited(log)
        changed = given is not None and given.to_toml() != log.settings["given_scene"]
        (width, height, pixel_aspect), earlier, clock = log.settings["picture"], log.scene, log.clock
    own: dict[str, Any] = {"outputs": sorted(folder.outputs)}
    scene = earlier
    if given is not None and changed:
        scene, own["given_scene"] = given.fitted_to((width, height), pixel_aspect), given.to_toml()
        scene = scene if scene.camera else scene.with_camera(earlier.camera, earlier.points, earlier.calibration)
        revise_log(folder.log_path, scene, clock)
    folder.prepare()
    writer = LogWriter.reopen(folder.log_path, model)
    try:
        with writer.transaction():
            writer.set(own)
            if scene.camera and scene.camera != earlier.camera:
                writer.use_camera(scene.camera, clock.time_s(datetime.now(UTC)))
        return _opened(writer, folder)
    except BaseException:
        writer.close()
        raise


def _opened(writer: LogWriter, folder: RunFolder) -> LiveLog:
    with Log(folder.log_path) as log:
        if folder.writes_scene:
            with replacing(folder.path / SCENE_NAME) as file:
                file.write(log.scene_toml)
        camera = log.camera
        settled = log.value("SELECT count(*) FROM observations") >= SETTLED_VEHICLES
        scene = replace(log.scene, camera=camera) if camera and (camera.metric or settled) else log.scene
        width, height, pixel_aspect = log.settings["picture"]
        return LiveLog(writer, scene, (width, height), pixel_aspect, log.value("SELECT jpeg FROM stills"))
