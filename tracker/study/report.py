"""The study as one HTML file that needs nothing else, and prints well."""

from pathlib import Path, PureWindowsPath
from typing import Any

import jinja2

from tracker.errors import InputError
from tracker.log.export import replacing
from tracker.log.schema import software_version, writing
from tracker.study import charts, conflicts, plans
from tracker.study.drawing import data_url, drawn
from tracker.study.findings import findings, main_speeds
from tracker.study.intervals import QUARTER_S
from tracker.study.passages import FREE_FLOW_HEADWAY_S
from tracker.study.report_tables import Tables
from tracker.study.safety import STOPPED_S
from tracker.study.speeds import ENOUGH_VEHICLES, PACE_WIDTH, motor_speeds
from tracker.study.study import Study
from tracker.study.wording import Wording, counted, duration, number

REPORT_NAME = "report.html"
SIGNATURE = '<!doctype html>\n<html lang="en" data-made-by="roadshape">'
CHARTED_LINES = 6
_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("tracker.study", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(study: Study, path: str | Path, *, picture: bool = True, overwrite: bool = False) -> None:
    """An earlier report is replaced; any other file only with `overwrite`."""
    path = Path(path)
    with writing(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder; give --out a file name, such as {path / REPORT_NAME}.")
        if path.exists() and not overwrite:
            with path.open("rb") as file:
                if file.read(len(SIGNATURE)) != SIGNATURE.encode():
                    raise InputError(f"{path} exists, and is not a report. Choose another --out, or add --overwrite.")
        path.parent.mkdir(parents=True, exist_ok=True)
    page = render_report(study, picture=picture)
    with replacing(path) as out:
        out.write(page)


def render_report(study: Study, *, picture: bool = True) -> str:
    """`picture` is whether to show the still from the camera, in which people or plates may be seen."""
    words, edges_s = Wording(study), study.extent.edges_s
    return SIGNATURE + _PAGES.get_template("report.html").render(
        study=study,
        when=words.stretch(edges_s[0], edges_s[-1], study.extent.total_s < QUARTER_S) if study.extent.total_s else "",
        tiles=_tiles(study, words),
        findings=findings(study),
        still=data_url(study.still, "image/jpeg") if study.still and picture else None,
        figures=_figures(study),
        tables=Tables(study),
        files=[PureWindowsPath(path).name for path, *_ in study.sources],  # which splits at either kind of slash
        calibration_sd=study.headline.calibration_sd_share.astype(float).fillna(0).max() if len(study.headline) else 0,
        limits={"ttc": conflicts.TTC_LIMIT_S, "pet": conflicts.PET_LIMIT_S, "stop": STOPPED_S},
        free_flow_s=FREE_FLOW_HEADWAY_S,
        enough=ENOUGH_VEHICLES,
        pace=PACE_WIDTH[study.units.speed],
        version=software_version(),
    )


def _tiles(study: Study, words: Wording) -> list[tuple[str, str, str]]:
    """The few figures that head the page: a value, what it is, and a remark."""
    passed = len(study.passages) if len(study.lines) == 1 else study.passages.vehicle.nunique()
    tiles = [(number(passed), "vehicles counted", f"in {duration(study.observed.total_s)} observed")]
    for row in main_speeds(study).itertuples():
        sample = counted(row.vehicles, "vehicle")
        remark = (
            f"too few: only {sample}"
            if row.too_few
            else f"{words.speed(row.low_ms)} to {words.speed(row.high_ms)}, from {sample}"
        )
        tiles.append(
            (words.speed_with_unit(row.p85_ms, 1), f"85th percentile, {words.stream(row.line, row.direction)}", remark)
        )
    return tiles


def _figures(study: Study) -> dict[str, Any]:
    busiest = study.passages.line.value_counts().index[:CHARTED_LINES]
    lines, timed = [line for line in study.lines if line.name in busiest], set(motor_speeds(study.passages).line)
    camera = study.camera
    return {
        "site": camera and drawn(plans.camera_view, study, camera),
        "volume": lines and study.extent.total_s and drawn(charts.volume_chart, study, lines),
        "speeds": [drawn(charts.speed_chart, study, line) for line in lines if line.name in timed],
        "turns": len(study.counted_movements) and drawn(plans.turning_diagram, study),
        "plan": camera and len(study.vehicles) and drawn(plans.plan_view, study, camera),
    }
