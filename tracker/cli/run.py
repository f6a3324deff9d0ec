"""`roadshape run`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from tracker.cli.options import Dates, Hours, Json, Start, TimeZone, Weekdays
from tracker.cli.watch import print_message, print_record
from tracker.errors import InputError
from tracker.loading import loading
from tracker.log.units import Units, units_named
from tracker.video.address import is_live

if TYPE_CHECKING:
    from tracker.pipeline.summary import Summary

INTERRUPTED = 130  # as shells report Ctrl-C


def run(
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="Video files, a folder of videos or frames, or a camera.")
    ],
    scene: Annotated[Path | None, Option(help="A scene.toml, with the camera, counting lines and regions.")] = None,
    out: Annotated[Path | None, Option(help="The folder for the results. By default, a new one in runs/.")] = None,
    tracks: Annotated[bool, Option("--tracks", help="Write tracks.csv: every vehicle in every frame.")] = False,
    masks: Annotated[bool, Option("--masks", help="Write each frame's foreground to masks/.")] = False,
    video: Annotated[bool, Option("--video", help="Write video.mp4, with the fitted shapes drawn on it.")] = False,
    pictures: Annotated[bool, Option("--pictures", help="Write each vehicle's best view to pictures/.")] = False,
    units: Annotated[Literal["metric", "imperial"], Option(help="km/h and metres, or mph and feet.")] = "metric",
    fps: Annotated[float | None, Option(help="Frames a second, for a source with no timing of its own.")] = None,
    model: Annotated[Path | None, Option(help="A shape model to use instead of the shipped one.")] = None,
    gallery: Annotated[Path | None, Option(help="Name the vehicles that this gallery knows.")] = None,
    detector: Annotated[Path | None, Option(help="An ONNX detector, as a second witness in dense traffic.")] = None,
    people: Annotated[bool, Option("--people", help="With --detector: count people on foot, in people.csv.")] = False,
    method: Annotated[str, Option(help="'paper' is Shen and Hogg's fit alone; docs/accuracy.md has others.")] = "full",
    start: Start = None,
    time_zone: TimeZone = None,
    dates: Dates = None,
    weekdays: Weekdays = None,
    hours: Hours = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier run, and do not carry it on.")] = False,
    as_json: Json = False,
    mqtt: Annotated[str | None, Option(metavar="URL", help="Live: publish to mqtt://USER@HOST:1883/PREFIX.")] = None,
    name: Annotated[str | None, Option(help="Live: the camera's name, in messages and as its folder in runs/.")] = None,
    clips: Annotated[bool, Option("--clips", help="Live: write each vehicle's passage to clips/.")] = False,
    over: Annotated[float | None, Option(metavar="SPEED", help="Live: pictures and clips only of faster ones.")] = None,
    keep_days: Annotated[float | None, Option(help="Live: keep pictures and clips this long (30).")] = None,
    keep_mb: Annotated[float | None, Option(help="Live: the most space that they may take (1000).")] = None,
) -> None:
    """Track, count and measure the vehicles in a recording, or those that pass a live camera."""
    live = _given(mqtt=mqtt, name=name, clips=clips, over=over, keep_days=keep_days, keep_mb=keep_mb)
    if len(sources) == 1 and is_live(sources[0]):
        unfit = _given(masks=masks, video=video, fps=fps, start=start, dates=dates, weekdays=weekdays, hours=hours)
        _refuse(unfit, "a recording")
        shared = _given(tracks=tracks, pictures=pictures, model=model, time_zone=time_zone, overwrite=overwrite)
        shared |= _given(detector=detector, people=people)
        _run_live(sources[0], scene, out, as_json, units, method=method, gallery=gallery, **live, **shared)
        return
    _refuse(live | _given(json=as_json), "a live camera")
    with loading():
        from tracker.cli.progress import showing_progress
        from tracker.pipeline import run as pipeline

    try:
        with showing_progress() as progress:
            summary = pipeline.run(
                sources,
                scene,
                out,
                tracks=tracks,
                masks=masks,
                video=video,
                pictures=pictures,
                units=units,
                model=model,
                gallery=gallery,
                detector=detector,
                people=people,
                method=method,
                frame_rate=fps,
                start=start,
                time_zone=time_zone,
                dates=dates,
                weekdays=weekdays,
                hours=hours,
                announce=lambda message: print(message, file=sys.stderr),
                overwrite=overwrite,
                progress=progress,
            )
    except pipeline.Interrupted as interrupt:
        print("Stopped; everything so far is kept. The same command carries on.", file=sys.stderr)
        print(describe(interrupt.summary, units_named(units)), file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    print(describe(summary, units_named(units)), file=sys.stderr)


def _run_live(source: str, scene: Path | None, out: Path | None, as_json: bool, units: str, **options: Any) -> None:
    with loading():
        from tracker.pipeline.live import run_live

    on_vehicle = print_record if as_json else None
    summary = run_live(source, scene, out, units=units, on_vehicle=on_vehicle, announce=print_message, **options)
    print_message(describe(summary, units_named(units)) if summary else "Stopped before the camera gave a picture.")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value is not False}


def _refuse(options: dict[str, Any], kind: str) -> None:
    if options:
        raise InputError(f"--{next(iter(options)).replace('_', '-')} is only for {kind}.")


def describe(summary: "Summary", units: Units) -> str:
    classes = ", ".join(f"{name} {count}" for name, count in summary.classes.items())
    lines = [f"Vehicles: {summary.vehicles}" + (f" ({classes})" if classes else "")]
    if summary.mean_speed_ms is not None:
        lines.append(f"Mean speed: {summary.mean_speed_ms * units.per_ms:.1f} {units.speed_label}")
    for title, crossings in (("Line", summary.crossings), ("People at line", summary.people)):
        for name in dict.fromkeys(name for name, _ in crossings):
            counts = (f"{count} {way}" for (line, way), count in crossings.items() if line == name)
            lines.append(f"{title} {name}: {', '.join(counts)}")
    if summary.vehicles and summary.crossings and not any(summary.crossings.values()):
        lines.append("No vehicle crossed a line. `roadshape report` shows where they lie; `recount` applies new ones.")
    lines += summary.scale
    if summary.not_observed:
        known_s = sum(end_s - start_s for start_s, end_s, _ in summary.not_observed if end_s is not None)
        rest = " and the rest" if any(end_s is None for _, end_s, _ in summary.not_observed) else ""
        reasons = "; ".join(dict.fromkeys(reason for *_, reason in summary.not_observed))
        lines.append(f"Not observed: {known_s:.1f} s{rest} ({reasons}). See not_observed.csv.")
    if summary.elapsed_s and summary.frames > summary.earlier_frames:
        lines.append(
            f"Read {summary.frames - summary.earlier_frames} frames in {summary.elapsed_s:.1f} s: "
            f"{summary.frames_per_s:.0f} frames a second. The log has {summary.video_s:.1f} s of video."
        )
    return "\n".join([*lines, f"Results: {summary.folder}"])
