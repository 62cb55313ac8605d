"""Finds the header of a text table among its titles and comments, and with it the separator."""

import csv
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from statistics import mode

from forewarn.sources.layout import plain
from forewarn.sources.table import USE_A_FRAME, NoTable

SAME_WIDTH = "Check that the file is whole, with as many cells in each row as names."
COMMENT = r'[ \t]*"?[#%](?!N/A|[A-Z/0]+[!?])'  # but not a spreadsheet's #N/A or #DIV/0!
_COMMENT = re.compile(COMMENT)
SPACES = " "
_SEPARATORS = (",", ";", "\t", "|", SPACES)
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 200_000
_SPACED_CELL = re.compile(r'"[^"\n]*"|\d{4}-\d\d-\d\d \d\d:\S+|\S+')


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    line: int  # its place among the file's lines
    commented: bool


def first_lines(text: Iterable[str]) -> list[str]:
    """Enough to reach past the titles, however many comments come first."""
    lines, rows, size = [], 0, 0
    for line in text:
        lines.append(line)
        rows, size = rows + is_row(line), size + len(line)
        if rows >= _SAMPLE_LINES and size >= _SAMPLE_CHARACTERS:
            break
    return lines


def is_row(line: str) -> bool:
    return bool(line.strip()) and not _COMMENT.match(line)


def split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return _SPACED_CELL.findall(line)
    with suppress(csv.Error):  # under the wrong separator, a wide row is too long for one cell
        return next(csv.reader([line], delimiter=separator))
    return [line]


def header_cells(line: str, separator: str) -> list[str]:
    """NumPy and Phoebus write the header as a comment."""
    cells = split(re.sub(r"^ *[#%] *", "", line), separator)
    return [cell.strip('"') for cell in cells]


def find_header(name: str, lines: list[str], keys: Collection[str]) -> Header:
    """The line that is as wide as the rows and names the most `keys`."""
    rows = [number for number, line in enumerate(lines) if is_row(line)]
    if not any(map(str.strip, lines)):
        raise NoTable(f"{name} is empty. Export it again.")
    if "\0" in "".join(lines[:9]):
        raise NoTable(f"Cannot read {name}: it is not a text table in this encoding. {USE_A_FRAME}")
    numeric = [number for number in rows[-30:] if re.search(r"\d", lines[number])][-9:]
    naming = [at for at, line in enumerate(lines) if any(key in line.lower() for key in keys)]
    found = []
    for separator in _SEPARATORS:
        widths = {number: len(split(lines[number], separator)) for number in numeric}
        for number in {*naming, *rows[:1]}:
            names = header_cells(lines[number], separator)
            below = [width for row, width in widths.items() if row > number]
            fits = len(names) == mode(below) if below else separator != SPACES
            if fits and len(names) > 1:
                named, is_bare = len(set(map(plain, names)) & set(keys)), is_row(lines[number])
                words = sum(any(map(str.isalpha, cell)) for cell in names)
                rank = (named > 0, bool(below), separator != SPACES, named, is_bare, words, -number)
                found.append((rank, Header(names, separator, number, not is_bare)))
    if not found:
        raise NoTable(
            f"{name} has no header that names {' or '.join(sorted(keys))} and is as wide as its "
            f"rows. {SAME_WIDTH} {USE_A_FRAME}"
        )
    return max(found, key=lambda candidate: candidate[0])[1]
