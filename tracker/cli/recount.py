"""`roadshape recount`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from tracker.cli.options import RunDir, Start, TimeZone
from tracker.cli.run import describe
from tracker.loading import loading
from tracker.log.units import units_named


def recount(
    folder: RunDir,
    scene: Annotated[Path | None, Option(help="The scene to apply. By default, the scene.toml in DIR.")] = None,
    start: Start = None,
    time_zone: TimeZone = None,
) -> None:
    """Change a run's lines, site facts or clock, and count again without the video."""
    with loading():
        from tracker.log.reader import Log
        from tracker.pipeline import recount as pipeline

    summary = pipeline.recount(folder, scene, start=start, time_zone=time_zone)
    with Log(folder) as log:
        units = units_named(log.settings["units"])
    print(summary.clock.describe(*summary.span_s), describe(summary, units), sep="\n", file=sys.stderr)
