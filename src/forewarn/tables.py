"""Rows of results as aligned text, HTML or CSV."""

import csv
import html
import io
from collections.abc import Mapping, Sequence

Row = Mapping[str, object]


def text_table(rows: Sequence[Row]) -> str:
    names = _columns(rows)
    lines = [names, *([_cell(row.get(name)) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def html_table(rows: Sequence[Row]) -> str:
    names = _columns(rows)
    lines = ["".join(f"<th>{html.escape(name)}</th>" for name in names)]
    for row in rows:
        lines.append("".join(f"<td>{html.escape(_cell(row.get(name)))}</td>" for name in names))
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def html_text(*paragraphs: str) -> str:
    return "".join(f"<p>{html.escape(text)}</p>" for text in paragraphs)


def csv_table(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _columns(rows), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: spreadsheet_safe(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def spreadsheet_safe(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value


def number(value: float) -> str:
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3f}" if value == 0 or abs(value) >= 0.1 else f"{value:.3g}"


def _columns(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _cell(value: object) -> str:
    if value is None:
        return ""
    return number(value) if isinstance(value, float) else str(value)
