"""Excel workbooks. Each sheet is read as the text table that it shows."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from forewarn.errors import listed
from forewarn.sources.layout import Layout, plain
from forewarn.sources.table import NoTable, Table, library_errors
from forewarn.sources.text_format import text_table
from forewarn.sources.unpacking import Budget

_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')


def excel_tables(path: Path, layout: Layout, keys: Collection[str]) -> Iterator[Table]:
    """Of the visible sheets, those that name the most `keys`."""
    tables, problems = [], []
    sheets = _sheets(path)
    for title, text in sheets.items():
        try:
            table = text_table(f"{path}, sheet {title}", partial(io.StringIO, text), layout, keys)
            tables.append(replace(table, title=title))
        except NoTable as problem:
            problems.append(problem)
    if not tables:
        raise problems[0] if problems else NoTable(f"{path} has no visible sheet.")
    named = [len(set(map(plain, table.header)) & set(keys)) for table in tables]
    tables = [table for table, count in zip(tables, named, strict=True) if count == max(named)]
    read = {table.title for table in tables}
    if others := [title for title, text in sheets.items() if text and title not in read]:
        tables[0].notes.append(f"Sheets of {path.name} passed over: {listed(others)}.")
    # The only sheet's title, such as Sheet1, says nothing of its shot.
    yield from tables if len(tables) > 1 else [replace(tables[0], title="")]


def _sheets(path: Path) -> dict[str, str]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    _check_size(path)
    sheets = {}
    with (
        library_errors("an Excel workbook"),
        CalamineWorkbook.from_path(path) as book,
    ):
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                rows = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python()
                text = io.StringIO()
                csv.writer(text, lineterminator="\n").writerows(
                    [" ".join(str(cell).split()) for cell in row] for row in rows
                )
                sheets[sheet.name] = text.getvalue()
    return sheets


def _check_size(path: Path) -> None:
    budget = Budget(path)
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            budget.spend(member.file_size)
            with archive.open(member) as part:
                # The library makes every cell up to the last, however far away it lies.
                if last := _LAST_CELL.search(part.read(4096)):
                    letters = enumerate(reversed(last[1]))
                    columns = sum((letter - 64) * 26**place for place, letter in letters)
                    budget.spend_cells(int(last[2]), columns)
