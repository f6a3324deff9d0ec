"""The main job: a recording in, a run's folder out."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from tracker.calibrate.scene import Scene, read_scene
from tracker.compiled import on_compiling
from tracker.detect.detector import detector_options
from tracker.errors import InputError
from tracker.log.clock import Clock
from tracker.log.export import export_csv, replacing, table_files
from tracker.log.reader import Log
from tracker.log.units import units_named
from tracker.log.writer import LogWriter
from tracker.pipeline.annotate import draw_video
from tracker.pipeline.control import Progress, deferred_interrupt, no_progress
from tracker.pipeline.drive import track_apart, track_here
from tracker.pipeline.folder import MASKS_NAME, PICTURES_NAME, SCENE_NAME, VIDEO_NAME, RunFolder, default_folder
from tracker.pipeline.follow import OnFrame, Setup
from tracker.pipeline.gallery_file import apply_gallery, read_gallery
from tracker.pipeline.ledger import Ledger
from tracker.pipeline.plan import Plan, has_unfinished, plan_afresh, plan_further, require_same_run
from tracker.pipeline.recount import scene_was_edited
from tracker.pipeline.self_calibration import with_camera
from tracker.pipeline.sources import open_sources
from tracker.pipeline.stretches import parts_of, plan_stretches
from tracker.pipeline.summary import Summary, summarise
from tracker.shape.model import ShapeModel, load_model
from tracker.study.period import Period
from tracker.tracking.method import method_named
from tracker.tracking.tracker import warm_up
from tracker.video.address import is_live
from tracker.video.footage import Excerpt, Part
from tracker.video.recording import Recording


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, raised once everything so far has been saved."""

    def __init__(self, summary: Summary) -> None:
        super().__init__()
        self.summary = summary


def run(
    source: str | Path | Sequence[str | Path],
    scene: str | Path | Scene | None = None,
    out: str | Path | None = None,
    *,
    tracks: bool = False,
    masks: bool = False,
    video: bool = False,
    pictures: bool = False,
    units: str = "metric",
    model: str | Path | None = None,
    gallery: str | Path | None = None,
    detector: str | Path | None = None,
    people: bool = False,
    method: str = "full",
    frame_rate: float | None = None,
    start: str | datetime | None = None,
    time_zone: str | None = None,
    dates: str | None = None,
    weekdays: str | None = None,
    hours: str | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    announce: Callable[[str], None] = lambda message: None,
    workers: Executor | None = None,
    stop: threading.Event | None = None,
    on_frame: OnFrame | None = None,
) -> Summary:
    """Track and measure the vehicles in a recording of one file or many, and write the results to `out`.

    The options are those of `roadshape run`. Bad input raises InputError before an earlier run is touched.
    `workers` track the stretches of a long recording side by side, and setting `stop` does what Ctrl-C does.
    """
    units_named(units)
    if masks and workers:
        raise InputError("Masks are written only by a run that tracks by itself, without workers.")
    method_named(method)
    period = Period.parse(dates, weekdays, hours)
    named = [source] if isinstance(source, str | Path) else source
    if any(map(is_live, named)):
        raise InputError("A live camera is run by itself: with no other source, or by `tracker.run_live`.")
    paths = [Path(each) for each in named]
    sources = open_sources(paths, frame_rate, announce)
    size, aspect = sources[0].recording.size, sources[0].recording.pixel_aspect
    scene_path = None if scene is None or isinstance(scene, Scene) else Path(scene)
    given = read_scene(scene_path) if scene_path else scene if isinstance(scene, Scene) else Scene()
    fitted = given.fitted_to(size, aspect).in_zone(time_zone)
    shapes = load_model(None if model is None else Path(model))
    known = None if gallery is None else read_gallery(gallery)
    witness, witness_settings = detector_options(detector, people)
    extras = {MASKS_NAME: masks, VIDEO_NAME: video, PICTURES_NAME: pictures}
    outputs = [SCENE_NAME, *table_files(tracks, people), *(name for name, wanted in extras.items() if wanted)]
    settings: dict[str, Any] = {
        "kind": "recording",
        "method": method,
        "units": units,
        "model": shapes.digest,
        "fps": frame_rate,
    }
    settings |= {"dates and hours": str(period), "masks": masks, "pictures": pictures, **witness_settings}
    if out is None:
        out = default_folder(paths[0].resolve().stem or "run", lambda path: overwrite or has_unfinished(path, sources))

    with RunFolder(Path(out), outputs, [each.recording.path for each in sources], scene_path, overwrite) as folder:
        if folder.carries_on:
            with Log(folder.log_path) as log:
                require_same_run(log, settings, None if scene is None else fitted)
                plan, fitted = plan_further(log, sources, start, frame_rate), log.scene
                folder.writes_scene &= not scene_was_edited(log)
        else:
            plan = plan_afresh(sources, fitted, start, frame_rate, announce)
        parts = parts_of(plan.clips, period, plan.clock)
        announce(plan.clock.describe(0.0, parts[-1].end_s))
        if not any(part.chosen for part in parts):
            raise InputError(f"None of the footage is from {period}.")
        stretches = list(plan_stretches(parts, plan.checkpoint.end_s))
        if folder.carries_on:
            left = f"carrying on from {stretches[0].start_s:.0f} s" if stretches else "it has all of this footage"
            announce(f"{folder.path} holds an earlier run: {left}.")
        if stretches and not workers:
            warm_up_aloud(progress)
            progress("Looking ahead", 0.0, None)
        started_s = time.perf_counter()
        options = {"model": shapes, "method": method, "pictures": pictures, **witness}
        setup = Setup(fitted, size, aspect, frame_rate, options)
        if stretches and not folder.carries_on:
            setup = with_camera(parts, setup, progress, announce, workers)
        with deferred_interrupt(stop) as stopped:
            folder.prepare()
            with closing(_open_log(folder, fitted, shapes, settings)) as writer:
                apply_gallery(known, writer, folder.log_path)
                setup, earlier_frames = _rewind(writer, folder, plan, parts, setup)
                ledger = Ledger(writer, folder, parts, plan.checkpoint)
                with _keeping(writer, folder):
                    if workers:
                        track_apart(stretches, setup, ledger, stopped, progress, workers)
                    else:
                        track_here(stretches, replace(setup, on_frame=on_frame), ledger, stopped, progress, masks)
            summary = write_results(folder, time.perf_counter() - started_s, earlier_frames)
        interrupted = stopped.is_set()
        if VIDEO_NAME in folder.outputs and (present := [p for p in parts if p.chosen and p.clip.path.exists()]):
            with deferred_interrupt(stop) as stopped, Log(folder.log_path) as log:
                draw_video(
                    log, Excerpt(present, 0.0, size, aspect, frame_rate), folder.path / VIDEO_NAME, progress, stopped
                )
    if interrupted or stopped.is_set():
        raise Interrupted(summary)
    return summary


def _open_log(folder: RunFolder, scene: Scene, shapes: ShapeModel, settings: dict[str, Any]) -> LogWriter:
    if folder.carries_on:
        return LogWriter.reopen(folder.log_path, shapes)
    return LogWriter(folder.log_path, scene, shapes, settings | {"outputs": sorted(folder.outputs)})


def _rewind(writer: LogWriter, folder: RunFolder, plan: Plan, parts: list[Part], setup: Setup) -> tuple[Setup, int]:
    """Put the log where the plan begins. Gives the setup with the log's camera, and how many frames the log keeps."""
    with writer.transaction():
        writer.rewind(plan.checkpoint)
        if not folder.carries_on:
            writer.use_scene(setup.scene)
        writer.list_parts(parts, plan.checkpoint.end_s, setup.size, setup.pixel_aspect, setup.frame_rate)
        clocks = {"clock": plan.clock.to_setting(), "first_claim": Clock(plan.first_claim).to_setting()}
        writer.set({"outputs": sorted(folder.outputs), **clocks})
        if not writer.has_still():
            with closing(Recording(parts[0].clip.path, setup.frame_rate).frames()) as frames:
                writer.keep_still(next(frames).to_bgr())
    folder.remove_pictures_after(plan.checkpoint.vehicle_id)
    with Log(folder.log_path) as log:
        scene = replace(setup.scene, camera=log.camera or setup.scene.camera)
        still_jpeg, frames_kept = next(log.query("SELECT (SELECT jpeg FROM stills), sum(frames) FROM sources"))
    return replace(setup, scene=scene, still_jpeg=still_jpeg), frames_kept


@contextmanager
def _keeping(writer: LogWriter, folder: RunFolder) -> Iterator[None]:
    """However tracking ends, the log says what it did not reach."""

    def stop_sources() -> None:
        with writer.transaction():
            writer.stop_sources()

    try:
        yield
    except InputError as error:
        for step in (stop_sources, lambda: write_results(folder)):
            with suppress(InputError):  # the first fault is the one to report
                step()
        raise InputError(f"{error} The vehicles logged so far are kept in {folder.log_path}.") from error
    stop_sources()


def warm_up_aloud(progress: Progress) -> None:
    with on_compiling(lambda: progress("Compiling for this computer (first run only)", 0.0, None)):
        warm_up()


def write_results(folder: RunFolder, elapsed_s: float = 0.0, earlier_frames: int = 0) -> Summary:
    with Log(folder.log_path) as log:
        export_csv(log, folder.path, tracks="tracks.csv" in folder.outputs, overwrite=True)
        if folder.writes_scene:
            with replacing(folder.path / SCENE_NAME) as file:
                file.write(log.scene_toml)
        return summarise(log, elapsed_s, earlier_frames)
