"""`roadshape report`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from tracker.cli.options import Dates, Hours, Interval, RunDir, StudyUnits, Weekdays
from tracker.errors import InputError
from tracker.loading import loading


def report(
    folder: RunDir,
    out: Annotated[Path | None, Option(help="The file to write. By default, report.html in DIR.")] = None,
    units: StudyUnits = None,
    interval: Interval = 15,
    dates: Dates = None,
    weekdays: Weekdays = None,
    hours: Hours = None,
    picture: Annotated[bool, Option(help="Show the first frame, in which people may be seen.")] = True,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an --out that is not a report.")] = False,
) -> None:
    """Write a run's traffic study as one HTML file, to read or print."""
    with loading():
        from tracker.log.reader import Log
        from tracker.pipeline.recount import scene_was_edited
        from tracker.study.findings import findings
        from tracker.study.period import Period
        from tracker.study.report import REPORT_NAME, write_report
        from tracker.study.study import Study

    with Log(folder) as log:
        study = Study(log, Period.parse(dates, weekdays, hours), interval, units)
        out = out or log.path.with_name(REPORT_NAME)
        if out.resolve() == log.path.resolve():
            raise InputError(f"{out} is the log itself. Choose another --out.")
        if scene_was_edited(log):
            print(f"scene.toml has changed since the count. To apply it: roadshape recount {folder}", file=sys.stderr)
    write_report(study, out, picture=picture, overwrite=overwrite)
    print(*(f"{topic}: {text}" for topic, text in findings(study)), f"Report: {out}", sep="\n", file=sys.stderr)
