"""The study as an xlsx workbook: the findings, then a sheet for each table."""

from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from tracker.errors import InputError
from tracker.study.findings import findings
from tracker.study.movements import SEEN
from tracker.study.study import Study
from tracker.study.tables import STUDY_TABLES, plain_cells, study_table, utc_offsets

SHEET_ROWS = 1_048_576
_FIRST_DAY = pd.Timestamp("1899-12-30")  # a cell counts days from it
_NUMBER_FORMATS = {"time": "yyyy-mm-dd hh:mm:ss", "share": "0.0%"}


def write_workbook(study: Study, path: Path) -> None:
    """A row for every vehicle would swamp it, so it has no passages, and only the movements that need a look."""
    tables = {name: study_table(study, name) for name in STUDY_TABLES if name != "passages"}
    moves = tables.pop("movements")
    tables["incomplete_movements"] = moves[moves.basis != SEEN]
    if long := next((name for name, table in tables.items() if len(table) >= SHEET_ROWS), None):
        raise InputError(f"The table {long} is too long for a sheet. Use a longer --interval, fewer --dates, or csv.")
    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
            _add_findings(book, study)
            for name, table in tables.items():
                if len(table):
                    _add_table(book, name.replace("_", " ").capitalize(), table)
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError behind it


def _add_findings(book: Any, study: Study) -> None:
    sheet = book.add_worksheet("Findings")
    sheet.set_column(0, 0, 12, book.add_format({"bold": True, "valign": "top"}))
    sheet.set_column(1, 1, 110, book.add_format({"text_wrap": True, "valign": "top"}))
    clock = study.clock.describe(*study.extent.edges_s[[0, -1]]) if study.extent.total_s else ""
    for row, cells in enumerate([("Site", study.name), ("When", clock), *findings(study)]):
        for column, text in enumerate(cells):
            sheet.write_string(row, column, text)


def _add_table(book: Any, title: str, table: pd.DataFrame) -> None:
    sheet, bold = book.add_worksheet(title), book.add_format({"bold": True, "bottom": 1})
    times = [name for name in table if isinstance(table[name].dtype, pd.DatetimeTZDtype)]
    if times:  # a cell has no zone, and an hour comes twice when the clocks go back
        days = {name: (table[name].dt.tz_localize(None) - _FIRST_DAY) / pd.Timedelta(days=1) for name in times}
        table = table.assign(**days, utc_offset=utc_offsets(table[times[0]], "{}{:02}{:02}"))
    for column, name in enumerate(table):
        kind = "time" if name in times else "share" if name.endswith(("share", "observed")) else ""
        width = 20 if name in times else max(12, len(name) + 4)
        sheet.set_column(column, column, width, book.add_format({"num_format": _NUMBER_FORMATS.get(kind, "General")}))
        sheet.write_string(0, column, name, bold)
    for row, cells in enumerate(plain_cells(table).itertuples(index=False, name=None), 1):
        for column, cell in enumerate(cells):
            if isinstance(cell, str):
                sheet.write_string(row, column, cell)  # never a formula or a link
            elif cell is not None:
                sheet.write(row, column, cell)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
