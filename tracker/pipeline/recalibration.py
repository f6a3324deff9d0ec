"""Gives a finished run new facts or a better camera, and measures its vehicles again from the log."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from tracker.calibrate.estimate import estimate_camera
from tracker.calibrate.facts import Logged
from tracker.calibrate.points import GroundPoints, read_points
from tracker.calibrate.remeasure import remeasured
from tracker.calibrate.scene import Scene, read_scene
from tracker.calibrate.scene_format import CalibrationTable
from tracker.errors import InputError
from tracker.geometry.camera import Camera
from tracker.log.export import export_csv, replacing
from tracker.log.reader import Log
from tracker.log.writer import LogWriter
from tracker.pipeline.calibration import with_points
from tracker.pipeline.folder import SCENE_NAME, locked
from tracker.pipeline.follow import Setup
from tracker.pipeline.recount import scene_was_edited
from tracker.pipeline.summary import Summary, summarise
from tracker.shape.model import load_model

MOST_LOST = 0.05  # of the vehicles; a camera that puts more of them in the sky is of another view


def recalibrate(
    folder: str | Path,
    scene: str | Path | Scene | None = None,
    *,
    points: str | Path | None = None,
    announce: Callable[[str], None] = lambda message: None,
) -> Summary:
    """Apply `scene` (by default the folder's own scene.toml) and `points`. Earlier measurements stay in the log.

    A scene with another camera than the run's gives that camera. Otherwise its facts, the points and what the run's
    traffic said are put together afresh.
    """
    with Log(folder) as log:
        path, own_file = log.path, log.path.with_name(SCENE_NAME)
    with locked(path.parent):
        with Log(path) as log:
            is_own = scene is None or (not isinstance(scene, Scene) and Path(scene).resolve() == own_file.resolve())
            writes_scene = is_own or SCENE_NAME in log.settings.get("outputs", ())
            if writes_scene and not is_own and scene_was_edited(log):
                raise InputError(f"{own_file} has been edited, and would be replaced. Move it, or recalibrate with it.")
            scene = scene or (own_file if own_file.exists() else log.scene)
            revised, cautions = _revised(log, scene if isinstance(scene, Scene) else read_scene(scene), points)
        for caution in cautions:
            announce(f"Caution: {caution}")
        _apply(path, revised, announce)
        with Log(path) as log:
            export_csv(log, path.parent, tracks=path.with_name("tracks.csv").exists(), overwrite=True)
            if writes_scene:
                with replacing(own_file) as file:
                    file.write(log.scene_toml)
            return summarise(log, 0.0)


def _revised(log: Log, given: Scene, points: str | Path | None) -> tuple[Scene, list[str]]:
    width, height, aspect = next(log.query("SELECT width, height, pixel_aspect FROM sources"))
    setup = Setup(given.fitted_to((width, height), aspect), (width, height), aspect, None, {})
    scene, before = setup.scene, log.scene
    if scene.camera and not points and not _is_same(scene.camera, before.camera):
        # A camera that was typed over the run's does not rest on what that did.
        return replace(scene, calibration=None) if scene.calibration == before.calibration else scene, []
    seen, logged = before.calibration or CalibrationTable(), _named_vehicles(log, scene)
    if points or before.points:
        rows = np.array(before.points).reshape(-1, 4)
        ground = (
            read_points(Path(points)) if points else GroundPoints(rows[:, :2], rows[:, 2:], np.arange(len(rows)) + 1)
        )
        scene, _, cautions = with_points(setup, ground, str(points or "The scene's points"), lambda _: seen, logged)
        # Whatever part the traffic had this time, it stays on record for the next.
        kept = scene.calibration and seen.model_copy(update={"rests_on": scene.calibration.rests_on, "why_not": None})
        return replace(scene, calibration=kept), cautions
    if before.camera is None or not seen.mount:
        why = f"its traffic gave no camera ({seen.why_not})" if seen.why_not else "its camera was given, and not found"
        raise InputError(f"Facts cannot correct this run: {why}. Give --points, or a --scene with a better [camera].")
    estimate = estimate_camera(before.camera, seen, scene.known, logged=logged)
    return scene.with_camera(estimate.camera, calibration=estimate.basis), estimate.cautions


def _named_vehicles(log: Log, scene: Scene) -> Logged:
    wanted = {fact.vehicle_id for fact in scene.known.vehicle or []}
    with Log(log.path, only=wanted, corrected=False) as few:
        logged = {vehicle.vehicle_id: (vehicle, camera) for vehicle, camera, _ in few.vehicles()}
    if missing := wanted - logged.keys():
        raise InputError(f"Under [[known.vehicle]], the run has no vehicle {min(missing)}; see its vehicles.csv.")
    if moved := [number for number, (_, camera) in logged.items() if camera.moved]:
        raise InputError(f"Under [[known.vehicle]], vehicle {moved[0]} passed after the camera had moved.")
    return logged


def _is_same(camera: Camera, other: Camera | None) -> bool:
    return (
        other is not None
        and camera.origin_m == other.origin_m
        and np.allclose(camera.parameters, other.parameters, 1e-4)
    )


def _apply(path: Path, scene: Scene, announce: Callable[[str], None]) -> None:
    """All or nothing."""
    camera = scene.camera
    assert camera is not None
    with (
        closing(LogWriter.reopen(path, load_model())) as writer,
        Log(path, corrected=False) as log,
        writer.transaction(),
    ):
        if scene == log.scene and scene.to_toml() == log.scene_toml:
            announce("The scene has nothing new, so the measurements stand.")
            return
        writer.use_scene(scene)
        camera_id, ids = writer.use_camera(camera, 0.0), {each: number for number, each in log.cameras.items()}
        count = lost = 0
        for vehicle, old, model in log.vehicles():
            if old.moved:  # the scene says nothing of its view
                continue
            again = remeasured(vehicle, old, camera, model)
            count, lost = count + 1, lost + (again is None)
            writer.add_measurement(*((again, camera, camera_id) if again else (vehicle, old, ids[old])), model.digest)
        writer.amend_all()
        if lost > MOST_LOST * count:
            raise InputError(
                f"That camera puts {lost} of the run's {count} vehicles above the horizon; is it of this view?"
            )
        if lost:
            announce(f"Caution: {lost} vehicles reach past the new horizon, and keep their earlier measurements.")
