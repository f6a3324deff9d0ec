"""`roadshape calibrate`, `recalibrate` and `check`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from tracker.cli.options import RunDir
from tracker.cli.run import describe
from tracker.loading import loading
from tracker.log.units import units_named

if TYPE_CHECKING:
    from tracker.calibrate.from_points import PointCalibration
    from tracker.geometry.camera import Camera

Sources = Annotated[list[Path], Argument(metavar="SOURCE...", help="Video files, or a folder of videos or frames.")]
Points = Annotated[Path | None, Option(help="A CSV file of four or more ground points: u,v,x_m,y_m.")]
FrameRate = Annotated[float | None, Option(help="Frames a second, for a source that has no timing.")]


def calibrate(
    sources: Sources,
    out: Annotated[Path, Option(help="The scene file to write. A picture of the metre grid goes beside it.")],
    points: Points = None,
    scene: Annotated[Path | None, Option(help="A scene to start from; all but its camera is kept.")] = None,
    fps: FrameRate = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an --out that is not the --scene.")] = False,
) -> None:
    """Find the camera from the traffic, ground points and the scene's known facts, and save it."""
    with loading():
        from tracker.calibrate.advice import describe_scale
        from tracker.cli.progress import showing_progress
        from tracker.pipeline import calibration

    with showing_progress() as progress:
        saved = calibration.calibrate(
            sources, out, points=points, scene=scene, frame_rate=fps, overwrite=overwrite, progress=progress
        )
    fit, camera = saved.from_points, saved.scene.camera
    _say(*(_misses(fit) if fit else ()), *(_camera(camera) if camera else ()))
    if fit and not (saved.scene.calibration and saved.scene.calibration.ways):
        _say(f"Speeds:  +/- {fit.distance_sd:.1%} among the points and more beyond them, from the points alone")
    _say(*describe_scale(saved.scene), *(f"Caution: {caution}" for caution in saved.cautions))
    _say(f"Saved {out}. Open {saved.grid_path} and check that the grid lies on the road.")


def recalibrate(
    folder: RunDir,
    scene: Annotated[Path | None, Option(help="A scene with new facts or a better camera. By default, DIR's.")] = None,
    points: Points = None,
) -> None:
    """Give a finished run new facts or a better camera, and measure its vehicles again without the video."""
    with loading():
        from tracker.log.reader import Log
        from tracker.pipeline import recalibration

    summary = recalibration.recalibrate(folder, scene, points=points, announce=_say)
    with Log(folder) as log:
        _say(describe(summary, units_named(log.settings["units"])))


def check(
    sources: Sources,
    scene: Annotated[Path | None, Option(help="A scene with a camera, known facts or regions.")] = None,
    out: Annotated[Path | None, Option(help="The PNG picture to write. By default, NAME.site.png here.")] = None,
    fps: FrameRate = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier picture.")] = False,
) -> None:
    """Say from a minute of video where vehicles can be measured, how well, and what to change."""
    with loading():
        from tracker.cli.progress import showing_progress
        from tracker.pipeline.site_check import check_site

    with showing_progress() as progress:
        site, path = check_site(sources, out, scene=scene, frame_rate=fps, overwrite=overwrite, progress=progress)
    print(*site.findings, sep="\n")
    print("\nWhat to change:" if site.advice else "\nNothing needs changing.", *site.advice, sep="\n- ")
    if path:
        _say(f"Open {path} to see where vehicles can be measured.")


def _say(*lines: str) -> None:
    for line in lines:
        typer.echo(line, err=True)


def _misses(result: "PointCalibration") -> Iterator[str]:
    yield f"{'row':>5}{'u':>9}{'v':>9}{'miss px':>10}{'miss m':>9}"
    for row, (u, v), miss_px, miss_m, used in zip(
        result.points.rows, result.points.pixels, result.misses_px, result.misses_m, result.used, strict=True
    ):
        yield f"{row:5}{u:9.1f}{v:9.1f}{miss_px:10.1f}{miss_m:9.2f}{'' if used else '  left out'}".replace("nan", "  -")
    yield ""


def _camera(camera: "Camera") -> Iterator[str]:
    from tracker.calibrate.facts import field_of_view_deg
    from tracker.calibrate.mount import TILT, mount_of
    from tracker.calibrate.point_fit import deviation_of

    x_m, y_m = (camera.position_m[:2] + camera.origin_m).round(1) + 0.0
    height = f"{camera.position_m[2]:.2f} +/- {deviation_of(lambda each: each.position_m[2], camera):.2f} m"
    focal = f"{camera.focal_px:.0f} +/- {deviation_of(lambda each: each.parameters[0], camera):.0f} px"
    tilt_deg, view_deg = math.degrees(mount_of(camera)[TILT]), field_of_view_deg(camera)
    yield f"Camera:  {height} above ({x_m:.1f}, {y_m:.1f}), tilted {tilt_deg:.1f} degrees down"
    yield f"Lens:    focal length {focal}, {view_deg:.0f} degrees across, k1 = {camera.distortion[0]:.3f}"
