"""A study's tables as users get them: in their units, on their map grid and by the site's clock."""

import numpy as np
import pandas as pd

from tracker.errors import InputError
from tracker.study.intervals import MINUTE_S, local_times
from tracker.study.study import Study

STUDY_TABLES = (
    *("counts", "peak_hours", "headline", "speeds", "headways", "turning_totals", "turning_counts", "movements"),
    *("conflicts", "wrong_way", "stops", "passages"),
)
CLOCK_COLUMNS = {"time_s": "local_time", "start_s": "start", "end_s": "end"}
_INTERNAL = ["vehicle", "towards_x", "towards_y"]


def study_table(study: Study, name: str) -> pd.DataFrame:
    """One of STUDY_TABLES. Times carry their zone, and are missing if the clock is unknown."""
    if name not in STUDY_TABLES:
        raise InputError(f"A study's tables are {', '.join(STUDY_TABLES)}; there is none named {name!r}.")
    source = getattr(study, name).drop(columns=_INTERNAL, errors="ignore").reset_index(drop=True)
    units, columns = study.units, {}
    origin_m = dict(zip(("x_m", "y_m"), study.camera.origin_m, strict=True)) if study.camera else {}
    for column, values in source.items():
        if column in CLOCK_COLUMNS:
            columns[CLOCK_COLUMNS[column]] = pd.Series(local_times(study.clock, values)).where(
                np.full(len(values), study.clock.known)
            )
        if column.endswith("_ms"):
            columns[column.removesuffix("ms") + units.speed] = (values.astype(float) * units.per_ms).round(2)
        elif column.endswith("_m"):
            metres = (values.astype(float) + origin_m.get(column, 0)) * (1 if study.metric else np.nan)
            columns[column.removesuffix("m") + units.length] = (metres * units.per_m).round(2)
        else:
            columns[column] = values.round(4) if values.dtype == float else values
    return pd.DataFrame(columns)


def utc_offsets(times: pd.Series, form: str) -> pd.Series:
    """Each time's offset as text: `form` has places for its sign, hours and minutes."""
    minutes = (times.dt.tz_localize(None) - times.dt.tz_convert(None)).dt.total_seconds() // MINUTE_S
    known = minutes.dropna().unique()
    return minutes.map({each: form.format("-" if each < 0 else "+", *divmod(int(abs(each)), 60)) for each in known})


def iso_times(times: pd.Series) -> pd.Series:
    """`Clock.iso` for a whole column of local times."""
    wall = np.datetime_as_string(times.dt.tz_localize(None).to_numpy(), "ms").astype(object)
    return (wall + utc_offsets(times, "{}{:02}:{:02}").astype(object).fillna("")).where(times.notna())


def plain_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """Python's own values, with local times as text and None for unknowns."""
    times = {name: iso_times(frame[name]) for name in frame.select_dtypes("datetimetz")}
    return frame.assign(**times).astype(object).where(frame.notna(), None)
