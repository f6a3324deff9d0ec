"""`roadshape export`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from tracker.cli.options import Dates, Hours, Interval, RunDir, StudyUnits, Weekdays
from tracker.loading import loading

Format = Literal["csv", "parquet", "xlsx", "utdf", "mot", "ind", "ottrk", "geojson", "obj", "glb"]


def export(
    folder: RunDir,
    file_format: Annotated[Format, Option("--format", case_sensitive=False, help="What to write.")],
    out: Annotated[Path, Option(help="A folder for csv, parquet, ind, obj and glb; a file for the others.")],
    tracks: Annotated[bool, Option("--tracks", help="With csv or parquet, write the tracks too.")] = False,
    units: StudyUnits = None,
    interval: Interval = 15,
    dates: Dates = None,
    weekdays: Weekdays = None,
    hours: Hours = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files of the same names.")] = False,
) -> None:
    """Write a run's tables, study, tracks or 3-D shapes for other programs, without the video."""
    with loading():
        from tracker.study import export as study

    paths, remarks = study.export(
        folder,
        file_format,
        out,
        tracks=tracks,
        units=units,
        interval_min=interval,
        dates=dates,
        weekdays=weekdays,
        hours=hours,
        overwrite=overwrite,
    )
    print(
        *remarks,
        f"Wrote {out}" if paths == [out] else f"Files written to {out}: {len(paths)}",
        sep="\n",
        file=sys.stderr,
    )
