"""A live camera, watched until the run is stopped."""

import threading
from collections.abc import Callable
from pathlib import Path

from tracker.calibrate.scene import Scene, read_scene
from tracker.detect.detector import detector_options
from tracker.log.current import Record
from tracker.log.export import table_files
from tracker.log.mqtt import Publisher
from tracker.log.reader import Log
from tracker.log.units import units_named
from tracker.pipeline.control import deferred_interrupt
from tracker.pipeline.folder import CLIPS_NAME, PICTURES_NAME, SCENE_NAME, RunFolder
from tracker.pipeline.follow import OnFrame
from tracker.pipeline.gallery_file import read_gallery
from tracker.pipeline.job_list import check_name
from tracker.pipeline.keepsakes import Keeping
from tracker.pipeline.live_loop import LiveRun, Site
from tracker.pipeline.run import warm_up_aloud
from tracker.pipeline.summary import Summary, summarise
from tracker.shape.model import load_model
from tracker.tracking.method import method_named
from tracker.video.address import parse_address
from tracker.video.link import require_camera

PASSWORD_VARIABLE, MQTT_PASSWORD_VARIABLE = "ROADSHAPE_PASSWORD", "ROADSHAPE_MQTT_PASSWORD"


def run_live(
    source: str,
    scene: str | Path | Scene | None = None,
    out: str | Path | None = None,
    *,
    name: str | None = None,
    tracks: bool = False,
    pictures: bool = False,
    clips: bool = False,
    over: float | None = None,
    keep_days: float = 30.0,
    keep_mb: float = 1000.0,
    mqtt: str | None = None,
    units: str = "metric",
    model: str | Path | None = None,
    gallery: str | Path | None = None,
    detector: str | Path | None = None,
    people: bool = False,
    method: str = "full",
    time_zone: str | None = None,
    overwrite: bool = False,
    password_env: str = PASSWORD_VARIABLE,
    on_vehicle: Callable[[Record], None] | None = None,
    announce: Callable[[str], None] = lambda message: None,
    stop: threading.Event | None = None,
    on_frame: OnFrame | None = None,
    on_health: Callable[[Record], None] | None = None,
) -> Summary | None:
    """Log a camera's traffic until `stop`, Ctrl-C or SIGTERM. The options are those of `roadshape run`.

    `on_vehicle` is given each vehicle once it is on the disk. The summary is None if there never was a picture.
    """
    address = parse_address(source, password_env)
    require_camera(address)
    method_named(method)
    name, shown = check_name(name or address.slug), units_named(units)
    keeping = Keeping(pictures, clips, None if over is None else over / shown.per_ms, keep_days, keep_mb)
    publisher = Publisher(parse_address(mqtt, MQTT_PASSWORD_VARIABLE), name, shown, announce) if mqtt else None
    scene_path = None if scene is None or isinstance(scene, Scene) else Path(scene)
    given = read_scene(scene_path) if scene_path else scene if isinstance(scene, Scene) else None
    shapes = load_model(None if model is None else Path(model))
    known = None if gallery is None else read_gallery(gallery)
    witness, witness_settings = detector_options(detector, people)
    settings = {"kind": "live", "method": method, "units": units, "model": shapes.digest, **witness_settings}
    outputs = [SCENE_NAME, *table_files(tracks, people), *[PICTURES_NAME] * pictures, *[CLIPS_NAME] * clips]
    with RunFolder(Path(out or Path("runs", name)), outputs, [], scene_path, overwrite) as folder:
        if time_zone and given is None and folder.carries_on:
            with Log(folder.log_path) as log:
                given = log.scene
        given = (given or Scene()).in_zone(time_zone) if given or time_zone else None
        warm_up_aloud(lambda stage, *_: announce(stage))
        with deferred_interrupt(stop) as stopped:
            site = Site(address, name, folder, given, shapes, settings, keeping, known, on_frame, on_health, witness)
            has_log = LiveRun(site, publisher, on_vehicle, announce, stopped).run()
        if not has_log:
            return None
        with Log(folder.log_path) as log:
            return summarise(log, 0.0)
