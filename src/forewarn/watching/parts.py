"""Cutting a file that may still be growing into parts, each of which can be read by itself."""

import io
import re
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, NamedTuple

from forewarn.errors import ForewarnError
from forewarn.sources import formats
from forewarn.sources.epics_formats import is_archiver_csv
from forewarn.sources.formats import DAMAGE, name_before_rotation
from forewarn.sources.log_merge import Channels
from forewarn.sources.log_rows import RowReader
from forewarn.sources.log_shapes import TIME_NAMES
from forewarn.sources.table import Table, require_a_key, spellings
from forewarn.sources.unpacking import PACKED, open_unpacked
from forewarn.watching.sdds_rows import SddsRows
from forewarn.watching.text_rows import TextRows

PART_BYTES = LONGEST_LINE = 2**21
SAMPLE_BYTES = 400_000  # at the top of a text table, which show its header and its decimal mark
MOST_TRIES = 400  # at telling the good lines of a part from the bad


class Part(NamedTuple):
    head: int  # where the text table that it belongs to begins
    start: int  # bytes
    stop: int  # 0 for a file that can only be read whole


@dataclass
class Parsed:
    head: int  # as it is after this part
    tables: list[Channels] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)  # why lines were left out


class _Sampled(NamedTuple):
    text: TextRows
    head: int  # bytes
    first_row: int
    size: int  # of the sample


class LogFile:
    def __init__(self, path: Path, reader: RowReader, tops: dict[str, bytes]) -> None:
        """`tops` holds the header that was last seen under each file's first name."""
        self._tops, self.first_name = tops, str(name_before_rotation(path))
        self.path, self._reader = path, reader  # the path changes when the file is rotated
        self._name = name_before_rotation(path).name
        self._format = formats.format_of(Path(self._name))
        self._keys = spellings(TIME_NAMES, reader.layout)
        self._packed = re.sub(PACKED, "", self._name.lower()) != self._name.lower()
        self._has_lines = self._format == "text" and reader.layout.encoding != "utf-16"
        self._text: _Sampled | None = None
        self._sdds: SddsRows | None = None

    def next_part(self, head: int, start: int) -> Part | None:
        """What follows the first `start` bytes, if any of it is complete."""
        if self._packed or not (self._has_lines or self._format == "SDDS"):
            return Part(0, 0, 0)
        with self.path.open("rb") as stream:
            if self._has_lines:
                return _whole_lines(stream, head, start)
            self._sdds = self._sdds or SddsRows.of(stream)
            end = self._sdds.end(stream) if self._sdds else None
        if not self._sdds or end is None:
            return Part(0, 0, 0)
        start, size = max(start, self._sdds.start), self._sdds.row.itemsize
        stop = min(end, start + (PART_BYTES // size + 1) * size)
        return Part(0, start, stop) if stop > start else None

    def read(self, part: Part) -> Parsed:
        """Raises where nothing of it can be read, or not yet."""
        if not part.stop:
            return self._whole()
        with self.path.open("rb") as stream:
            if not self._sdds:
                return self._lines(stream, part)
            stream.seek(part.start)
            table = self._sdds.table(str(self.path), stream.read(part.stop - part.start))
            return Parsed(0, self._reader(table))

    def _whole(self) -> Parsed:
        if not (self._has_lines or self._format == "SDDS"):
            return Parsed(0, self._visit(self.path))
        try:
            with open_unpacked(self.path) as unpacked:
                content = unpacked.read()
        except DAMAGE as error:
            raise ForewarnError(f"Cannot read {self.path}: {error}") from error
        if not self._has_lines:
            if not self._packed and not re.search(rb"&data[^&]*binary", content):
                content = content[: content.rfind(b"\n") + 1]  # the rest is half a line
            return Parsed(0, self._visit_copy(content))
        stream, parsed, start = io.BytesIO(content + b"\n"), Parsed(0), 0
        while part := _whole_lines(stream, parsed.head, start):
            more, start = self._lines(stream, part), part.stop
            parsed = Parsed(more.head, parsed.tables + more.tables, parsed.refusals + more.refusals)
        return parsed

    def _lines(self, stream: IO[bytes], part: Part) -> Parsed:
        """Where the lines cannot be read together, each half is tried, down to the bad ones."""
        parsed, spans, tries = Parsed(part.head), [(part.start, part.stop)], 0
        headless = not part.head and is_archiver_csv(self.path)
        while spans:
            sampled = None if headless else self._text_at(stream, parsed.head)
            text = sampled.text if sampled else None
            (start, stop), tries = spans.pop(), tries + 1
            stream.seek(start := max(start, sampled.first_row if sampled else 0))
            if not (lines := stream.read(max(stop - start, 0))).strip():
                continue
            try:
                parsed.tables += text.read(lines) if text else self._visit_copy(lines)
            except (ForewarnError, *DAMAGE) as error:
                middle = lines.rfind(b"\n", 0, len(lines) // 2) + 1 or lines.find(b"\n", 0, -1) + 1
                if middle and tries < MOST_TRIES:
                    spans += [(start + middle, stop), (start, start + middle)]
                elif text and not middle and text.is_header(lines):
                    parsed.head = start  # the logger has started again, with other columns
                else:
                    parsed.refusals.append(str(error))
        return parsed

    def _text_at(self, stream: IO[bytes], head: int) -> "_Sampled":
        """The sample is taken again whenever the table has doubled, until it is full."""
        known, size = self._text, min(stream.seek(0, io.SEEK_END) - head, 2 * SAMPLE_BYTES - 1)
        if known and known.head == head and size < 2 * known.size and not known.text.is_young:
            return known
        # A logger that goes on in an emptied file writes no header, and may leave a hole of zeros.
        start = stream.seek(head)
        while (block := stream.read(2**16)) and not block.strip(b"\0"):
            start = stream.tell()
        start += len(block) - len(block.lstrip(b"\0"))
        part = _whole_lines(stream, head, start, SAMPLE_BYTES)
        stream.seek(start)
        sample, name = stream.read(part.stop - start if part else 0), str(self.path)
        top = self._tops.get(self.first_name, b"")
        if not (
            top and sample and TextRows(name, top, self._reader).is_row(sample.splitlines()[0])
        ):
            top = b""
        text = TextRows(name, top + sample, self._reader)
        if self.first_name == name or self.first_name not in self._tops:
            self._tops[self.first_name] = text.top
        self._text = _Sampled(text, head, start + len(text.top) - len(top), len(sample))
        return self._text

    def _visit(self, path: Path) -> list[Channels]:
        def read(table: Table) -> list[Channels]:
            table = replace(table, name=str(self.path))
            require_a_key(table, self._keys)
            return self._reader(table)

        found = formats.visit(path, self._reader.layout, self._keys, read, logs=True)
        return [rows for table in found for rows in table]

    def _visit_copy(self, content: bytes) -> list[Channels]:
        """For the readers that take only a file, whose name may be its channel's."""
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, re.sub(PACKED, "", self._name, flags=re.IGNORECASE))
            copy.write_bytes(content)
            try:
                return self._visit(copy)
            except ForewarnError as error:
                raise type(error)(str(error).replace(str(copy), str(self.path))) from error


def _whole_lines(stream: IO[bytes], head: int, start: int, size: int = 0) -> Part | None:
    """A line counts once its end is written: before that, 12 may be the start of 123.4."""
    stream.seek(start)
    block = stream.read(size or PART_BYTES) + stream.readline(LONGEST_LINE)
    length = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
    if not length and len(block) > LONGEST_LINE:  # that is no line, and must not hold up the rest
        length = len(block)
    return Part(head, start, start + length) if length else None
